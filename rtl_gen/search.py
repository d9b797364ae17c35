"""The designs that are worth a planner's look: the cheapest for each of a ladder of speeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise, product
from operator import itemgetter

import numpy as np

from ..golden import InputError, LayerSpec
from ..golden.aliases import Floats, Ints
from ..golden.moments import MomentFormat
from ..golden.network import front_of
from .area import ends_area, layer_area
from .design import CoreDesign
from .kinds import KINDS, kind_for
from .options import Options
from .stage import POWERS, Stage
from .timing import mean_pace

SAMPLINGS = ("auto", "shared", "weights")

_RAM_PRICES = (100, 400, 3000)  # LUTs that a RAMB36 is worth, from when RAM is free to when scarce
_LEADS = (1, 1.15, 1.3, 1.6, 2)
"""How much faster than the heaviest layer the others are made. Work varies from input to input,
and the slowest layer of the moment sets the pace, so a lead that is cheap pays."""
_TARGET_STEP = 1.03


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


@lru_cache(1 << 12)
def _dsp_uses(layer: Stage) -> list[tuple[float, int]]:
    """The LUTs that each DSP saves, and the count of DSPs, of each of the layer's steps."""
    luts = {k: layer_area(replace(layer, dsps=k)).luts for k in sorted({0, *layer.dsp_steps})}
    return [((luts[a] - luts[b]) / (b - a), b - a) for a, b in pairwise(luts)]


def with_dsps(design: CoreDesign, dsps: float) -> CoreDesign:
    """Spend those of `dsps` that the summary leaves, where each saves the most LUTs."""
    layers, left = design.layers, max(int(dsps - ends_area(design).dsps), 0)
    given = [0] * len(layers)
    uses = [(saving, k.index, count) for k in layers for saving, count in _dsp_uses(k)]
    for _, index, count in sorted(uses, reverse=True):
        given[index] += min(count, left - sum(given))
    return replace(design, layers=tuple(replace(k, dsps=given[k.index]) for k in layers))


def _picks(chain: Sequence[Options], targets: Floats) -> Iterator[tuple[int, ...]]:
    """The cheapest chain for each target, in which every layer drains as wide as the next takes."""
    heaviest = max(chain, key=lambda each: each.work)
    targets, leads = (each.ravel() for each in np.meshgrid(targets, _LEADS, indexing="ij"))
    for price, padded in product(_RAM_PRICES, (False, True)):
        costs: Floats = np.zeros((len(POWERS), len(targets)))
        by_drain = []
        for each in chain:
            own = targets if each is heaviest else targets / leads
            best, costs = each.cheapest(own, costs, price, padded)
            by_drain.append(best)
        met = np.flatnonzero(np.isfinite(costs[0]))
        picks, drains = [], np.zeros_like(met)
        for each, best in zip(reversed(chain), reversed(by_drain), strict=True):
            picks.append(best[drains, met])
            drains = each.widths[picks[-1]]
        yield from map(tuple, np.transpose(picks[::-1]).tolist())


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

    @cached_property
    def ladder(self) -> list[tuple[CoreDesign, float]]:
        """Designs that have no DSPs yet, fastest first, with their cycles for a prediction."""
        found: list[tuple[CoreDesign, float]] = []
        for chain in self._chains:
            fastest = max(each.cycles.min() for each in chain)
            slowest = max(each.cycles.max() for each in chain)
            rungs = int(np.log(slowest / fastest) / np.log(_TARGET_STEP)) + 2
            picks = _picks(chain, fastest * _TARGET_STEP ** np.arange(rungs))
            found += (self._assemble(chain, each) for each in dict.fromkeys(picks))
        return sorted(found, key=itemgetter(1))

    def smallest(self, dsps: float) -> list[CoreDesign]:
        """However slow they are."""
        return [
            with_dsps(self._assemble(chain, each)[0], dsps)
            for chain in self._chains
            for each in set(_picks(chain, np.array([np.inf])))
        ]

    @cached_property
    def _chains(self) -> list[list[Options]]:
        """Every layer's options, for each way of sampling."""
        specs, front = self.specs, front_of(self.specs)

        @cache
        def options(index: int, shared: bool) -> Options:
            where = index, specs[index], front, index == len(specs) - 1
            choices = [
                choice
                for kind in KINDS
                for choice in kind.choices(*where)
                if choice.mapping.shared == shared and kind_for(choice.spec, choice.mapping) is kind
            ]
            return Options(choices, self.activity[index], self.samples, self.multipliers)

        return [
            [options(index, shared and index == front) for index in range(len(specs))]
            for shared in sharings(specs, self.sampling)
        ]

    def _assemble(self, chain: Sequence[Options], picks: Sequence[int]) -> tuple[CoreDesign, float]:
        layers = [each.designs[k] for each, k in zip(chain, picks, strict=True)]
        paces = np.array([each.paces[k] for each, k in zip(chain, picks, strict=True)])
        cycles, widths = self.samples * paces.mean(axis=1).max(), layers[0].port_widths
        width = next((k for k in widths if self.specs[0].takes / k + 1 < cycles), widths[-1])
        fed = zip(layers, [width, *(layer.mapping.drain for layer in layers)], strict=False)
        stages = tuple(replace(layer, width=taken) for layer, taken in fed)
        design = CoreDesign(stages, regression=self.regression)
        return design, self.samples * mean_pace(design, paces, self.samples)
