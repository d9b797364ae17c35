"""Choosing a design: the fastest that fits, or the smallest that is fast enough."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from itertools import chain, takewhile
from math import inf
from typing import TypedDict, Unpack

from ..golden import InputError, Mapping, Model
from ..golden.aliases import Ints
from ..golden.errors import require_range
from ..golden.lfsr import MAX_LANES
from ..golden.network import MAX_SAMPLES
from .area import core_area, system_area, vivado_ramb36
from .design import CoreDesign
from .refusal import refusal
from .resources import Part, Resources
from .search import Search, with_dsps
from .timing import Speed, estimate_speed, filling_window

_GOOD_ENOUGH = 1.02  # within this of a speed, the smallest design wins
_BUSY = 0.82  # of the slowest layer's multipliers: four fifths, and the estimate's error
_NEARLY_AS_FAST = 1.15
_SAMPLES = 10
_LEAST_LUTS_A_MULTIPLIER = 20  # with its share of the rest: larger arrays need no look


class TooSlowError(InputError):
    """No design that fits is as fast as is wanted. The fastest takes `cycles` for a prediction."""

    def __init__(self, cycles: float, wanted: float) -> None:
        super().__init__(
            f"the fastest design that fits takes {cycles:,g} cycles for a prediction, "
            f"where {wanted:,g} are wanted"
        )
        self.cycles = cycles


class Goal(TypedDict, total=False):
    """What is wanted of a plan."""

    samples: int
    """Of the predictions to plan for. Default: 10."""
    sampling: str
    """`weights`, `shared`, or by default `auto`, for whichever does better."""
    cycles: float | None
    """For a prediction. If given, the plan is the smallest that takes no more."""
    budget: Resources | None
    """For a board's whole top level, if it is to take less than the part allows."""


@dataclass(frozen=True)
class Plan:
    """A design, with estimates of its speed and area."""

    design: CoreDesign
    speed: Speed
    faster: "Plan | None" = field(default=None, compare=False)
    """One that also fits, and was passed over since its multipliers would idle."""

    @classmethod
    def of(cls, design: CoreDesign, activity: Ints, samples: int) -> "Plan":
        design = replace(design, window=filling_window(design, activity))
        return cls(design, estimate_speed(design, activity, samples))

    @cached_property
    def system(self) -> Resources:
        """Of a board's whole top level, with the load path and the link. This is what must fit."""
        return system_area(self.design)

    @property
    def resources(self) -> Resources:
        """Of the plain core."""
        return core_area(self.design)

    @property
    def vivado_ramb36(self) -> float:
        """`system`'s block RAM, once Vivado has extended each depth to a power of two."""
        return vivado_ramb36(self.design)

    @property
    def mappings(self) -> list[Mapping]:
        return [layer.mapping for layer in self.design.layers]

    @property
    def sampling(self) -> str:
        return "shared" if any(mapping.shared for mapping in self.mappings) else "weights"


def _fitting(search: Search, limit: Resources, padded: bool) -> Iterator[tuple[CoreDesign, float]]:
    """Each design within `limit` that is smaller than all the faster ones, with its cycles."""
    for bare, cycles in search.ladder:
        if padded and vivado_ramb36(bare) > limit.ramb36:
            continue
        design = with_dsps(bare, limit.dsps)
        if not (area := system_area(design)).beyond(limit):
            limit = replace(limit, luts=area.luts - 1)
            yield design, cycles


def _front(
    model: Model, part: Part, others: Iterable[Part], goal: Goal
) -> Iterator[tuple[CoreDesign, float]]:
    """`_fitting`, for as long as `goal` is met. An area takes time, so it is found lazily."""
    samples, sampling = goal.get("samples", _SAMPLES), goal.get("sampling", "auto")
    require_range("samples", samples, 1, MAX_SAMPLES)
    limit = Resources(*map(min, astuple(part.budget), astuple(goal.get("budget") or part.budget)))
    most = min(int(part.budget.luts) // _LEAST_LUTS_A_MULTIPLIER + 1, MAX_LANES)
    specs = [layer.spec for layer in model.network.layers]
    search = Search(specs, model.network.regression, model.activity, samples, sampling, most)
    for padded in True, False:
        front = _fitting(search, limit, padded)
        if fastest := next(front, None):
            break
    else:
        raise InputError(refusal(search, part, limit, others))
    wanted = inf if (cycles := goal.get("cycles")) is None else cycles
    if not wanted >= fastest[1]:
        raise TooSlowError(fastest[1], wanted)
    return chain([fastest], takewhile(lambda each: each[1] <= wanted, front))


def _plans(model: Model, front: Iterator[tuple[CoreDesign, float]], samples: int) -> Iterator[Plan]:
    """Of the `front`, the smallest within `_GOOD_ENOUGH` of each speed."""
    kept, cycles = next(front)
    limit = _GOOD_ENOUGH * cycles
    for design, cycles in front:
        if cycles > limit:
            yield Plan.of(kept, model.activity, samples)
            limit = _GOOD_ENOUGH * cycles
        kept = design
    yield Plan.of(kept, model.activity, samples)


def _keeps_busy(plan: Plan) -> bool:
    """A convolution multiplies its zeros, so its busy share says nothing of its size."""
    slowest = plan.speed.slowest
    return bool(plan.design.layers[slowest].spec.conv) or plan.speed.busy[slowest] >= _BUSY


def explore(
    model: Model, part: Part, *, others: Iterable[Part] = (), **goal: Unpack[Goal]
) -> list[Plan]:
    """The front of LUTs against speed, from the fastest plan to the smallest.

    Each is the smallest within 2% of its speed. The options are those of `plan`.
    """
    return list(_plans(model, _front(model, part, others, goal), goal.get("samples", _SAMPLES)))


def plan(model: Model, part: Part, *, others: Iterable[Part] = (), **goal: Unpack[Goal]) -> Plan:
    """The fastest design within `part.budget`, or the one that `goal` asks for.

    Where a port or the seeding sets the pace, the last few percent of speed are bought with
    multipliers that idle. A design that keeps them busy is then taken, if it is nearly as fast.

    A model that cannot fit raises `InputError`, which says what is short, which hidden sizes
    would fit, and the first of the `others` that would hold it as it is.
    """
    front, samples = _front(model, part, others, goal), goal.get("samples", _SAMPLES)
    if goal.get("cycles"):
        *_, (smallest, _) = front
        return Plan.of(smallest, model.activity, samples)
    plans = _plans(model, front, samples)
    if _keeps_busy(fastest := next(plans)):
        return fastest
    near = takewhile(lambda k: k.speed.cycles <= _NEARLY_AS_FAST * fastest.speed.cycles, plans)
    busier = (replace(k, faster=fastest) for k in near if _keeps_busy(k))
    return next(busier, fastest)


def place(model: Model, part: Part, **goal: Unpack[Goal]) -> Model:
    """`model` under the mapping that `generate` would give it, for `training.train`'s `place`.

    A model that does not fit comes back as it is, so that its training is not lost.
    """
    try:
        return model.remap(plan(model, part, **goal).mappings)
    except InputError:
        return model
