"""Differentiable twins of golden's layers: the same means, variances and rounding, in floats."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..golden import FloatLayer, IntFormat, Layer, LayerSpec, Mapping
from .calibration import WeightCodes, calibrate_bias
from .conv_layers import ROWS_PER_DRAW, with_draws
from .layers import DenseDraws
from .sliding import flat, pooled, slide

_VALUES_AT_ONCE = 1 << 20


class Twin(Protocol):
    @property
    def width(self) -> int:
        """How many values it gives."""

    def noise_shape(self, rows: int) -> tuple[int, ...]:
        """Of the standard normal draws for one sample of so many rows."""

    def draw(self, x: Tensor, eps: Tensor) -> Tensor:
        """Its outputs, but for the ReLU. `x` and `eps` may start with an axis of samples."""


def sample_logits(layers: Sequence[Twin], x: Tensor, noise: Sequence[Tensor]) -> Tensor:
    """Logits `[sample, row, class]`, from each layer's standard normal `[sample, *noise_shape]`.

    Two networks that get the same noise can be compared with little Monte Carlo error.
    """
    for index, (layer, eps) in enumerate(zip(layers, noise, strict=True)):
        x = layer.draw(x.relu() if index else x, eps)
    return x


Noise = tuple[slice, list[Tensor]]
"""Some rows, and each layer's draws for them."""


def seeded_noise(layers: Sequence[Twin], rows: int, *, samples: int, seed: int) -> Iterator[Noise]:
    """Networks of one shape get the same noise from one seed."""
    generator, widest = torch.Generator().manual_seed(seed), max(k.width for k in layers)
    size = max(_VALUES_AT_ONCE // (samples * widest), 1)
    for start in range(0, max(rows, 1), size):
        shapes = (layer.noise_shape(min(size, rows - start)) for layer in layers)
        draws = [torch.randn(samples, *shape, generator=generator) for shape in shapes]
        yield slice(start, start + size), draws


@torch.no_grad()
def logits_under(layers: Sequence[Twin], x: Tensor, noise: Iterable[Noise]) -> Tensor:
    """Logits `[row, sample, class]`."""
    parts = (
        sample_logits(layers, x[rows], draws).expand(len(draws[0]), -1, -1).transpose(0, 1)
        for rows, draws in noise
    )
    return torch.cat(list(parts))


def seeded_logits(layers: Sequence[Twin], x: Tensor, *, samples: int, seed: int) -> Tensor:
    return logits_under(layers, x, seeded_noise(layers, len(x), samples=samples, seed=seed))


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)


def _round(values: Tensor, fmt: IntFormat) -> Tensor:
    """Round half up and saturate. The gradient passes straight through the rounding."""
    values = values.clamp(fmt.min, fmt.max)
    values.detach().add_(0.5).floor_()  # unseen by autograd: clamp's gradient needs only its input
    return values


