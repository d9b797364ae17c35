"""The designs that are worth a planner's look: the cheapest for each of a ladder of speeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise, product

import numpy as np

from ..golden import InputError, LayerSpec
from ..golden.aliases import Floats, Ints
from ..golden.lfsr import MAX_MIXERS
from ..golden.moments import MomentFormat
from ..golden.network import front_of
from .area import ends_area, layer_area, padded_layer_ramb36
from .design import CoreDesign
from .kinds import KINDS, kind_for
from .stage import Stage
from .timing import mean_pace

SAMPLINGS = ("auto", "shared", "weights")

_RAM_PRICES = (30, 300, 3000)  # LUTs that a RAMB36 is worth, from when RAM is free to when scarce
_LEADS = (1, 1.15, 1.3, 1.6, 2)
"""How much faster than the heaviest layer the others are made. Work varies from input to input,
and the slowest layer of the moment sets the pace, so a lead that is cheap pays."""
_TARGET_STEP = 1.03
_TYPICAL_INPUTS = 64


def sharings(specs: Sequence[LayerSpec], sampling: str) -> list[bool]:
    """What `Mapping.shared` may be for the first Bayesian layer."""
    if sampling not in SAMPLINGS:
        raise InputError(f"sampling must be one of {', '.join(SAMPLINGS)}, not {sampling!r}")
    if sampling == "weights":
        return [False]
    moments = MomentFormat(specs[front_of(specs)])
    try:
        moments.require_possible()
    except InputError:
        if sampling == "shared":
            raise
        return [False]
    if sampling == "shared":
        return [True]
    return [False, True] if moments.equivalent else [False]


def _seedings(layer: Stage, activity: Ints) -> Iterator[Stage]:
    """`layer`, and then with ever quicker seeding, for as long as that holds any pass back."""
    yield layer
    for mixers in [1] if layer.mapping.shared else range(1, MAX_MIXERS + 1):
        if not 0 < layer.pass_cycles(activity).min() <= layer.seeding:
            return
        quicker = replace(layer, mapping=replace(layer.mapping, mixers=mixers), eager=True)
        if quicker.seeding < layer.seeding:
            yield (layer := quicker)


class _Options:
    """One layer's designs, with what each costs and how fast it runs by itself."""

    def __init__(self, designs: list[Stage], activity: Ints, samples: int) -> None:
        typical = activity[:_TYPICAL_INPUTS]
        self.designs = designs = [k for design in designs for k in _seedings(design, typical)]
        self.paces = np.array([design.pace(activity, samples) for design in designs])
        self.cycles = self.paces.mean(axis=1)
        first = designs[0]
        self.work = first.products(activity.sum(), len(activity)) / (samples if first.once else 1)
        self.drain = np.array([design.mapping.drain for design in designs])
        areas = [layer_area(design) for design in designs]
        self.luts = np.array([area.luts for area in areas])
        in_yosys = np.array([area.ramb36 for area in areas])
        self.ramb36 = in_yosys, np.maximum(in_yosys, [padded_layer_ramb36(k) for k in designs])
        self.cheapest = cache(self._cheapest)

    def _cheapest(self, target: float, price: float, padded: bool, drain: int) -> int | None:
        """Of those that drain `drain` or more, and meet `target` or are as fast as any."""
        allowed = (self.cycles <= max(target, self.cycles.min())) & (self.drain >= drain)
        cost = np.where(allowed, self.luts + price * self.ramb36[padded], np.inf)
        return int(cost.argmin()) if allowed.any() else None


@lru_cache(1 << 12)
def _dsp_uses(layer: Stage) -> list[tuple[float, int]]:
    """The LUTs that each DSP saves, and the count of DSPs, of each of the layer's steps."""
    luts = {k: layer_area(replace(layer, dsps=k)).luts for k in sorted({0, *layer.dsp_steps})}
    return [((luts[a] - luts[b]) / (b - a), b - a) for a, b in pairwise(luts)]


