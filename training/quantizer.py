"""A float network and a choice of widths to a quantized network that is ready for fine-tuning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import log

import torch
from torch import Tensor

from ..golden import FloatLayer, IntFormat, LayerSpec, Network
from .calibration import Histogram, WeightCodes, calibrate_weights, input_step, output_shift
from .recipe import LayerFormat
from .twin import FloatTwin, QuantizedTwin

_LOGITS = IntFormat(32, signed=True)
_REACH_SIGMAS = 3


@dataclass(frozen=True)
class Widths:
    """The bits of a layer's mu, its sigma and its input."""

    mu_bits: int
    sigma_bits: int
    activation_bits: int

    def __str__(self) -> str:
        return (
            f"{self.mu_bits}-bit mu, {self.sigma_bits}-bit sigma, {self.activation_bits}-bit input"
        )


@dataclass(frozen=True, eq=False)
class Quantized:
    layers: list[QuantizedTwin]
    shifts: list[int]

    @torch.no_grad()
    def scale_sigma(self, factor: float) -> None:
        """Scale the weights' sigmas before they are rounded to their levels."""
        for layer in self.layers:
            layer.log_sigma.add_(log(factor))

    def to_golden(self) -> Network:
        layers = tuple(
            k.to_golden(shift) for k, shift in zip(self.layers, self.shifts, strict=True)
        )
        return Network(layers, layers[-1].spec.outputs)


def stretched(x: Tensor, factor: float | Tensor) -> Tensor:
    """Rows moved `factor` times as far from the middle of each column's range."""
    middle = (x.amin(0) + x.amax(0)) / 2
    return middle + (x - middle) * factor


def _reaches(layers: Sequence[FloatTwin], x: Tensor) -> list[float]:
    """The largest input of each layer, for all but the rarest draws."""
    reaches = [float(x.abs().max())]
    for layer in layers[:-1]:
        mean, std = layer.moments(x)
        reaches.append(float((mean + _REACH_SIGMAS * std).max()))
        # The next layer must see the draws' spread, which may be all that a ReLU lets through.
        x = (mean + std).relu()
    return reaches


class Quantizer:
    """Quantizes one posterior to any widths, from its activations on the rows `x`.

    With a `headroom`, no format clips those rows when they are stretched by that factor.
    """

    def __init__(
        self,
        posterior: Sequence[FloatLayer],
        formats: Sequence[LayerFormat],
        x: Tensor,
        *,
        signed: bool,
        headroom: float = 0.0,
        generator: torch.Generator,
    ) -> None:
        self.posterior, self.formats, self._signed = posterior, formats, signed
        self.float_layers = [FloatTwin(layer) for layer in posterior]
        self._reaches = [0.0] * len(posterior)
        if headroom:
            self._reaches = _reaches(self.float_layers, stretched(x, headroom))
        self._inputs, self._energies = [], []
        for layer in self.float_layers:
            self._inputs.append(Histogram(x.numpy()))
            self._energies.append(x.square().mean(0).numpy())
            mean, std = layer.moments(x)
            x = (mean + std * torch.randn(mean.shape, generator=generator)).relu()
        self._codes = cache(self._calibrate)

    def __call__(self, widths: Sequence[Widths]) -> Quantized:
        xs = [IntFormat(w.activation_bits, self._signed and not i) for i, w in enumerate(widths)]
        step = input_step(self._inputs[0], xs[0], self._reaches[0])
        layers, shifts = [], []
        for index, (layer, x, y) in enumerate(
            zip(self.posterior, xs, [*xs[1:], _LOGITS], strict=True)
        ):
            codes = self._codes(index, widths[index].mu_bits, widths[index].sigma_bits)
            spec = LayerSpec(len(layer.mu), len(layer.bias_mu), x, codes.format, y)
            twin = QuantizedTwin(layer, spec, codes, step)
            if y is _LOGITS:
                shift = max(spec.sum.bits - y.bits, 0)
            else:
                values, reach = self._inputs[index + 1], self._reaches[index + 1]
                shift = output_shift(values, y, twin.scale, spec.sum.bits, reach)
            layers.append(twin)
            shifts.append(shift)
            step = twin.scale * (1 << shift)
        return Quantized(layers, shifts)

    def _calibrate(self, index: int, mu_bits: int, sigma_bits: int) -> WeightCodes:
        layer, energy, fixed = self.posterior[index], self._energies[index], self.formats[index]
        return calibrate_weights(layer, energy, fixed, mu_bits, sigma_bits)
