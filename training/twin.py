"""Differentiable twins of golden's layers: the same means, variances and rounding, in floats."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..golden import FloatLayer, IntFormat, Layer, LayerSpec, Mapping
from .calibration import WeightCodes, calibrate_bias

_VALUES_AT_ONCE = 1 << 20


class Twin(Protocol):
    out_features: int

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation of the pre-activations, given the input."""


def sample_logits(layers: Sequence[Twin], x: Tensor, noise: Sequence[Tensor]) -> Tensor:
    """Logits `[sample, row, class]`, from each layer's standard normal `[sample, row, output]`.

    Two networks that get the same noise can be compared with little Monte Carlo error.
    """
    for index, (layer, eps) in enumerate(zip(layers, noise, strict=True)):
        mean, std = layer.moments(x.relu() if index else x)
        x = mean + std * eps
    return x


@torch.no_grad()
def seeded_logits(layers: Sequence[Twin], x: Tensor, *, samples: int, seed: int) -> Tensor:
    """Logits `[row, sample, class]`. Networks of one shape get the same noise from one seed."""
    generator, widths = torch.Generator().manual_seed(seed), [k.out_features for k in layers]
    parts = []
    for rows in torch.split(x, max(_VALUES_AT_ONCE // (samples * max(widths)), 1)):
        noise = [torch.randn(samples, len(rows), n, generator=generator) for n in widths]
        parts.append(sample_logits(layers, rows, noise).transpose(0, 1))
    return torch.cat(parts)


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)


def _round(values: Tensor, fmt: IntFormat) -> Tensor:
    """Round half up and saturate. The gradient passes straight through the rounding."""
    values = values.clamp(fmt.min, fmt.max)
    rounded = (values.detach() + 0.5).floor()
    return values + (rounded - values.detach()) if values.requires_grad else rounded


class FloatTwin:
    """A `FloatLayer` in torch."""

    def __init__(self, layer: FloatLayer) -> None:
        self.out_features = len(layer.bias_mu)
        self._mu, self._variance = _tensor(layer.mu), _tensor(layer.sigma**2)
        self._bias_mu, self._bias_variance = _tensor(layer.bias_mu), _tensor(layer.bias_sigma**2)

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        variance = x.square() @ self._variance + self._bias_variance
        return x @ self._mu + self._bias_mu, variance.sqrt()


class QuantizedTwin(nn.Module):
    """A `Layer` whose mu and sigma can still learn. It takes and gives the float network's units.

    It rounds its own input, to multiples of `step`: that is the shift of the layer before it,
    or the preprocessing.
    """

    def __init__(self, layer: FloatLayer, spec: LayerSpec, codes: WeightCodes, step: float) -> None:
        super().__init__()
        self.spec, self.step, self.scale = spec, step, step * codes.lsb
        self.out_features = spec.outputs
        levels, mu_step = spec.weight.sigma_levels, codes.lsb * (1 << spec.weight.mu_shift)
        self._levels = _tensor(levels)
        self._gain, self._bias_sigma = calibrate_bias(
            layer.bias_sigma / self.scale, levels, spec.x.max
        )
        # The floor keeps the root's gradient finite where a linear sigma is zero.
        self._bias_variance = _tensor(self._gain * levels[self._bias_sigma]).square() + 1e-12
        # Both means count in mu's steps, so that one learning rate suits every layer.
        self._bias_unit = mu_step / self.scale
        self.mu = nn.Parameter(_tensor(layer.mu / mu_step))
        self.bias_mu = nn.Parameter(_tensor(layer.bias_mu / mu_step))
        self.log_sigma = nn.Parameter(_tensor(codes.sigma).log())
        self.keep_in_range()

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        codes = _round(x / self.step, self.spec.x)
        mu, bias_mu = self._integers()
        mean = codes @ mu * (1 << self.spec.weight.mu_shift) + bias_mu
        free = self.log_sigma.exp()
        sigma = self._levels.take(self._sigma_codes(free)) + (free - free.detach())
        variance = codes.square() @ sigma.square() + self._bias_variance
        return mean * self.scale, variance.sqrt() * self.scale

    @torch.no_grad()
    def keep_in_range(self) -> None:
        """A value that strays far beyond its format would be slow to come back."""
        self.log_sigma.clamp_((self._levels[1] / 4).log(), self._levels[-1].log())
        self.mu.clamp_(self.spec.weight.mu.min, self.spec.weight.mu.max)

    def to_golden(self, shift: int) -> Layer:
        mu, bias_mu = (v.round().numpy(force=True).astype(np.int64) for v in self._integers())
        return Layer(
            self.spec,
            Mapping.default(self.spec),
            mu=mu,
            sigma=self._sigma_codes(self.log_sigma.exp()).numpy(),
            bias_mu=self.spec.bias.saturate(bias_mu + ((1 << shift) >> 1)),
            bias_sigma=self._bias_sigma,
            bias_gain=self._gain,
            shift=shift,
            scale=self.scale,
        )

    def _sigma_codes(self, sigma: Tensor) -> Tensor:
        return torch.bucketize(sigma.detach(), (self._levels[1:] + self._levels[:-1]) / 2)

    def _integers(self) -> tuple[Tensor, Tensor]:
        bias_mu = _round(self.bias_mu * self._bias_unit, self.spec.bias)
        return _round(self.mu, self.spec.weight.mu), bias_mu
