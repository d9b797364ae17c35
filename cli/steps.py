"""The steps from a model to a programmed board."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from .. import boards, golden, sim
from ..boards import Target, find_part
from ..boards.flows import changed_since_build
from ..boards.ledger import GENERATE, MEMORIES, MODEL, NETLIST, SYNTH, VERIFY
from ..boards.synthesis import Subject
from ..boards.tools import YOSYS
from ..golden.aliases import Progress
from ..golden.cache import digest
from ..golden.files import locked
from ..golden.processes import side_by_side
from ..rtl_gen import Goal
from ..rtl_gen.verilog import check_name
from ..sim.harness import build_harness
from ..sim.regression import check_options
from ..sim.verification import Verification, check_junit_file
from . import planning, text
from .groups import Checks, Hardware
from .session import Result


def wanted(options: Hardware) -> tuple[Target, Goal]:
    check_name(options.name)
    target = find_part(
        board=options.board, part=options.part, clock=options.clock, baud=options.baud
    )
    goal = planning.goal(target, options.sampling, options.samples, options.rate, options.budget)
    return target, goal


def check_build(checks: Checks) -> None:
    """Refuse before training what a later step would refuse."""
    check_options(checks.sim, checks.inputs, coverage=checks.coverage)
    YOSYS.require()
    if checks.junit:
        check_junit_file(checks.junit)


def generate(folder: Path, options: Hardware, force: bool, progress: Progress) -> Result:
    target, goal = wanted(options)
    name, spare = options.name, options.spare_classes
    settings = {"options": digest({}, target, goal, name, spare), "path": str(folder)}
    with locked(folder, progress):
        if not force and (record := GENERATE.current(folder, **settings)):
            fields = record.result["fields"] | {"remapped": False}
            return Result("generate", fields, record.result["text"]).reused(record.when)
        result = planning.generate(folder, target, goal, name, spare, progress)
        GENERATE.keep(folder, asdict(result), settings)
    return result


@contextmanager
def looking_ahead(folder: Path, simulate: bool) -> Iterator[None]:
    """Meanwhile, fill the cache for `synth` and, if it is to `simulate`, for the report.

    What fails here fails again in its own step, which says why.
    """
    jobs: list[Callable[[], object]] = []
    if not SYNTH.current(folder):
        subject = Subject.of(folder)
        core = subject.project
        jobs.append(subject.synthesis)
        if simulate:
            jobs.append(partial(build_harness, core.sources(), core.top, core.design))
    with side_by_side(jobs):
        yield


def verify(
    folder: Path,
    checks: Checks,
    force: bool,
    progress: Progress,
    *,
    netlist: bool = False,
    only: str = "",
) -> Result:
    """A failure is never reused, and nor is a run that is wanted for the files that it leaves."""
    inputs, special = checks.inputs, checks.waves or checks.coverage or only
    if netlist and (special or checks.sim == "icarus"):
        raise golden.InputError(
            "--netlist runs all its tests under Verilator, and writes no waves or coverage"
        )
    if checks.junit:
        check_junit_file(checks.junit)
    if netlist:
        record = NETLIST.current(folder, inputs=inputs)
    else:
        record = VERIFY.current(folder, simulator=checks.sim, inputs=inputs)
    if record and record.passed and not (force or special):
        found, when = Verification.from_dict(record.result), record.when
    elif netlist:
        found, when = sim.verify_netlist(folder, inputs=inputs, progress=progress), None
    else:
        found, when = _simulated(folder, checks, only, progress), None
    if checks.junit:
        found.write_junit(checks.junit)
    fields = {"passed": found.passed, "failures": found.failures, **asdict(found)}
    result = Result("verify", fields, text.verified(found, netlist, only), found.passed)
    return result.reused(when) if when else result


def _simulated(folder: Path, checks: Checks, only: str, progress: Progress) -> Verification:
    return sim.verify(
        folder,
        simulator=checks.sim,
        inputs=checks.inputs,
        waves=checks.waves,
        coverage=checks.coverage,
        only=only,
        fail_fast=checks.fail_fast,
        progress=progress,
    )


def synth(folder: Path, progress: Progress) -> Result:
    if record := SYNTH.current(folder):
        fit = boards.Fit.from_dict(record.result)
    else:
        progress("Synthesizing", 0, 1)
        fit = boards.synth(folder)
    figures = asdict(fit.synthesis.resources) | asdict(fit.synthesis)
    fields = {"part": fit.part.name, "board": fit.board, "fits": fit.fits, **figures}
    result = Result("synth", fields, text.synthesized(fit), fit.fits)
    return result.reused(record.when) if record else result


def build_board(folder: Path, flow: str | None, progress: Progress) -> Result:
    result = boards.build(folder, flow=flow, progress=progress)
    fields = {"passed": result.passed, **asdict(result)}
    return Result("board build", fields, text.built(result), result.passed)


def program_board(folder: Path, flash: bool, progress: Progress) -> Result:
    progress("Programming", 0, 1)
    bitstream = boards.program(folder, flash=flash)
    where = "flash" if flash else "FPGA, until its power is cut"
    lines = [f"Wrote {bitstream} to the board's {where}"]
    if earlier := not {MODEL, MEMORIES}.isdisjoint(changed_since_build(folder)):
        lines.append("It holds an earlier model's weights: `bayesrtl board load` sends this one's.")
    fields = {"bitstream": bitstream, "flash": flash, "earlier_weights": earlier}
    return Result("board program", fields, "\n  ".join(lines))


def install_tools(progress: Progress) -> Result:
    tools = boards.install_tools(progress)
    return Result("tools", {"tools": tools}, "\n".join(f"{k}: {v}" for k, v in tools.items()))
