"""A convolution's sums: one draw of its kernels serves every position of a pass."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from .aliases import Ints
from .mixer import Keys

if TYPE_CHECKING:
    from .layer import Layer

_DRAWS_AT_ONCE = 1 << 19
_VALUES_AT_ONCE = 1 << 17  # few enough to stay in cache
_FLOAT32_BITS = 25  # with the sign


def draw_kernels(layer: "Layer", keys: Keys, index: int) -> tuple[Ints, Ints]:
    """Each pass's weights `[pass, window value, channel]` and biases `[pass, channel]`.

    A deterministic layer's have one pass, which stands for all.
    """
    spec, mapping, weight = layer.spec, layer.mapping, layer.spec.weight
    means = layer.mu[None].astype(np.int32) << weight.mu_shift
    if not weight.bayesian:
        return means, layer.bias_mu[None]
    folds, slots, source = mapping.folds(spec), mapping.slots(spec), mapping.noise(spec)
    words = source.run(source.states(keys, index), folds * slots)
    uniform = np.moveaxis(words.reshape(len(keys), folds, slots, mapping.lanes), 1, 2)
    uniform = uniform.reshape(len(keys), slots, -1)[:, :, : spec.outputs]
    bias_noise = weight.noise_table[layer.bias_sigma, uniform[:, -1]]
    # `weight.sample`, with one narrow index, which is several times as fast.
    entries = layer.sigma.astype(np.int32) << weight.probit.in_bits | uniform[:, :-1]
    noise = weight.noise_table.astype(np.int32).take(entries, mode="clip")
    return means + noise, layer.bias_mu + layer.bias_gain * bias_noise


def _parts(count: int, each: int, at_once: int) -> Iterator[slice]:
    size = max(at_once // each, 1)
    return (slice(start, start + size) for start in range(0, count, size))


def _matrices(patches: np.ndarray) -> np.ndarray:
    """`[pass, position, window value]`, copied in the order that has the longer runs."""
    count, rows, columns, *_, channels = patches.shape
    if channels > 1:
        return patches.reshape(count, rows * columns, -1)
    return np.moveaxis(patches, (1, 2), (4, 5)).reshape(count, -1, rows * columns).swapaxes(1, 2)


def convolve(layer: "Layer", x: Ints, keys: Keys, index: int) -> Ints:
    """Pre-activations for flat maps `x`, as flat maps."""
    spec, conv = layer.spec, layer.spec.conv
    assert conv
    # Every partial sum is an integer that the type holds, so BLAS is exact in any order.
    exact = np.float32 if spec.bias.bits <= _FLOAT32_BITS else np.float64
    shape = len(x), conv.positions, spec.outputs
    sums = np.empty(shape, np.int32 if spec.sum.bits <= 32 else np.int64)
    for drawn in _parts(len(x), layer.mu.size, _DRAWS_AT_ONCE):
        part = sums[drawn]
        patches = conv.window.patches(x[drawn].astype(exact).reshape(len(part), *conv.size, -1))
        kernels, biases = draw_kernels(layer, keys.take(drawn), index)
        kernels = np.broadcast_to(kernels.astype(exact), (len(part), *layer.mu.shape))
        for some in _parts(len(part), conv.positions * spec.inputs, _VALUES_AT_ONCE):
            part[some] = _matrices(patches[some]) @ kernels[some]
        # Whole rows of a map at a time: numpy is slow over a few channels.
        part = part.reshape(len(part), conv.sizes[0][0], -1)
        part += np.tile(biases.astype(sums.dtype), conv.sizes[0][1])[:, None]
    return sums.reshape(len(x), -1)
