"""A convolution's sums: one draw of its kernels serves every position of a pass."""

from typing import TYPE_CHECKING

import numpy as np

from .aliases import Ints
from .mixer import Keys

if TYPE_CHECKING:
    from .layer import Layer

_VALUES_AT_ONCE = 1 << 21


def draw_kernels(layer: "Layer", keys: Keys, index: int) -> tuple[Ints, Ints]:
    """Each pass's weights `[pass, window value, channel]` and biases `[pass, channel]`."""
    spec, mapping, weight = layer.spec, layer.mapping, layer.spec.weight
    folds, slots, source = mapping.folds(spec), mapping.slots(spec), mapping.noise(spec)
    words = source.run(source.states(keys, index), folds * slots)
    uniform = np.moveaxis(words.reshape(len(keys), folds, slots, mapping.lanes), 1, 2)
    uniform = uniform.reshape(len(keys), slots, -1)[:, :, : spec.outputs]
    bias_noise = weight.noise_table[layer.bias_sigma, uniform[:, -1]]
    kernels = weight.sample(layer.mu, layer.sigma, uniform[:, :-1])
    return kernels, layer.bias_mu + layer.bias_gain * bias_noise


def convolve(layer: "Layer", x: Ints, keys: Keys, index: int) -> Ints:
    """Pre-activations for flat maps `x`, as flat maps."""
    spec, conv = layer.spec, layer.spec.conv
    assert conv
    exact = np.float32 if spec.bias.bits <= 25 else np.float64
    sums = np.empty((len(x), conv.positions, spec.outputs), np.int64)
    size = max(_VALUES_AT_ONCE // (conv.positions * spec.inputs), 1)
    for some in (slice(start, start + size) for start in range(0, len(x), size)):
        if spec.weight.bayesian:
            kernels, biases = draw_kernels(layer, keys.take(some), index)
        else:
            kernels, biases = layer.mu[None] << spec.weight.mu_shift, layer.bias_mu[None]
        sums[some] = conv.unfold(x[some].astype(exact)) @ kernels.astype(exact)
        sums[some] += biases[:, None]
    return sums.reshape(len(x), -1)
