"""Quantization-aware fine-tuning: the quantized network learns to sample as the float one does.

Both get the same noise, so the loss compares them draw by draw. Training on the labels again
would instead move to another posterior, with another uncertainty.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..golden.aliases import Progress
from .randomness import NormalPool, batches
from .trainer import one_cycle
from .twin import QuantizedTwin, Twin, sample_logits

_BATCH = 128
_RATE = 0.02  # in mu's steps
_TEMPERATURE = 2.0  # lets rows that both networks are sure of count too


def divergence(reference: Tensor, logits: Tensor) -> Tensor:
    """The mean KL divergence of the softened class probabilities from the reference's."""
    log_p, log_q = ((v / _TEMPERATURE).log_softmax(-1) for v in (reference, logits))
    return (log_p.exp() * (log_p - log_q)).sum(-1).mean()


def fine_tune(
    layers: Sequence[QuantizedTwin],
    teacher: Sequence[Twin],
    x: Tensor,
    *,
    steps: int,
    generator: torch.Generator,
    progress: Progress,
) -> None:
    """Train the means of `layers` in place, on the rows `x`."""
    optimizer = torch.optim.Adam([p for layer in layers for p in layer.parameters()], fused=True)
    normal = NormalPool(generator)
    for step, batch in zip(range(steps), batches(len(x), _BATCH, generator), strict=False):
        rows = x.index_select(0, batch)
        noise = [normal(len(batch), layer.spec.outputs) for layer in layers]
        optimizer.zero_grad()
        with torch.enable_grad():
            loss = divergence(
                sample_logits(teacher, rows, noise), sample_logits(layers, rows, noise)
            )
            torch.autograd.backward(loss)
        optimizer.param_groups[0]["lr"] = _RATE * one_cycle(step, steps)
        optimizer.step()
        for layer in layers:
            layer.keep_in_range()
        progress("Fine-tuning", step + 1, steps)
