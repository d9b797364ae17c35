"""The float network that quantization started from, kept to show what quantization cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .aliases import Floats
from .errors import InputError
from .geometry import Convolution, LayerSizes

_VALUES_AT_ONCE = 1 << 23


@dataclass(frozen=True, eq=False)
class FloatLayer(LayerSizes):
    """Independent Gaussian weights `[input, output]` and biases `[output]`.

    A deterministic layer's sigmas are zero. With `conv`, an input is a value of the window.
    """

    mu: Floats
    sigma: Floats
    bias_mu: Floats
    bias_sigma: Floats
    relu: bool
    conv: Convolution | None = None

    def __post_init__(self) -> None:
        arrays = self.mu, self.sigma, self.bias_mu, self.bias_sigma
        shapes = [a.shape for a in arrays]
        if self.mu.ndim != 2 or shapes != [self.mu.shape] * 2 + [self.mu.shape[1:]] * 2:
            raise InputError(f"a float layer's mu, sigma and biases do not agree: {shapes}")
        if not all(np.isfinite(a).all() for a in arrays):
            raise InputError("a float layer holds NaN or infinite values")

    @property
    def bayesian(self) -> bool:
        return bool(self.sigma.any() or self.bias_sigma.any())

    @property
    def inputs(self) -> int:
        return len(self.mu)

    @property
    def outputs(self) -> int:
        return len(self.bias_mu)

    @property
    def draws(self) -> int:
        """Gaussian draws in one pass."""
        if not self.conv:
            return self.outputs
        return self.mu.size + self.outputs if self.bayesian else 0

    def sample(self, x: Floats, eps: Floats) -> Floats:
        """Outputs `[input, sample, output]`. An axis of one sample in `x` serves them all.

        For a dense layer, drawing each pre-activation from its mean and variance is the same as
        drawing the weights, and far cheaper. A convolution's positions share one drawn kernel.
        """
        if self.conv:
            rows = (self._convolve(self.conv, *row) for row in zip(x, eps, strict=True))
            return np.stack(list(rows))
        mean = np.tensordot(x, self.mu, 1) + self.bias_mu
        variance = np.tensordot(x**2, self.sigma**2, 1) + self.bias_sigma**2
        return self._activate(mean + np.sqrt(variance) * eps)

    def _activate(self, sums: Floats) -> Floats:
        return np.maximum(sums, 0) if self.relu else sums

    def _convolve(self, conv: Convolution, x: Floats, eps: Floats) -> Floats:
        kernels, biases = self.mu, self.bias_mu
        if eps.size:
            eps = eps.reshape(len(eps), -1, len(biases))
            kernels = kernels + self.sigma * eps[:, 1:]
            biases = biases + self.bias_sigma * eps[:, :1]
        return conv.pool(self._activate(conv.unfold(x) @ kernels + biases))


def sample_outputs(
    layers: Sequence[FloatLayer], x: Floats, *, samples: int, seed: int, first: int = 0
) -> Floats:
    """Outputs `[input, sample, output]` with ideal Gaussian weights, fresh in every pass."""
    widths = [layer.draws for layer in layers]
    most = max([sum(widths), *(layer.takes for layer in layers[1:])])  # a map outgrows its draws
    size = max(_VALUES_AT_ONCE // (samples * most), 1)
    parts = []
    for start in range(0, len(x), size):
        values: Floats = x[start : start + size, None, :].astype(np.float32)
        noise = np.empty((len(values), samples, sum(widths)), np.float32)
        for row, draws in enumerate(noise, first + start):
            np.random.default_rng([seed, row]).standard_normal(dtype=np.float32, out=draws)
        for layer, eps in zip(layers, np.split(noise, np.cumsum(widths)[:-1], axis=2), strict=True):
            values = layer.sample(values, eps)
        parts.append(values)
    return np.concatenate(parts)
