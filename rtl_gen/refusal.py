"""What to tell a user whose model does not fit."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..golden import LayerSpec
from .area import system_area
from .resources import Part, Resources
from .search import Search

_LEAST_PERCENT = 10  # of the hidden sizes: less is no longer the user's network
_FEW_MULTIPLIERS = 24  # enough to fill a block RAM's width, and quick to search


def _strain(needed: Resources, budget: Resources) -> float:
    return max(need / max(budget.named()[name], 0.1) for name, need in needed.named().items())


def _shortages(search: Search, part: Part, limit: Resources | None = None) -> str:
    """Of the design nearest to fitting, however slow it is."""
    budget = limit or part.budget
    areas = map(system_area, search.smallest(budget.dsps))
    nearest = min(areas, key=lambda area: _strain(area, budget))
    return " and ".join(part.counted(nearest).beyond(part.counted(budget)))


def _narrowed(specs: Sequence[LayerSpec], percent: int) -> list[LayerSpec]:
    """With fewer neurons in each hidden dense layer."""
    narrowed: list[LayerSpec] = []
    for spec in specs:
        inputs = narrowed[-1].gives if narrowed and not spec.conv else spec.inputs
        kept = spec.conv or len(narrowed) == len(specs) - 1
        outputs = spec.outputs if kept else max(spec.outputs * percent // 100, 1)
        narrowed.append(replace(spec, inputs=inputs, outputs=outputs))
    return narrowed


def refusal(search: Search, part: Part, budget: Resources, others: Iterable[Part]) -> str:
    """For a `search` that found nothing within `budget`."""
    if not (short := _shortages(search, part)):
        short = _shortages(search, part, budget)
        return f"no design is within the budget: the smallest needs {short}"
    specs, remedies = search.specs, []
    if larger := next((other for other in others if not _shortages(search, other)), None):
        remedies.append(f"It would fit the {larger.name}.")

    def too_large(percent: int) -> bool:
        narrower = replace(search, specs=_narrowed(specs, percent), multipliers=_FEW_MULTIPLIERS)
        return bool(_shortages(narrower, part))

    smaller = "fewer inputs"
    if any(not spec.conv for spec in specs[:-1]):
        smaller = "much smaller hidden layers, fewer inputs"
        percent = bisect_left(range(1, 100), True, key=too_large)
        if percent >= _LEAST_PERCENT:
            sizes = (str(k.outputs) for k in _narrowed(specs, percent)[:-1] if not k.conv)
            remedies.append(f"Hidden sizes of {','.join(sizes)} would fit the {part.name}.")
    advice = " ".join(remedies) or f"It needs {smaller} or narrower formats."
    return f"the model does not fit the {part.name}: it needs {short}. {advice}"
