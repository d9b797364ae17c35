"""Inputs that exercise a layer. They come from its formats and weights, never from user data."""

import numpy as np

from ..golden import Layer, LayerSpec, Mapping, Model
from ..golden.aliases import Floats, Ints

_DENSE_INPUTS = 4
_MISS_CHANCE = 1e-7


def _non_zero(spec: LayerSpec, count: int, seed: int) -> Ints:
    values = np.random.default_rng(seed).integers(spec.x.min, spec.x.max, (count, spec.takes))
    return values + (values >= 0)


def input_densities(model: Model) -> Floats:
    """The share of each layer's inputs that were not zero in training."""
    sizes = [layer.spec.takes for layer in model.network.layers]
    return np.asarray(model.activity.sum(axis=2).mean(axis=1) / sizes)


def sparse_inputs(spec: LayerSpec, count: int, density: float, seed: int = 0) -> Ints:
    """Random inputs with about `density` of their values non-zero, and small ones the likelier."""
    rng = np.random.default_rng([seed, count])
    a, b = _non_zero(spec, count, seed), _non_zero(spec, count, seed + 1)
    return np.where(abs(a) < abs(b), a, b) * (rng.random(a.shape) < density)


def dense_inputs(spec: LayerSpec) -> tuple[Ints, int]:
    """Inputs with no zero, and their replays: enough draws to tell any two sigma codes apart.

    A wrong mu shows at once, but two codes give the same noise for some uniform words.
    """
    if not spec.weight.bayesian:
        return _non_zero(spec, _DENSE_INPUTS, 0), 0
    table = spec.weight.noise_table
    alike = max(float(np.mean(table[1:] == table[:-1], axis=1).max()), 0.01)
    draws = np.log(_MISS_CHANCE) / np.log(alike)
    return _non_zero(spec, _DENSE_INPUTS, 0), int(draws // _DENSE_INPUTS)


def in_every_row(x: Ints, mapping: Mapping) -> Ints:
    """`x`, and if it is dealt, copies whose first values change so that the rest change rows."""
    turns = np.arange(mapping.copies)[:, None, None]
    changed = np.where(x == 0, x.max(), 0)
    return np.where(np.arange(x.shape[1]) < turns, changed, x).reshape(-1, x.shape[1])


def corner_inputs(layer: Layer) -> Ints:
    """All zero, each extreme, a lone value at either end, and the largest and smallest sums."""
    x, size = layer.spec.x, layer.spec.takes
    strongest = layer.mu[:, np.abs(layer.mu.astype(np.int64)).sum(axis=0).argmax()]
    if conv := layer.spec.conv:
        # The kernel, over and over, so that the first window with no padding meets it.
        window = conv.window
        at = (
            (np.arange(side) - -padding % stride) % kernel
            for side, kernel, stride, padding in zip(
                conv.size, window.kernel, window.stride, window.padding, strict=True
            )
        )
        strongest = strongest.reshape(*window.kernel, -1)[np.ix_(*at)].ravel()
    rows = [
        np.zeros(size, int),
        np.full(size, x.max),
        np.full(size, x.min),
        np.eye(1, size, 0, int)[0],
        np.eye(1, size, size - 1, int)[0] * x.max,
        np.where(strongest > 0, x.max, x.min),
        np.where(strongest < 0, x.max, x.min),
    ]
    return np.stack(rows)
