"""A recipe's convolutions, and the maps that they make of a row. This loads no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import prod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from ..golden import Convolution, InputError, Pool, Window
from ..golden.documents import Section, Whole
from ..golden.errors import require_range
from ..golden.formats import MAX_LAYER_WIDTH, MAX_MAP_VALUES
from ..golden.geometry import MAX_POOLS, Pair


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list | tuple) else [value]


Sizes = Annotated[tuple[Whole, ...], BeforeValidator(_listed), Field(min_length=1, max_length=2)]
"""One number for every axis, or rows and columns."""


def as_pair(values: int | Sequence[int], dims: int, neutral: int) -> Pair:
    """One number, or one for each of `dims` axes. A signal is a map of one `neutral` row."""
    sides = [values] if isinstance(values, int) else [int(value) for value in values]
    if len(sides) not in (1, dims):
        raise InputError(f"a window on {dims} {'axes' if dims > 1 else 'axis'} cannot have {sides}")
    return neutral if dims == 1 else sides[0], sides[-1]


def window_of(
    dims: int,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
) -> Window:
    """From the arguments of a torch convolution."""
    size, steps = as_pair(kernel, dims, 1), as_pair(stride, dims, 1)
    if not isinstance(padding, str):
        return Window(size, steps, as_pair(padding, dims, 0))
    if padding == "valid":
        return Window(size, steps)
    if padding != "same" or not prod(size) % 2:
        raise InputError(f"a padding of {padding!r} cannot be equal on both sides of {size}")
    return Window(size, steps, (size[0] // 2, size[1] // 2))


def torch_sizes(window: Window, dims: int) -> list[tuple[int, ...]]:
    """The inverse of `window_of`."""
    return [sides[-dims:] for sides in (window.kernel, window.stride, window.padding)]


def pool_of(kind: Literal["max", "average"], window: Window) -> Pool:
    return Pool(window.kernel, window.stride, window.padding, kind)


def leading_max(pools: Sequence[Pool]) -> tuple[Pool, ...]:
    """The pools before the first average. They give the same before a ReLU or a positive scale."""
    return tuple(takewhile(lambda pool: pool.kind == "max", pools))


class Pooling(Section):
    kind: Literal["max", "average"] = "max"
    size: Sizes | None = None
    """Left out, the pool is global."""
    stride: Sizes | None = None
    """Left out, it is the size."""
    padding: Sizes = (0,)

    def over(self, size: Pair, dims: int) -> Pool:
        kernel = self.size or size[-dims:]
        pool = pool_of(self.kind, window_of(dims, kernel, self.stride or kernel, self.padding))
        if any(2 * edge > side for edge, side in zip(pool.padding, pool.kernel, strict=True)):
            raise InputError(f"a pool of {pool.kernel} may be padded by half of that at most")
        return pool


class ConvLayer(Section):
    """A convolution, and its batch norm, ReLU and pools."""

    channels: Annotated[Whole, Field(ge=1, le=MAX_LAYER_WIDTH)]
    kernel: Sizes = (3,)
    stride: Sizes = (1,)
    padding: Sizes | Literal["same"] = (0,)
    batch_norm: bool = False
    pool: Annotated[tuple[Pooling, ...], Field(max_length=MAX_POOLS)] = ()

    @field_validator("pool", mode="before")
    @classmethod
    def _in_short(cls, pools: Any) -> Any:
        """A number is a max pool of that size, and `global` an average of the whole map."""
        if isinstance(pools, list | tuple) and any(isinstance(each, int) for each in pools):
            raise ValueError("in a list, write a pool as {size: 2} or {size: [rows, columns]}")
        if isinstance(pools, int):
            return [{"size": pools}]
        return [{"kind": "average"} if each == "global" else each for each in _listed(pools) or ()]


@dataclass(frozen=True)
class Kernels:
    """A convolution from so many `channels` to `outputs`."""

    conv: Convolution
    channels: int
    outputs: int

    def __post_init__(self) -> None:
        require_range("the number of values in a window", self.shape[0], 1, MAX_LAYER_WIDTH)
        for size in prod(self.conv.size) * self.channels, self.conv.positions * self.outputs:
            require_range("the number of values in a map", size, 1, MAX_MAP_VALUES)

    @property
    def shape(self) -> tuple[int, int]:
        """Of its weights."""
        return self.conv.window.area * self.channels, self.outputs

    @property
    def gives(self) -> int:
        return prod(self.conv.pooled) * self.outputs


def kernels_of(layers: Sequence[ConvLayer], channels: int, sides: Sequence[int]) -> list[Kernels]:
    """The `layers` on a signal or an image of these `sides`."""
    dims, found = len(sides), []
    size = as_pair(sides, dims, 1)
    for index, layer in enumerate(layers):
        try:
            conv = Convolution(size, window_of(dims, layer.kernel, layer.stride, layer.padding))
            for pool in layer.pool:
                conv = Convolution(size, conv.window, (*conv.pools, pool.over(conv.pooled, dims)))
            found.append(Kernels(conv, channels, layer.channels))
        except InputError as error:
            raise InputError(f"convolution {index}: {error}") from None
        size, channels = conv.pooled, layer.channels
    return found
