"""`generate` and `explore`: from what the user wants of the hardware, to a plan in words."""

from dataclasses import asdict, replace
from math import floor, inf, isfinite
from pathlib import Path
from typing import Any

from .. import boards, golden, rtl_gen
from ..boards import Target
from ..boards.clocking import MHZ
from ..boards.families import XC7
from ..golden import InputError
from ..golden.aliases import Progress
from ..golden.errors import require_range
from ..golden.files import require_writable, write_file
from ..golden.network import MAX_SAMPLES
from ..rtl_gen import Goal, Plan, Resources
from ..rtl_gen.planner import TooSlowError
from ..rtl_gen.stage import Stage
from ..rtl_gen.summary.costs import finishing_cycles
from .layout import table
from .session import Result
from .text import resources

_LIMITED = ("luts", "flip_flops", "dsps", "ramb36")
_WHOLE_RATES = 100  # from here up, a rate is shown with no fraction
_LISTED_SAVING = 0.96  # a row of the table has at most this share of the LUTs of the row above


def _budget(text: str, target: Target) -> Resources:
    """`50%` of the part, or counts such as `luts=8000,dsps=40`."""
    try:
        if text.endswith("%"):
            limits = asdict(target.resources * (float(text[:-1]) / 100))
        else:
            pairs = (item.lower().split("=") for item in text.split(","))
            limits = {name.strip(): float(count) for name, count in pairs}
        if not all(isfinite(count) and count >= 0 for count in limits.values()):
            raise ValueError
        own = replace(target.resources, **limits)
        return replace(target.family.for_planner(own), ramb36=own.ramb36)  # halves count
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f"the budget {text!r} is neither a share, such as 50%, nor counts such as "
            f"luts=8000,dsps=40, of {', '.join(_LIMITED)}"
        ) from None


def goal(
    target: Target, sampling: str, samples: int, rate: float | None, budget: str | None
) -> Goal:
    require_range("samples", samples, 1, MAX_SAMPLES)  # now, and not after `build` has trained
    if rate is not None and not (isfinite(rate) and rate > 0):
        raise InputError(f"the rate must be a positive number of predictions a second, not {rate}")
    return Goal(
        sampling=sampling,
        samples=samples,
        cycles=rate and target.clock_hz / rate,
        budget=None if budget is None else _budget(budget, target),
    )


def _estimate(plan: Plan, target: Target) -> Resources:
    return target.family.estimate(plan.system if target.board else plan.resources)


def _fields(plan: Plan, target: Target, estimated: Resources) -> dict[str, Any]:
    rate = {"predictions_a_second": target.clock_hz / plan.speed.cycles}
    return {
        "sampling": plan.sampling,
        "layers": [
            {**asdict(k.mapping), "folds": k.mapping.folds(k.spec), "dsps": k.dsps}
            for k in plan.design.layers
        ],
        "estimated": asdict(plan.speed) | asdict(estimated) | rate,
    }


def _rate(target: Target, cycles: float) -> str:
    """Predictions a second, rounded down so that `--rate` accepts the figure."""
    rate = target.clock_hz / cycles
    return f"{int(rate):,}" if rate >= _WHOLE_RATES else f"{floor(100 * rate) / 100:g}"


def _target(target: Target) -> str:
    rate = f"{target.device.name} at {target.clock_hz / MHZ:g} MHz"
    if target.board:
        return f"the {target.board.name}: {rate}, {target.baud:,} baud"
    return f"the {rate}, with no board"


def _beyond_vivado(plan: Plan, target: Target) -> str:
    if target.family is not XC7 or plan.vivado_ramb36 <= target.resources.ramb36:
        return ""
    return (
        f"\n  Vivado would take {plan.vivado_ramb36:g} RAMB36, since it pads every memory's depth "
        "to a power of two: use the open flow, a larger part or a smaller model."
    )


def _slower_summary(plan: Plan, target: Target) -> str:
    if (cycles := finishing_cycles(plan.design.summary)) <= plan.speed.cycles:
        return ""
    return (
        f"\n  That is for raw samples. A summary on chip takes up to {cycles:,} cycles, "
        f"which is {_rate(target, cycles)} a second."
    )


def _sampling(layer: Stage) -> str:
    if not layer.spec.weight.bayesian:
        return "none"
    return "shared" if layer.mapping.shared else "weights"


def _array(layer: Stage) -> str:
    return f"{layer.mapping.rows}x{layer.mapping.lanes}"