def _with_dsps(layers: Sequence[Stage], dsps: int) -> tuple[Stage, ...]:
    """Spend the DSPs where each saves the most LUTs."""
    given = [0] * len(layers)
    uses = [(saving, k.index, count) for k in layers for saving, count in _dsp_uses(k)]
    for _, index, count in sorted(uses, reverse=True):
        given[index] += min(count, max(dsps - sum(given), 0))
    return tuple(replace(layer, dsps=count) for layer, count in zip(layers, given, strict=True))


def _picks(chain: Sequence[_Options], targets: Floats) -> Iterator[tuple[int, ...]]:
    """From the last layer back, since a layer must drain as wide as the next takes."""
    heaviest = max(chain, key=lambda each: each.work)
    for target, lead, price, padded in product(targets, _LEADS, _RAM_PRICES, (False, True)):
        picks, drain = [], 1
        for each in reversed(chain):
            own = target if each is heaviest else target / lead
            if (pick := each.cheapest(own, price, padded, drain)) is None:
                break
            picks.append(pick)
            drain = each.designs[pick].least_width
        else:
            yield tuple(reversed(picks))


@dataclass(frozen=True, eq=False)
class Search:
    specs: Sequence[LayerSpec]
    regression: bool
    activity: Ints
    """As `Network.activity` gives it."""
    samples: int
    sampling: str
    multipliers: int
    """The most that one layer is given."""

    def ladder(self, dsps: int) -> dict[CoreDesign, float]:
        """Designs with up to `dsps` DSPs, and each one's cycles a pass."""
        found: dict[CoreDesign, float] = {}
        for chain in self._chains:
            fastest = max(each.cycles.min() for each in chain)
            slowest = max(each.cycles.max() for each in chain)
            rungs = int(np.log(slowest / fastest) / np.log(_TARGET_STEP)) + 2
            picks = _picks(chain, fastest * _TARGET_STEP ** np.arange(rungs))
            found |= dict(self._assemble(chain, each, dsps) for each in dict.fromkeys(picks))
        return found

    def smallest(self, dsps: int) -> list[CoreDesign]:
        """However slow they are."""
        return [
            self._assemble(chain, each, dsps)[0]
            for chain in self._chains
            for each in set(_picks(chain, np.array([np.inf])))
        ]

    @cached_property
    def _chains(self) -> list[list[_Options]]:
        """Every layer's options, for each way of sampling."""
        specs, front = self.specs, front_of(self.specs)

        @cache
        def options(index: int, shared: bool) -> _Options:
            where = index, specs[index], front, index == len(specs) - 1
            designs = [
                design
                for kind in KINDS
                for design in kind.choices(*where)
                if design.mapping.shared == shared
                and design.mapping.multipliers <= self.multipliers
                and kind_for(design.spec, design.mapping) is kind
            ]
            return _Options(designs, self.activity[index], self.samples)

        return [
            [options(index, shared and index == front) for index in range(len(specs))]
            for shared in sharings(specs, self.sampling)
        ]

    def _assemble(
        self, chain: Sequence[_Options], picks: Sequence[int], dsps: int
    ) -> tuple[CoreDesign, float]:
        layers = [each.designs[k] for each, k in zip(chain, picks, strict=True)]
        paces = np.array([each.paces[k] for each, k in zip(chain, picks, strict=True)])
        cycles, widths = self.samples * paces.mean(axis=1).max(), layers[0].port_widths
        width = next((k for k in widths if self.specs[0].takes / k + 1 < cycles), widths[-1])
        fed = zip(layers, [width, *(layer.mapping.drain for layer in layers)], strict=False)
        stages = tuple(replace(layer, width=taken) for layer, taken in fed)
        design = CoreDesign(stages, regression=self.regression)
        design = replace(design, layers=_with_dsps(stages, dsps - int(ends_area(design).dsps)))
        return design, mean_pace(design, paces, self.samples)
