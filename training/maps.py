"""Raw rows as images or signals: which of their axes holds the channels."""

from dataclasses import dataclass
from math import prod
from typing import Literal, Self

import numpy as np

from ..golden import FloatLayer, InputError, Preprocessing

ChannelAxis = Literal["first", "last", "none"]

_MOST_COLOURS = 4
_IMAGE_ASPECT, _SIGNAL_ASPECT = 2, 8


@dataclass(frozen=True)
class Layout:
    """A raw row of `shape`. The core takes it by row, column and channel."""

    shape: tuple[int, ...]
    axis: ChannelAxis

    def __post_init__(self) -> None:
        if len(self.sides) not in (1, 2):
            raise InputError(
                f"a row of shape {self.shape} whose channel axis is {self.axis} is neither a "
                "signal nor an image, and convolutions take only those"
            )

    @classmethod
    def guess(cls, x: np.ndarray) -> Self:
        """Of the raw rows `x`. Raises `InputError` if their shape leaves it open."""
        shape = x.shape[1:]
        short, long = sorted((shape[0], shape[-1]))
        if len(shape) == 1:
            return cls(shape, "none")
        if len(shape) == 2:
            channels = long >= _SIGNAL_ASPECT * short
            if not channels and (x.dtype == np.uint8 or long <= _IMAGE_ASPECT * short):
                return cls(shape, "none")
        else:
            channels = short <= _MOST_COLOURS < long or len(shape) > 3
        if not channels:
            raise InputError(
                f"rows of shape {shape} do not show which axis holds their channels: "
                "set data.channel_axis to first, last or none"
            )
        return cls(shape, "first" if shape[0] == short else "last")

    @classmethod
    def taken_by(cls, shape: tuple[int, ...], channels: int, dims: int, name: str) -> Self:
        """How rows of `shape` feed the convolution `name`. If in doubt, as in torch."""
        if len(shape) == dims and channels == 1:
            return cls(shape, "none")
        if len(shape) == dims + 1 and channels in (shape[0], shape[-1]):
            return cls(shape, "first" if shape[0] == channels else "last")
        sides = ", ".join(("height", "width") if dims == 2 else ("length",))
        raise InputError(f"{name} takes rows of shape ({channels}, {sides}), not {shape}")

    @classmethod
    def of_input(cls, first: FloatLayer, preprocessing: Preprocessing) -> Self | None:
        """Of the raw rows of a network that starts with `first`, if that is a convolution."""
        if not first.conv:
            return None
        size, channels = first.conv.size, first.channels
        if preprocessing.channels_first:
            return cls((channels, *size), "first")
        return cls((*size, channels), "last")

    @classmethod
    def flat(cls, inputs: int) -> Self:
        """Of a dense layer's rows, in which each value is a channel of its own."""
        return cls((1, inputs), "last")

    @property
    def sides(self) -> tuple[int, ...]:
        """A signal's length, or an image's height and width."""
        return {"first": self.shape[1:], "last": self.shape[:-1], "none": self.shape}[self.axis]

    @property
    def channels(self) -> int:
        return prod(self.shape) // prod(self.sides)

    @property
    def channels_first(self) -> bool:
        """Whether the core's order differs from the raw one."""
        return self.axis == "first" and self.channels > 1

    def planes(self, rows: np.ndarray) -> np.ndarray:
        """Flat rows in the core's order, seen as torch's `[row, channel, *sides]`."""
        return np.moveaxis(rows.reshape(len(rows), *self.sides, -1), -1, 1)

    def by_channel(self, x: np.ndarray) -> np.ndarray:
        """Raw rows as `[position of any row, channel]`."""
        if self.channels_first:
            x = x.reshape(len(x), self.channels, -1).swapaxes(1, 2)
        return x.reshape(-1, self.channels)

    def peaks(self, x: np.ndarray) -> np.ndarray:
        """`[2, row, channel]`: each raw row's least and greatest value, wherever they lie."""
        values = self.by_channel(x).reshape(len(x), -1, self.channels)
        return np.stack([values.min(axis=1), values.max(axis=1)]).astype(np.float64)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """`[..., channel]` as one for each raw value."""
        count = prod(self.sides)
        return values.repeat(count, -1) if self.channels_first else np.tile(values, count)

    def __str__(self) -> str:
        kind = "signals" if len(self.sides) == 1 else "images"
        size = " by ".join(map(str, self.sides[::-1]))
        channels = f"{self.channels} channels" if self.channels > 1 else "one channel"
        return f"{kind} of {size} {'samples' if kind == 'signals' else 'pixels'} and {channels}"