class _Draws(DenseDraws):
    """Any kind of layer. A convolution's kernels are drawn, each for a run of rows."""

    def __init__(self, layer: FloatLayer) -> None:
        self._inputs, self.out_features = layer.mu.shape
        self._conv, self._bayesian = layer.conv, layer.bayesian

    @property
    def width(self) -> int:
        return self.out_features * (prod(self._conv.pooled) if self._conv else 1)

    def noise_shape(self, rows: int) -> tuple[int, ...]:
        if not self._bayesian:
            return (0,)
        if self._conv:
            return max(-(-rows // ROWS_PER_DRAW), 1), self._inputs + 1, self.out_features
        return super().noise_shape(rows)

    def draw(self, x: Tensor, eps: Tensor) -> Tensor:
        if not self._conv:
            return super().draw(x, eps) if self._bayesian else self.moments(x)[0]
        x, (mu, sigma) = self._taken(x), self._kernels()
        if not self._bayesian:
            return self._convolve(x.flatten(0, -2), mu[None]).reshape(*x.shape[:-1], self.width)
        drawn = mu + sigma * eps
        if drawn.ndim == 3:
            return self._convolve(x, drawn)
        return torch.stack(list(map(self._convolve, x.expand(len(drawn), -1, -1), drawn)))

    def _convolve(self, x: Tensor, drawn: Tensor) -> Tensor:
        conv = self._conv
        assert conv

        def one(rows: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
            maps = slide(conv, rows, weights, bias)
            for pool in conv.pools:  # the ReLU and the rounding can wait for a max pool
                maps = pooled(maps if pool.kind == "max" else self._given(maps), pool)
            return flat(maps)

        return with_draws(one, x, drawn[:, :-1], drawn[:, -1])

    def _kernels(self) -> tuple[Tensor, Tensor]:
        """mu and sigma `[window value, channel]`, and the biases' as one more value."""
        raise NotImplementedError

    def _taken(self, x: Tensor) -> Tensor:
        return x

    def _given(self, sums: Tensor) -> Tensor:
        return sums.relu()


class FloatTwin(_Draws):
    """A `FloatLayer` in torch."""

    def __init__(self, layer: FloatLayer) -> None:
        super().__init__(layer)
        self._mu = _tensor(np.vstack([layer.mu, layer.bias_mu]))
        self._variance = _tensor(np.vstack([layer.sigma, layer.bias_sigma]) ** 2)

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        variance = (x.square() @ self._variance[:-1]).add_(self._variance[-1])
        return (x @ self._mu[:-1]).add_(self._mu[-1]), variance.sqrt_()

    def _kernels(self) -> tuple[Tensor, Tensor]:
        return self._mu, self._variance.sqrt()


class QuantizedTwin(nn.Module, _Draws):
    """A `Layer` whose mu and sigma can still learn. It takes and gives the float network's units.

    It rounds its own input, to multiples of `step`: that is the shift of the layer before it,
    or the preprocessing. Its own `shift` is set once its `scale` is known.
    """

    def __init__(self, layer: FloatLayer, spec: LayerSpec, codes: WeightCodes, step: float) -> None:
        nn.Module.__init__(self)
        _Draws.__init__(self, layer)
        self.spec, self.step, self.scale, self.shift = spec, step, step * codes.lsb, 0
        self._bayesian = spec.weight.bayesian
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
        self.log_sigma = nn.Parameter(_tensor(codes.sigma).log(), requires_grad=self._bayesian)
        self.keep_in_range()

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        codes = _round(x / self.step, self.spec.x)
        mu, bias_mu = self._integers()
        mean = (codes @ mu).mul_(1 << self.spec.weight.mu_shift).add_(bias_mu)
        variance = (codes.square() @ self._sigma().square()).add_(self._bias_variance)
        return mean.mul_(self.scale), variance.sqrt_() * self.scale

    @torch.no_grad()
    def keep_in_range(self) -> None:
        """A value that strays far beyond its format would be slow to come back."""
        if self._bayesian:
            self.log_sigma.clamp_((self._levels[1] / 4).log(), self._levels[-1].log())
        self.mu.clamp_(self.spec.weight.mu.min, self.spec.weight.mu.max)

    def to_golden(self) -> Layer:
        mu, bias_mu = (v.round().numpy(force=True).astype(np.int64) for v in self._integers())
        return Layer(
            self.spec,
            Mapping.default(self.spec),
            mu=mu,
            sigma=self._sigma_codes(self.log_sigma.exp()).numpy(),
            bias_mu=self.spec.bias.saturate(bias_mu + ((1 << self.shift) >> 1)),
            bias_sigma=self._bias_sigma,
            bias_gain=self._gain,
            shift=self.shift,
            scale=self.scale,
        )

    def _sigma_codes(self, sigma: Tensor) -> Tensor:
        return torch.bucketize(sigma.detach(), (self._levels[1:] + self._levels[:-1]) / 2)

    def _integers(self) -> tuple[Tensor, Tensor]:
        bias_mu = _round(self.bias_mu * self._bias_unit, self.spec.bias)
        return _round(self.mu, self.spec.weight.mu), bias_mu

    def _sigma(self) -> Tensor:
        free = self.log_sigma.exp()
        return self._levels.take(self._sigma_codes(free)) + (free - free.detach())

    def _kernels(self) -> tuple[Tensor, Tensor]:
        mu, bias_mu = self._integers()
        means = torch.vstack([mu * (1 << self.spec.weight.mu_shift), bias_mu])
        sigmas = torch.vstack([self._sigma(), self._bias_variance.sqrt()])
        return means * self.scale, sigmas * self.scale

    def _taken(self, x: Tensor) -> Tensor:
        return _round(x / self.step, self.spec.x)

    def _given(self, sums: Tensor) -> Tensor:
        step = self.scale * (1 << self.shift)
        return _round(sums / step, self.spec.y) * step
