"""The update of the weights' means: Adam, on whitened gradients."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .adam import Adam
from .layers import BayesLinear
from .whitening import Whitener

_OBSERVE_EVERY = 8


@dataclass(frozen=True)
class _Style:
    betas: tuple[float, float]
    """The more a gradient is whitened, the less momentum it needs."""
    input_rank: int
    output_rank: int
    memory: float


_STYLES = {"steady": _Style((0.7, 0.99), 12, 0, 0.0), "sprint": _Style((0.0, 0.9), 32, 16, 0.5)}


class MeanOptimizer:
    """`sprint` whitens on both sides and keeps no momentum: for short runs on many rows."""

    def __init__(
        self, layers: Sequence[BayesLinear], name: str, generator: torch.Generator
    ) -> None:
        style, self._weights, self._steps = _STYLES[name], [k.mu for k in layers], 0
        self._inputs = [
            Whitener(k.in_features, style.input_rank, style.memory, generator) for k in layers
        ]
        self._outputs = [
            Whitener(k.out_features, style.output_rank, style.memory, generator)
            for k in (layers[:-1] if style.output_rank else ())
        ]
        means = [p for k in layers for p in (k.mu, k.bias_mu)]
        self._adam = Adam(means, style.betas)

    def step(self, rate: float, inputs: Sequence[Tensor], deltas: Sequence[Tensor]) -> None:
        """`inputs` are each layer's, and `deltas` the loss's gradients in each layer's outputs."""
        for whiteners, batches in ((self._inputs, inputs), (self._outputs, deltas)):
            for mu, whitener, batch in zip(self._weights, whiteners, batches, strict=False):
                if self._steps % _OBSERVE_EVERY == 0:
                    whitener.observe(batch)
                assert mu.grad is not None
                whitener.apply(mu.grad if batches is inputs else mu.grad.T)
        self._adam.step(rate)
        self._steps += 1
