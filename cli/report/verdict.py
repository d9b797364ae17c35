"""The four answers that come first: does it fit, is it verified, how good and how fast is it."""

from dataclasses import dataclass
from typing import Literal

from ...boards.clocking import MHZ
from ...boards.families import XC7, family_of
from ...boards.ledger import Record
from ...rtl_gen import Resources
from ..figures import number, share
from .findings import UNSEEN, Findings, Hardware

State = Literal["passed", "failed", "measured", "estimated", "not run", "out of date"]

_MOST_TARGETS = 3


@dataclass(frozen=True)
class Answer:
    question: str
    state: State
    headline: str
    details: list[str]
    method: str = ""
    """How it was obtained."""


def changes(record: Record) -> str:
    *others, last = record.changed
    return f"{', '.join(others)} and {last}" if others else last


def _lacking(question: str, found: Findings, step: str) -> Answer:
    """For a step that has no current record."""
    advice = f"Run {'`bayesrtl generate`, then ' * (not found.hardware)}`bayesrtl {step}`."
    if record := found.records[step]:
        why = f"Since it ran at {record.when}, {changes(record)} changed."
        return Answer(question, "out of date", "Out of date", [why, advice])
    return Answer(question, "not run", "Not run", [advice])


def _fullest(used: Resources, whole: Resources) -> str:
    shares = {name: count / whole.named()[name] for name, count in used.named().items()}
    name = max(shares, key=shares.__getitem__)
    return f"{share(shares[name], 0)} of its {name}, the scarcest resource"


def _beyond_vivado(hardware: Hardware | None) -> list[str]:
    """Yosys packs block RAM more tightly, so its fit is no promise of Vivado's."""
    if not hardware or family_of(hardware.project.part.name) is not XC7:
        return []
    needed, there = hardware.plan.vivado_ramb36, hardware.available.ramb36
    line = (
        f"Vivado would take an estimated {needed:g} of the {there:g} RAMB36, since it pads each "
        "memory's depth: use the open flow."
    )
    return [line] * (needed > there)


def _fits(found: Findings) -> Answer:
    fit, route, hardware = found.fit, found.current("route"), found.hardware
    if route and not route.passed:
        headline = f"Misses {route.result['clock_mhz']:g} MHz"
        return Answer("Fit", "failed", headline, [route.result["failure"]], "Routed")
    if not fit:
        answer = _lacking("Fit", found, "synth")
        if hardware:
            fullest = _fullest(hardware.estimated, hardware.available)
            answer.details.insert(0, f"The planner estimates {fullest}.")
        return answer
    figures, method = fit.synthesis, f"Synthesized by Yosys {fit.synthesis.yosys}"
    if not fit.fits:
        needs = [f"It needs {shortage}." for shortage in fit.shortages]
        return Answer("Fit", "failed", f"Does not fit the {fit.part.name}", needs, method)
    details = [f"It takes {_fullest(figures.resources, fit.part.resources)}."]
    if route:
        details.append(f"Routed, it meets {route.result['clock_mhz']:g} MHz.")
        method += f", routed by the {route.result['flow']} flow"
    else:
        details += _beyond_vivado(hardware)
        if figures.logic_delay_ns:
            details.append(f"Logic delay {figures.logic_delay_ns:.2f} ns, without routing.")
        if hz := found.clock_beyond_logic:
            details.append(f"The clock's period is {1e9 / hz:.2f} ns.")
            return Answer("Fit", "failed", f"Too slow for {hz / MHZ:g} MHz", details, method)
    return Answer("Fit", "passed", f"Fits the {fit.part.name}", details, method)


def failures(record: Record) -> list[str]:
    result = record.result
    if "outcomes" not in result:
        return [] if record.passed else [result["failure"]]
    tests = [f"{k['name']}: {k['failure']}" for k in result["outcomes"] if k["failure"]]
    return tests + [f"mem/{name} differs from the model" for name in result["differing_memories"]]


def _verified(found: Findings) -> Answer:
    verify, netlist, speed = map(found.current, ("verify", "netlist", "speed"))
    if failed := [text for k in (verify, netlist, speed) if k for text in failures(k)]:
        more = [f"And {len(failed) - 1} more."] * (len(failed) > 1)
        return Answer(
            "Verified", "failed", "Not verified", [f"{failed[0][:200]}.", *more], "Simulated"
        )
    if not verify:
        return _lacking("Verified", found, "verify")
    details = [f"The core equals the golden model in all {len(verify.result['outcomes'])} tests."]
    if netlist:
        details.append("So does the synthesized netlist.")
    method = f"Simulated under {verify.result['simulator'].title()}"
    return Answer("Verified", "passed", "Bit-exact", details, method)


