"""The most cycles that a core may take while nothing outside it waits.

A false alarm would be worse than a miss, so each part is allowed its worst case.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..golden.aliases import Ints
from ..rtl_gen import CoreDesign
from ..rtl_gen.stage import Stage

_SCHEDULING = 8  # from one key's being taken to the next one's offer
_MARGIN = 1.25  # neighbours that stream into each other also wait for each other


def _slowest_pass(layer: Stage, activity: Ints, samples: int) -> float:
    # As if no key were mixed ahead, since that depends on how far the scheduler leads.
    seeding = replace(layer, eager=False).seeding + _SCHEDULING
    entering = layer.input_beats + 1.0
    if layer.mapping.dealt:  # however its zeros lie
        entering += activity.sum(axis=1).max() / layer.mapping.rows
    if layer.index <= layer.front:
        entering /= samples
    return max(float(layer.pace(activity, samples).max()), seeding, entering)


def most_cycles(design: CoreDesign, activity: Sequence[Ints], samples: Sequence[int]) -> int:
    """From the first output beat to the last, for frames of so many `samples` back to back.

    `activity` is as `Network.activity`, of every vector that each layer takes. Every pass is
    allowed the slowest one's time, and in each layer the last pass may be slower than the first.
    """
    layers = list(zip(design.layers, activity, strict=True))
    lag = sum(int(np.ptp(layer.cycles(each))) for layer, each in layers)
    counts = zip(*np.unique(samples, return_counts=True), strict=True)
    passes = sum(n * k * max(_slowest_pass(*each, n) for each in layers) for n, k in counts)
    return int(_MARGIN * (lag + passes))
