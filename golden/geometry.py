"""Where a convolution's windows lie, and how its map is pooled.

A map is flat, in the order row, column, channel. A signal is a map of one row.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate
from math import prod
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .errors import InputError, require_range

MAX_SIDE = 65_535
MAX_POOLS = 2

Pair = tuple[int, int]
"""Rows, then columns."""


@dataclass(frozen=True)
class Window:
    """As in torch: `padding` is added to both sides, and a window that does not fit is dropped."""

    kernel: Pair
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)

    def __post_init__(self) -> None:
        for kernel, stride, padding in zip(self.kernel, self.stride, self.padding, strict=True):
            require_range("a kernel's size", kernel, 1, MAX_SIDE)
            require_range("a stride", stride, 1, MAX_SIDE)
            require_range(f"the padding of a kernel of {kernel}", padding, 0, kernel - 1)

    @property
    def area(self) -> int:
        return prod(self.kernel)

    def over(self, size: Pair) -> Pair:
        """The positions that it takes on a map of `size`."""
        rows, columns = (
            (side + 2 * padding - kernel) // stride + 1
            for side, kernel, stride, padding in zip(
                size, self.kernel, self.stride, self.padding, strict=True
            )
        )
        if min(rows, columns) < 1:
            raise InputError(f"a window of {self.kernel} does not fit a map of {size}")
        return rows, columns

    def padded(
        self, maps: np.ndarray, mode: Literal["constant", "edge"] = "constant"
    ) -> np.ndarray:
        edges = [(0, 0), *((padding, padding) for padding in self.padding), (0, 0)]
        return np.pad(maps, edges, mode) if any(self.padding) else maps

    def patches(self, maps: np.ndarray) -> np.ndarray:
        """`maps[n, row, column, channel]` as `[n, row, column, window row, column, channel]`."""
        views = sliding_window_view(self.padded(maps), self.kernel, (1, 2))
        return np.moveaxis(views[:, :: self.stride[0], :: self.stride[1]], 3, 5)


@dataclass(frozen=True)
class Pool(Window):
    """A global pool is one whose kernel is the whole map. Padding counts as zeros in an average."""

    kind: Literal["max", "average"] = "max"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind not in ("max", "average"):
            raise InputError(f"a pool must be max or average, not {self.kind!r}")

    def apply(self, maps: np.ndarray) -> np.ndarray:
        """An average of integers is rounded to the nearest, halves up."""
        if self.kind == "max":
            return self._reduce(self.padded(maps, "edge"), np.maximum)
        if maps.dtype.kind == "f":
            return np.asarray(self._reduce(self.padded(maps), np.add) / self.area)
        total = self._reduce(self.padded(maps.astype(np.int64)), np.add)
        return np.asarray((total + self.area // 2) // self.area)

    def _reduce(self, maps: np.ndarray, join: np.ufunc) -> np.ndarray:
        """Down the columns and then along the rows, a whole map at a time."""
        for axis, kernel, stride in zip((1, 2), self.kernel, self.stride, strict=True):
            views = np.moveaxis(sliding_window_view(maps, kernel, axis), -1, 0)
            maps = reduce(join, views[:, :, ::stride] if axis == 1 else views[:, :, :, ::stride])
        return maps


def _pairs(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value if name == "kind" else tuple(value) for name, value in fields.items()}


@dataclass(frozen=True)
class Convolution:
    """A layer that slides `window` over a map of `size`. `pools` follow its activation."""

    size: Pair
    window: Window
    pools: tuple[Pool, ...] = ()

    def __post_init__(self) -> None:
        require_range("the number of pools after a convolution", len(self.pools), 0, MAX_POOLS)
        for side in (*self.size, *self.pooled):
            require_range("a map's side", side, 1, MAX_SIDE)

    @cached_property
    def sizes(self) -> list[Pair]:
        """Of the map after the convolution, and after each pool."""
        first = self.window.over(self.size)
        return list(accumulate(self.pools, lambda size, pool: pool.over(size), initial=first))

    @property
    def positions(self) -> int:
        return prod(self.sizes[0])

    @property
    def pooled(self) -> Pair:
        return self.sizes[-1]

    def unfold(self, x: np.ndarray) -> np.ndarray:
        """Flat maps as `[n, position, window value]`, which a kernel multiplies."""
        patches = self.window.patches(x.reshape(len(x), *self.size, -1))
        return patches.reshape(len(x), self.positions, -1)

    def pool(self, y: np.ndarray) -> np.ndarray:
        """Flat maps of activations, pooled."""
        maps = y.reshape(len(y), *self.sizes[0], -1)
        for pool in self.pools:
            maps = pool.apply(maps)
        return maps.reshape(len(y), -1)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        pools = tuple(Pool(**_pairs(pool)) for pool in fields["pools"])
        rows, columns = fields["size"]
        return cls((rows, columns), Window(**_pairs(fields["window"])), pools)


class LayerSizes:
    """What follows from a layer's matrix of `inputs` by `outputs` weights, and from its `conv`."""

    if TYPE_CHECKING:

        @property
        def inputs(self) -> int: ...
        @property
        def outputs(self) -> int: ...
        @property
        def conv(self) -> Convolution | None: ...

    @property
    def channels(self) -> int:
        """Of the input. A dense layer's is a map of one position."""
        return self.inputs // self.conv.window.area if self.conv else self.inputs

    @property
    def positions(self) -> int:
        """How often one pass uses each weight."""
        return self.conv.positions if self.conv else 1

    @property
    def takes(self) -> int:
        """Values in the layer's whole input."""
        return self.channels * (prod(self.conv.size) if self.conv else 1)

    @property
    def gives(self) -> int:
        """Values in its whole output, after any pooling."""
        return self.outputs * (prod(self.conv.pooled) if self.conv else 1)
