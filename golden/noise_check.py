"""The noise battery on the very streams that a network's layers use."""

import numpy as np

from . import fine_probit
from .aliases import Ints, Progress, no_progress
from .battery import Finding, Stream, run_battery
from .mixer import Keys
from .network import Network

_SAMPLES = 10


def layer_stream(network: Network, index: int, *, seed: int = 0, first: int = 0) -> Stream:
    """A layer's draws, pass after pass, from input number `first` on.

    They are those of its largest sigma or, if its moments are shared, of the fine probit.
    """
    layer = network.layers[index]
    mapping, source, weight = layer.mapping, layer.mapping.noise(layer.spec), layer.spec.weight

    def draw(start: int, passes: int, steps: int) -> Ints:
        number, sample = np.divmod(np.arange(start, start + passes), _SAMPLES)
        keys = Keys(np.full(passes, seed), number + first, sample)
        if mapping.shared:
            words = fine_probit.FineNoise(mapping.drain).run(keys, index, steps)
            return words.reshape(passes, steps, -1)
        return source.run(source.states(keys, index), steps)

    if mapping.shared:
        return Stream(draw, fine_probit.draws() / (1 << fine_probit.FRACTION_BITS), mapping.drain)
    return Stream(draw, weight.noise_table[-1] / weight.sigma_levels[-1], source.lanes)


def check_noise(
    network: Network, *, sums: int = 2_000_000, progress: Progress = no_progress
) -> list[list[Finding]]:
    """Each layer's findings, against the next seed, the next input and the later layers too.

    A deterministic layer has none.
    """
    findings: list[list[Finding]] = [[] for _ in network.layers]
    noisy = [index for index, layer in enumerate(network.layers) if layer.spec.weight.bayesian]
    for done, index in enumerate(noisy, 1):
        others = {
            "seeds": layer_stream(network, index, seed=1),
            "inputs": layer_stream(network, index, first=1),
            **{f"this and layer {i}": layer_stream(network, i) for i in noisy[done:]},
        }
        findings[index] = run_battery(layer_stream(network, index), sums=sums, others=others)
        progress("Testing the noise", done, len(noisy))
    return findings
