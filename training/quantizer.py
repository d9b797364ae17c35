"""A float network and a choice of widths to a quantized network that is ready for fine-tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import log

import torch
from torch import Tensor

from ..golden import FloatLayer, IntFormat, LayerSpec, Network
from .architecture import leading_max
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
        sigma = f"{self.sigma_bits}-bit sigma, " if self.sigma_bits else ""
        return f"{self.mu_bits}-bit mu, {sigma}{self.activation_bits}-bit input"


@dataclass(frozen=True, eq=False)
class Quantized:
    layers: list[QuantizedTwin]

    @torch.no_grad()
    def scale_sigma(self, factor: float) -> None:
        """Scale the weights' sigmas before they are rounded to their levels."""
        for layer in self.layers:
            layer.log_sigma.add_(log(factor))

    def to_golden(self) -> Network:
        layers = tuple(layer.to_golden() for layer in self.layers)
        return Network(layers, layers[-1].spec.outputs)


def stretched(x: Tensor, factor: float | Tensor) -> Tensor:
    """Rows moved `factor` times as far from the middle of each column's range."""
    middle = (x.amin(0) + x.amax(0)) / 2
    return middle + (x - middle) * factor


def _activations(layer: FloatLayer, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """One draw of what the layer's output format must hold, and of the next layer's input."""
    twin = FloatTwin(layer)
    eps = torch.randn(twin.noise_shape(len(x)), generator=generator)
    held = given = twin.draw(x, eps).relu()
    if layer.conv and (early := leading_max(layer.conv.pools)) != layer.conv.pools:
        unaveraged = replace(layer, conv=replace(layer.conv, pools=early))
        held = FloatTwin(unaveraged).draw(x, eps).relu()
    return held, given


def _reaches(layers: Sequence[FloatLayer], x: Tensor, generator: torch.Generator) -> list[float]:
    """The largest input, and output of each hidden layer, for all but the rarest draws."""
    reaches = [float(x.abs().max())]
    for layer in layers[:-1]:
        if layer.conv:  # its many positions show the tail by themselves
            held, x = _activations(layer, x, generator)
            reaches.append(float(held.max()))
            continue
        mean, std = FloatTwin(layer).moments(x)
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
            self._reaches = _reaches(posterior, stretched(x, headroom), generator)
        self._inputs, self._energies = [], []
        held = x
        for layer in posterior:
            area = layer.conv.window.area if layer.conv else 1
            self._inputs.append(Histogram(held.numpy()))
            energy = x.reshape(-1, layer.channels).square().mean(0)
            self._energies.append(energy.tile(area).numpy())
            held, x = _activations(layer, x, generator)
        self._codes = cache(self._calibrate)

    def __call__(self, widths: Sequence[Widths]) -> Quantized:
        xs = [IntFormat(w.activation_bits, self._signed and not i) for i, w in enumerate(widths)]
        step = input_step(self._inputs[0], xs[0], self._reaches[0])
        layers = []
        for index, (layer, x, y) in enumerate(
            zip(self.posterior, xs, [*xs[1:], _LOGITS], strict=True)
        ):
            codes = self._codes(index, widths[index].mu_bits, widths[index].sigma_bits)
            spec = LayerSpec(layer.inputs, layer.outputs, x, codes.format, y, layer.conv)
            twin = QuantizedTwin(layer, spec, codes, step)
            if y is _LOGITS:
                twin.shift = max(spec.sum.bits - y.bits, 0)
            else:
                values, reach = self._inputs[index + 1], self._reaches[index + 1]
                twin.shift = output_shift(values, y, twin.scale, spec.sum.bits, reach)
            layers.append(twin)
            step = twin.scale * (1 << twin.shift)
        return Quantized(layers)

    def _calibrate(self, index: int, mu_bits: int, sigma_bits: int) -> WeightCodes:
        layer, energy, fixed = self.posterior[index], self._energies[index], self.formats[index]
        return calibrate_weights(layer, energy, fixed, mu_bits, sigma_bits)
