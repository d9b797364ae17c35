"""Seeded noise and minibatches, cheap enough for a step of a few milliseconds."""

from collections.abc import Iterator
from functools import cache
from math import prod

import torch
from torch import Tensor


class NormalPool:
    """Standard normal tensors, as views at random offsets into one block of draws.

    Drawing afresh for every weight would take as long as the rest of a training step.
    """

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator
        self._pool, self._start = torch.empty(0), torch.tensor(0)

    def __call__(self, *shape: int) -> Tensor:
        size, strides = _packed(shape)
        if self._pool.numel() < max(2 * size, 1):
            self._pool = torch.randn(max(2 * size, 1 << 18), generator=self._generator)
        start = self._start.random_(self._pool.numel() - size, generator=self._generator)
        return self._pool.as_strided(shape, strides, int(start))


@cache
def _packed(shape: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The size and the strides of a tensor without gaps."""
    return prod(shape), tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def batches(rows: int, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Row numbers, `size` at a time (or all), shuffled anew for each of endless epochs."""
    size = min(size, rows)
    while True:
        yield from torch.randperm(rows, generator=generator)[: rows - rows % size].view(-1, size)


class Jitter:
    """Images `[row, height, width]`, each moved by up to `reach` pixels whenever it is taken.

    They may have channels last. One of a single row is a signal, which moves only along it.
    """

    def __init__(
        self, images: Tensor, reach: int, generator: torch.Generator, *, flip: bool = False
    ) -> None:
        _, height, width = images.shape[:3]
        maps = images.reshape(len(images), height, width, -1)
        if reach:
            maps = torch.nn.functional.pad(maps, [0, 0] + [reach] * (4 if height > 1 else 2))
        self._windows = maps.unfold(1, height, 1).unfold(2, width, 1).movedim(3, 5)
        self._generator, self._flip = generator, flip

    def __call__(self, batch: Tensor) -> Tensor:
        """Flat rows. What moves in at the edge is zero."""
        _, downs, acrosses = self._windows.shape[:3]
        down, across = torch.randint(acrosses, (2, len(batch)), generator=self._generator)
        images = self._windows[batch, down % downs, across]
        if self._flip:  # a batch is in random order
            images[::2] = images[::2].flip(2)
        return images.flatten(1)
