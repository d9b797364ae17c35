"""Raw input to what the networks take. Saved with the model, so that no user scales by hand."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Ints
from .errors import InputError
from .formats import IntFormat


def _sides(shape: tuple[int, ...]) -> list[int]:
    """An axis of one, such as a grey image's channel, does not change the values' order."""
    return [side for side in shape if side != 1]


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The float network takes `(raw - offset) / scale`. The core takes that in units of `step`."""

    shape: tuple[int, ...]
    """Of one raw input. The same values in one flat row are taken too."""
    offset: Floats
    scale: Floats
    step: float
    trusted: Floats | None = None
    """`[2, input]`: the least and the greatest raw value that is not far from the training rows."""
    channels_first: bool = False
    """Whether a raw input starts with its channels, as torch's do. The networks take them last.

    `offset`, `scale`, `trusted` and a flat raw row are always in the raw input's own order.
    """

    def __post_init__(self) -> None:
        if not self.offset.shape == self.scale.shape == (prod(self.shape),):
            raise InputError(f"offset and scale must have one value for each of {self.shape}")
        usable = np.isfinite(self.offset) & np.isfinite(self.scale) & (self.scale > 0)
        if not usable.all() or not 0 < self.step < np.inf:
            raise InputError("offsets must be finite, and scales and the step positive")
        if self.trusted is not None and self.trusted.shape != (2, len(self.offset)):
            raise InputError("the trusted range must have two ends for each input")

    def rows(self, raw: ArrayLike, first: int = 0) -> np.ndarray:
        """`raw` as one flat row an input, checked. Messages count its rows from `first`."""
        x = np.asarray(raw)
        if x.dtype.kind not in "biuf":
            raise InputError(f"inputs must be numbers, not {x.dtype}")
        if x.ndim < 2 or _sides(x.shape[1:]) not in map(_sides, (self.shape, self.offset.shape)):
            raise InputError(
                f"the model takes inputs of shape {self.shape}, one a row, "
                f"but this array has shape {x.shape}"
            )
        x = x.reshape(len(x), len(self.offset))
        if x.dtype.kind == "f" and not np.isfinite(x).all():
            row, column = np.argwhere(~np.isfinite(x))[0]
            raise InputError(f"input {first + row}, value {column} is {x[row, column]}")
        return x

    def normalize(self, raw: ArrayLike) -> Floats:
        """Flat rows, as the float network takes them."""
        return self.arranged((self.rows(raw).astype(np.float64) - self.offset) / self.scale)

    def arranged(self, rows: np.ndarray) -> np.ndarray:
        """Flat rows in the raw order, put in the networks'."""
        if not self.channels_first:
            return rows
        planes = rows.reshape(len(rows), self.shape[0], prod(self.shape[1:]))
        return planes.swapaxes(1, 2).reshape(rows.shape)

    def quantize(self, raw: ArrayLike, fmt: IntFormat) -> Ints:
        """Round half up, and saturate."""
        with np.errstate(over="ignore"):
            codes = np.floor(self.normalize(raw) / self.step + 0.5)
        return np.asarray(np.clip(codes, fmt.min, fmt.max).astype(np.int32))

    def reach(self, fmt: IntFormat, beyond: float = 0.0) -> Floats:
        """`[2, input]`: the raw values at the ends of `fmt`, or so many steps `beyond` them."""
        ends = np.array([[fmt.min - beyond], [fmt.max + beyond]])
        return np.asarray(self.offset + self.scale * self.step * ends)

    def saturated(self, raw: ArrayLike, fmt: IntFormat) -> Floats:
        """Flat raw rows, held to the range that `fmt` has."""
        return np.asarray(self.rows(raw).clip(*self.reach(fmt)))

    def trusting(self, raw: ArrayLike) -> "Preprocessing":
        """With a trusted range that takes in these rows too, such as those of a new class."""
        if self.trusted is None:
            return self
        rows = np.concatenate([self.trusted, self.rows(raw)])
        return replace(self, trusted=np.stack([rows.min(axis=0), rows.max(axis=0)]))
