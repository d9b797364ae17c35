"""The noise battery on the very streams that a network's layers use."""

import numpy as np

from .aliases import Ints, Progress, no_progress
from .battery import Finding, Stream, run_battery
from .mixer import Keys
from .network import Network

_SAMPLES = 10


def layer_stream(network: Network, index: int, *, seed: int = 0, first: int = 0) -> Stream:
    """A layer's draws for its largest sigma, pass after pass, from input number `first` on."""
    layer = network.layers[index]
    source, weight = layer.mapping.noise(layer.spec), layer.spec.weight

    def draw(start: int, passes: int, steps: int) -> Ints:
        number, sample = np.divmod(np.arange(start, start + passes), _SAMPLES)
        keys = Keys(np.full(passes, seed), number + first, sample)
        return source.run(source.states(keys, index), steps)

    return Stream(draw, weight.noise_table[-1] / weight.sigma_levels[-1], source.lanes)


def check_noise(
    network: Network, *, sums: int = 2_000_000, progress: Progress = no_progress
) -> list[list[Finding]]:
    """Each layer's findings, against the next seed, the next input and the later layers too."""
    findings, count = [], len(network.layers)
    for index in range(count):
        others = {
            "seeds": layer_stream(network, index, seed=1),
            "inputs": layer_stream(network, index, first=1),
            **{f"this and layer {i}": layer_stream(network, i) for i in range(index + 1, count)},
        }
        findings.append(run_battery(layer_stream(network, index), sums=sums, others=others))
        progress("Testing the noise", index + 1, count)
    return findings
