"""The hardware's results in words."""

from ..boards import Build, Fit
from ..rtl_gen import Part, Resources
from ..sim import Verification
from .layout import table


def resources(label: str, used: Resources, part: Part) -> str:
    whole = part.resources.named()
    return table(
        ["", label, part.name, "share"],
        ([k, f"{v:,g}", f"{whole[k]:,g}", f"{v / whole[k]:.0%}"] for k, v in used.named().items()),
    )


def verified(result: Verification, netlist: bool, only: str) -> str:
    count, simulator = len(result.outcomes), result.simulator
    subject = "netlist" if netlist else "Verilog"
    if not result.passed:
        failed = sum(outcome.failure is not None for outcome in result.outcomes)
        head = f"NOT verified: {failed} of {count} tests failed under {simulator}"
    elif only:
        head = f"The {count} tests of {only} passed under {simulator}. The others were not run"
    else:
        head = f"Verified: the {subject} equals golden in all {count} tests, under {simulator}"
    coverage = [result.coverage.summary()] if result.coverage else []
    return "\n  ".join([head, *result.failures, *coverage])


def synthesized(fit: Fit) -> str:
    figures = fit.synthesis
    verdict = "it fits" if fit.fits else "it needs " + " and ".join(fit.shortages)
    subject = f"the top level of the {fit.board}" if fit.board else "the core"
    delay = figures.logic_delay_ns
    timing = (
        f"Logic delay {delay:.2f} ns, without routing."
        if delay
        else "Yosys does not time these cells: `bayesrtl board build` gives the routed clock."
    )
    return (
        f"Synthesized {subject} with Yosys {figures.yosys}: {verdict}\n"
        f"{resources('synthesized', figures.resources, fit.part)}\n\n"
        f"  {timing} Largest fan-out {figures.fanout}."
    )


def built(result: Build) -> str:
    head = f"Routed by the {result.flow} flow: {result.clock_mhz:g} MHz is"
    lines = [f"{head} met" if result.passed else f"{head} NOT met", result.failure]
    if result.routed_mhz:
        lines.append(f"The slowest path allows {result.routed_mhz:g} MHz.")
        if result.routed_mhz < result.clock_mhz:
            lines.append(f"Add --clock {0.95 * result.routed_mhz:.0f} to `generate`'s options.")
    if result.bitstream:
        lines.append(f"Bitstream: {result.bitstream}")
    lines.append(f"Reports: {result.reports}")
    return "\n  ".join(line for line in lines if line)
