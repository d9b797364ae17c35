"""Seeded noise and minibatches, cheap enough for a step of a few milliseconds."""

from collections.abc import Iterator
from math import prod

import torch
from torch import Tensor


class NormalPool:
    """Standard normal tensors, as views at random offsets into one block of draws.

    Drawing afresh for every weight would take as long as the rest of a training step.
    """

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator
        self._pool = torch.empty(0)

    def __call__(self, *shape: int) -> Tensor:
        size = prod(shape)
        if len(self._pool) < 2 * size:
            self._pool = torch.randn(max(2 * size, 1 << 18), generator=self._generator)
        start = int(torch.randint(len(self._pool) - size, (), generator=self._generator))
        return self._pool[start : start + size].view(shape)


def batches(rows: int, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Row numbers, `size` at a time (or all), shuffled anew for each of endless epochs."""
    size = min(size, rows)
    while True:
        yield from torch.randperm(rows, generator=generator)[: rows - rows % size].view(-1, size)


class Jitter:
    """Images `[row, height, width]`, each moved by up to `reach` pixels whenever it is taken."""

    def __init__(self, images: Tensor, reach: int, generator: torch.Generator) -> None:
        _, height, width = images.shape
        padded = torch.nn.functional.pad(images, [reach] * 4)
        self._windows = padded.unfold(1, height, 1).unfold(2, width, 1)
        self._generator = generator

    def __call__(self, batch: Tensor) -> Tensor:
        """Flat rows. What moves in at the edge is zero."""
        down, across = torch.randint(
            self._windows.shape[1], (2, len(batch)), generator=self._generator
        )
        return self._windows[batch, down, across].flatten(1)