def _passed_over(plan: Plan, target: Target) -> str:
    if not (faster := plan.faster):
        return ""
    more = faster.system.luts / plan.system.luts - 1
    rate = _rate(target, faster.speed.cycles).replace(",", "")
    return f"\n  `--rate {rate}` gives a faster design, with {more:.0%} more LUTs that idle more."


def generated(plan: Plan, target: Target, folder: Path, remapped: bool) -> str:
    speed = plan.speed
    layers = table(
        ["layer", "sampling", "rows x lanes", "folds", "drain", "DSPs", "cycles a pass", "busy"],
        (
            [
                *(k.index, _sampling(k), _array(k) + " dealt" * k.mapping.dealt),
                *(k.mapping.folds(k.spec), k.mapping.drain),
                f"{target.family.estimate(Resources(dsps=k.dsps)).dsps:g}",
                f"{cycles:.0f}",
                f"{busy:.0%}",
            ]
            for k, cycles, busy in zip(plan.design.layers, speed.layers, speed.busy, strict=True)
        ),
    )
    note = "\n  The model has new lanes: its predictions keep their distribution, from other draws."
    return (
        f"Generated {folder / 'rtl'}, {folder / 'mem'} and {folder / 'board'}\n"
        f"  For {_target(target)}\n\n{layers}\n\n"
        f"{resources('estimated', _estimate(plan, target), target)}\n\n"
        f"  Estimated cycles: {speed.cycles:,.0f} a prediction of {speed.samples} samples "
        f"({speed.samples * speed.dense_cycles_per_pass:,.0f} with no zeros), or "
        f"{_rate(target, speed.cycles)} a second; {speed.latency:,.0f} for one alone."
        + _passed_over(plan, target)
        + _slower_summary(plan, target)
        + (note if remapped else "")
        + _beyond_vivado(plan, target)
    )


def generate(
    folder: Path,
    target: Target,
    wanted: Goal,
    name: str,
    spare_classes: int | None,
    progress: Progress,
) -> Result:
    before = [layer.mapping for layer in golden.load_model(folder).network.layers]
    progress("Planning and writing Verilog", 0, 1)
    try:
        plan = boards.generate(folder, target, name=name, spare_classes=spare_classes, **wanted)
    except TooSlowError as error:
        raise InputError(
            f"the rate is out of reach: the fastest design that fits gives "
            f"{_rate(target, error.cycles)} predictions a second on {_target(target)}"
        ) from None
    remapped = plan.mappings != before
    fields = {
        "part": target.name,
        "device": target.device.name,
        "board": target.board and target.board.name,
        "clock_hz": target.clock_hz,
        "baud": target.baud,
        "top": name,
        "remapped": remapped,
        **_fields(plan, target, _estimate(plan, target)),
    }
    return Result("generate", fields, generated(plan, target, folder, remapped))


def explore(
    folder: Path, target: Target, wanted: Goal, plot: Path | None, progress: Progress
) -> Result:
    from .front_plot import MARK, front_svg

    model, plot = golden.load_model(folder), plot or folder / "explore.svg"
    if plot.suffix.lower() != ".svg":
        raise InputError(f"the plot is an SVG file, so {plot} must end in .svg")
    require_writable(plot, MARK)
    progress("Planning", 0, 1)
    plans = rtl_gen.explore(model, target, others=target.others, **wanted)
    areas = [target.family.estimate(plan.system) for plan in plans]
    rates = [target.clock_hz / plan.speed.cycles for plan in plans]
    write_file(plot, front_svg(plans, areas, rates, _target(target)), mark=MARK)
    rows, least = [], inf
    for plan, area in zip(plans, areas, strict=True):
        if area.luts < _LISTED_SAVING * least:
            least, counts = area.luts, (f"{count:,g}" for count in area.named().values())
            speed, arrays = f"{plan.speed.cycles:,.0f}", " ".join(map(_array, plan.design.layers))
            rows.append([speed, _rate(target, plan.speed.cycles), *counts, plan.sampling, arrays])
    head = ["cycles", "a second", *areas[0].named(), "sampling", "rows x lanes"]
    text = (
        f"Estimated for predictions of {plans[0].speed.samples} samples on {_target(target)}\n\n"
        f"{table(head, rows)}\n\n"
        f"  Areas are of a board's whole top level. {plot} shows all {len(plans)} designs.\n"
        "  `bayesrtl generate --rate N` builds the smallest that gives N a second."
    )
    designs = [_fields(plan, target, area) for plan, area in zip(plans, areas, strict=True)]
    return Result("explore", {"part": target.name, "plot": plot, "designs": designs}, text)
