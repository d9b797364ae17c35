"""How much of a simulated run each layer's multipliers spent on work."""

import numpy as np

from ..golden import Network
from ..golden.aliases import Ints
from ..rtl_gen import CoreDesign


def working_cycles(
    network: Network, design: CoreDesign, x: Ints, *, samples: int, seed: int = 0, first: int = 0
) -> list[float]:
    """For each layer, the multiplications that a run of quantized `x` needs, per multiplier.

    Over the cycles that the run took in simulation, that is the layer's busy share. The operands
    are counted in golden, whose activations are the core's. Idle lanes of a part-filled fold,
    rows that wait for others, the bias's step and discarded passes are no work.
    """
    stages, products = design.layers, np.zeros(len(design.layers))
    uses = [stage.uses for stage in stages]
    for values in network.passes(x, samples, seed, first):
        for stage, taken in zip(stages, values, strict=False):
            # Up to the layer that replays, there is one row for all the samples of an input.
            runs = len(values[-1]) / (samples if stage.once else 1)
            products[stage.index] += (taken != 0).mean(axis=0) @ uses[stage.index] * runs
    return [float(work) / k.mapping.multipliers for work, k in zip(products, stages, strict=True)]
