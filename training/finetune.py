"""Quantization-aware fine-tuning: the quantized network learns to sample as the float one does.

Both get the same noise, so the loss compares them draw by draw. Training on the labels again
would instead move to another posterior, with another uncertainty.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..golden.aliases import Progress
from .adam import Adam, one_cycle
from .randomness import NormalPool, batches
from .task import Task
from .twin import QuantizedTwin, Twin, sample_logits

_BATCH = 128
_MU_RATE = 0.03  # in mu's steps
_SIGMA_RATE = 0.01


def fine_tune(
    layers: Sequence[QuantizedTwin],
    teacher: Sequence[Twin],
    x: Tensor,
    task: Task,
    *,
    steps: int,
    generator: torch.Generator,
    progress: Progress,
) -> None:
    """Train `layers` in place, on the rows `x`."""
    means = Adam(p for layer in layers for p in (layer.mu, layer.bias_mu))
    sigmas = Adam(layer.log_sigma for layer in layers if layer.spec.weight.bayesian)
    normal = NormalPool(generator)
    for step, batch in zip(range(steps), batches(len(x), _BATCH, generator), strict=False):
        rows = x.index_select(0, batch)
        noise = [normal(*layer.noise_shape(len(batch))) for layer in layers]
        with torch.enable_grad():
            loss = task.divergence(
                sample_logits(teacher, rows, noise), sample_logits(layers, rows, noise)
            )
            torch.autograd.backward(loss)
        means.step(_MU_RATE * one_cycle(step, steps))
        sigmas.step(_SIGMA_RATE * one_cycle(step, steps))
        for layer in layers:
            layer.keep_in_range()
        progress("Fine-tuning", step + 1, steps)
