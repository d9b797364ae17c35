"""Raw input to what the networks take. Saved with the model, so that no user scales by hand."""

from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Ints
from .errors import InputError
from .formats import IntFormat

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The float network takes `(raw - offset) / scale`. The core takes that in units of `step`."""

    shape: tuple[int, ...]
    """Of one raw input. The same values in one flat row are taken too."""
    offset: Floats
    scale: Floats
    step: float

    def __post_init__(self) -> None:
        if not self.offset.shape == self.scale.shape == (prod(self.shape),):
            raise InputError(f"offset and scale must have one value for each of {self.shape}")
        usable = np.isfinite(self.offset) & np.isfinite(self.scale) & (self.scale > 0)
        if not usable.all() or not 0 < self.step < np.inf:
            raise InputError("offsets must be finite, and scales and the step positive")

    def rows(self, raw: ArrayLike) -> np.ndarray:
        """`raw` as one flat row an input, checked."""
        x = np.asarray(raw)
        if x.dtype.kind not in "biuf":
            raise InputError(f"inputs must be numbers, not {x.dtype}")
        if x.shape[1:] not in (self.shape, self.offset.shape):
            raise InputError(
                f"the model takes inputs of shape {self.shape}, one a row, "
                f"but this array has shape {x.shape}"
            )
        x = x.reshape(len(x), len(self.offset))
        if x.dtype.kind == "f" and not np.isfinite(x).all():
            row, column = np.argwhere(~np.isfinite(x))[0]
            raise InputError(f"input {row}, value {column} is {x[row, column]}")
        return x

    def normalize(self, raw: ArrayLike) -> Floats:
        return np.asarray((self.rows(raw).astype(np.float64) - self.offset) / self.scale)

    def _codes(self, raw: ArrayLike) -> Floats:
        return np.floor(self.normalize(raw) / self.step + 0.5)

    def quantize(self, raw: ArrayLike, fmt: IntFormat) -> Ints:
        """Round half up, and saturate."""
        return np.asarray(np.clip(self._codes(raw), fmt.min, fmt.max).astype(np.int32))

    def far_outside(self, raw: ArrayLike, fmt: IntFormat) -> Ints:
        """The rows with a value that saturates by more than a tenth of `fmt`'s range."""
        rows, margin, size = self.rows(raw), (fmt.max - fmt.min) / 10, _ROWS_AT_ONCE
        chunks = (self._codes(rows[start : start + size]) for start in range(0, len(rows), size))
        far = [((c < fmt.min - margin) | (c > fmt.max + margin)).any(axis=1) for c in chunks]
        return np.flatnonzero(np.concatenate(far))
