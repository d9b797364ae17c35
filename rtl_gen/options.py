"""One layer's designs, with what each costs and how fast it runs by itself."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..golden.aliases import Floats, Ints
from ..golden.lfsr import MAX_MIXERS
from .area import layer_area, padded_layer_ramb36, weights_ramb36
from .stage import POWERS, Stage

_TYPICAL_INPUTS = 64


def _seedings(layer: Stage, activity: Ints) -> Iterator[Stage]:
    """`layer`, and then with ever quicker seeding, for as long as that holds any pass back."""
    yield layer
    for mixers in [1] if layer.mapping.shared else range(1, MAX_MIXERS + 1):
        if not 0 < layer.pass_cycles(activity).min() <= layer.seeding:
            return
        quicker = replace(layer, mapping=replace(layer.mapping, mixers=mixers), eager=True)
        if quicker.seeding < layer.seeding:
            yield (layer := quicker)


def _unbeaten(designs: list[Stage], cycles: Floats) -> list[int]:
    """Those that no other of their drain matches in speed with no more of anything.

    It spares most of the work of estimating areas.
    """
    kept: list[int] = []
    for drain in {design.mapping.drain for design in designs}:
        some = np.flatnonzero([design.mapping.drain == drain for design in designs])
        needs = np.array(
            [
                (m.multipliers, m.rows, m.roots, m.mixers, k.eager, k.width, *weights_ramb36(k))
                for k, m in ((designs[i], designs[i].mapping) for i in some)
            ]
        )
        needs = np.column_stack([needs, cycles[some]])
        no_worse = np.logical_and.reduce([need[:, None] <= need for need in needs.T])
        kept += some[~(no_worse & ~no_worse.T).any(axis=0)].tolist()
    return sorted(kept)


class Options:
    """Of the `choices` and their variants, those with up to `multipliers` that are worth a look."""

    def __init__(
        self, choices: list[Stage], activity: Ints, samples: int, multipliers: int
    ) -> None:
        typical = activity[:_TYPICAL_INPUTS]
        designs = [
            design
            for choice in choices
            if choice.mapping.multipliers <= multipliers
            for variant in choice.variants(typical, multipliers)
            for design in _seedings(variant, typical)
        ]
        paces = np.array([design.pace(activity, samples) for design in designs])
        kept = _unbeaten(designs, paces.mean(axis=1))
        self.designs = designs = [designs[k] for k in kept]
        self.paces = paces[kept]
        self.cycles = self.paces.mean(axis=1)
        self.work = designs[0].work(activity, samples)
        self.widths = np.array([POWERS.index(design.width) for design in designs])
        """As places in `POWERS`."""
        self._drains = np.array([design.mapping.drain for design in designs])
        areas = [layer_area(design) for design in designs]
        self._luts = np.array([area.luts for area in areas])
        in_yosys = np.array([area.ramb36 for area in areas])
        self._ramb36 = in_yosys, np.maximum(in_yosys, [padded_layer_ramb36(k) for k in designs])

    def cheapest(
        self, targets: Floats, before: Floats, price: float, padded: bool
    ) -> tuple[Ints, Floats]:
        """The picks and their costs, with that of the layers `before`: all `[drain, target]`.

        A pick meets its target or is as fast as any, and drains `POWERS[drain]` or more. Where
        none does, the cost is infinite. A RAMB36 costs `price` LUTs.
        """
        costs = (self._luts + price * self._ramb36[padded])[:, None] + before[self.widths]
        costs[self.cycles[:, None] > np.maximum(targets, self.cycles.min())] = np.inf
        picks, least = np.zeros(before.shape, np.int64), np.full(before.shape, np.inf)
        for k, drain in enumerate(POWERS):
            if len(allowed := np.flatnonzero(self._drains >= drain)):
                theirs = costs[allowed]
                picks[k], least[k] = allowed[theirs.argmin(axis=0)], theirs.min(axis=0)
        return picks, least
