"""The most cycles that a core may take while nothing outside it waits."""

from collections.abc import Sequence

import numpy as np

from ..golden.aliases import Ints
from ..rtl_gen import CoreDesign
from ..rtl_gen.timing import mean_pace

_SCHEDULER = 8  # cycles a pass, which only a network with no noise to seed can be held to
_MARGIN = 1.1  # neighbours that stream into each other also wait for each other


def most_cycles(design: CoreDesign, activity: Sequence[Ints], samples: Sequence[int]) -> int:
    """From the first output beat to the last, for frames of so many `samples` back to back.

    `activity` is as `Network.activity`, of every vector that each layer takes. Every pass is
    allowed the slowest one's time, and in each layer the last pass may be slower than the first.
    """
    layers = list(zip(design.layers, activity, strict=True))
    cycles = float(sum(np.ptp(layer.cycles(each)) for layer, each in layers))
    for count in samples:
        slowest = np.array([[layer.pace(each, count).max()] for layer, each in layers])
        cycles += count * max(mean_pace(design, slowest, count), _SCHEDULER)
    return int(_MARGIN * cycles)
