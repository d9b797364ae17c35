"""The float network that quantization started from, kept to show what quantization cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .aliases import Floats
from .errors import InputError


@dataclass(frozen=True, eq=False)
class FloatLayer:
    """Independent Gaussian weights `[input, output]` and biases `[output]`."""

    mu: Floats
    sigma: Floats
    bias_mu: Floats
    bias_sigma: Floats
    relu: bool

    def __post_init__(self) -> None:
        arrays = self.mu, self.sigma, self.bias_mu, self.bias_sigma
        shapes = [a.shape for a in arrays]
        if self.mu.ndim != 2 or shapes != [self.mu.shape] * 2 + [self.mu.shape[1:]] * 2:
            raise InputError(f"a float layer's mu, sigma and biases do not agree: {shapes}")
        if not all(np.isfinite(a).all() for a in arrays):
            raise InputError("a float layer holds NaN or infinite values")


def sample_outputs(
    layers: Sequence[FloatLayer], x: Floats, *, samples: int, seed: int, first: int = 0
) -> Floats:
    """Outputs `[input, sample, output]` with ideal Gaussian weights, fresh in every pass.

    Drawing each pre-activation from its mean and variance is exactly that, and far cheaper.
    """
    widths = [len(layer.bias_mu) for layer in layers]
    noise = np.empty((len(x), samples, sum(widths)), np.float32)
    for row, draws in enumerate(noise):
        np.random.default_rng([seed, first + row]).standard_normal(dtype=np.float32, out=draws)
    values = x[:, None, :].astype(np.float32)
    for layer, eps in zip(layers, np.split(noise, np.cumsum(widths)[:-1], axis=2), strict=True):
        mean = np.tensordot(values, layer.mu, 1) + layer.bias_mu
        variance = np.tensordot(values**2, layer.sigma**2, 1) + layer.bias_sigma**2
        values = mean + np.sqrt(variance) * eps
        if layer.relu:
            values = np.maximum(values, 0)
    return values