def _quality(found: Findings) -> Answer:
    model = found.model
    figure = f"rmse{model.targets.suffixes[0]}" if model.targets else "accuracy"
    splits = [k for k, q in model.quality.items() if f"float_{figure}" in q]
    if not splits:
        return Answer("How good", "not run", "Not measured", ["It was given no labelled rows."])
    split = next((k for k in UNSEEN if k in splits), splits[-1])
    q = model.quality[split]
    own = "" if figure in q else "float_"  # cross-validation's networks are never quantized
    if targets := model.targets:
        errors = [number(q[f"{own}rmse{suffix}"]) for suffix in targets.suffixes[:_MOST_TARGETS]]
        headline = f"RMSE {'; '.join(errors)}{'; …' * (len(targets.names) > _MOST_TARGETS)}"
        details = [
            f"{name}: the 95% interval covers {share(q[f'{own}coverage{suffix}'])}"
            + ("." if own else f"; RMSE {number(q[f'float_rmse{suffix}'])} in float.")
            for name, suffix in zip(targets.names[:_MOST_TARGETS], targets.suffixes, strict=False)
        ]
    else:
        headline = f"{share(q[f'{own}accuracy'], 2)} accurate"
        details = [] if own else [f"In float it is {share(q['float_accuracy'], 2)}."]
        details.append(f"Calibration error (ECE) {q[f'{own}ece']:.3f}.")
    method = f"{'Float' if own else 'Bit-exact'} model on {q['rows']:,} {rows_named(split)}"
    if model.head and split == "cross-validation":
        method += ", with every class counted the same"
    if split not in UNSEEN:
        flattering = [f"On rows that it learned from, which flatter it: {headline}."]
        return Answer("How good", "not run", "Not measured on fresh rows", flattering, method)
    return Answer("How good", "measured", headline, details, method)


def _speed(found: Findings) -> Answer:
    if not (hardware := found.hardware):
        advice = ["Run `bayesrtl generate`."]
        if found.stale:
            return Answer("How fast", "out of date", "Out of date", advice)
        return Answer("How fast", "not run", "Not run", advice)
    speed, estimate = found.speed, hardware.plan.speed
    cycles, latency = (
        (speed["cycles"], speed["latency"]) if speed else (estimate.cycles, estimate.latency)
    )
    headline = f"{cycles:,.0f} cycles a prediction"
    details = [f"Of {found.samples} samples, back to back."]
    if system := hardware.system:
        clock = "is not met" if found.clock_beyond_logic else "routing has yet to confirm"
        if route := found.current("route"):
            clock = "is met" if route.passed else "is not met"
        rate, mhz = float(f"{system.clock_hz / cycles:.3g}"), system.clock_hz / MHZ
        details.append(f"That is {rate:,.10g} a second at {mhz:g} MHz, which {clock}.")
    details.append(f"One alone takes {latency:,.0f} cycles.")
    if hardware.summary_cycles > cycles:
        details.append(f"With summaries, an estimated {hardware.summary_cycles:,} each at worst.")
    if not speed:
        return Answer("How fast", "estimated", headline, details, "Estimated by the planner")
    return Answer("How fast", "measured", headline, details, f"Simulated on {simulated_on(found)}")


def simulated_on(found: Findings) -> str:
    assert found.speed
    if not found.speed["real"]:
        return f"{found.speed['inputs']} random inputs, as sparse as the training rows"
    rows = rows_named(found.evaluated_rows) if found.evaluation else "data's rows"
    return f"{found.speed['inputs']} of the {rows}"


def rows_named(split: str) -> str:
    return split if split.endswith("examples") else f"{split} rows"


def verdict(found: Findings) -> dict[str, Answer]:
    answers = {"fits": _fits, "verified": _verified, "quality": _quality, "speed": _speed}
    return {name: answer(found) for name, answer in answers.items()}


def warnings(found: Findings) -> list[str]:
    lines = [f"The hardware is out of date: {found.stale}."] if found.stale else []
    if found.hardware and (edited := found.hardware.project.edited()):
        names = ", ".join(path.relative_to(found.folder).as_posix() for path in edited)
        lines.append(f"Changed by hand since `bayesrtl generate`, which estimates ignore: {names}.")
    if not found.evaluation:
        lines.append(
            "The folder has no evaluation of this model, so the charts of quality, the least sure "
            "inputs and the saturation are missing. `train`, `add-class`, and `import` with "
            "labelled rows leave one."
        )
    return lines
