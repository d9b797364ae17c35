"""Scales that suit a rare class as they do a common one."""

from dataclasses import dataclass, replace

import numpy as np

from ...golden import Preprocessing
from ...golden.aliases import Floats
from ..maps import Layout
from ..scaling import fence, fit_scaling
from ..splits import Split
from .choice import RARE_ROWS

_FARTHEST = 8  # in scales


def without_outliers(rows: Split) -> Split:
    """A rare class's outliers become its median. Repeated, they would pass for ordinary."""
    if rows.x.ndim > 2:
        return rows
    x = rows.x.astype(np.result_type(rows.x, np.float32))
    lowest, highest = fence(x)  # a class of very few rows cannot tell by itself
    for label in np.flatnonzero(np.bincount(rows.y) <= RARE_ROWS):
        own = x[rows.y == label]
        low, high = fence(own)
        outliers = (own < np.minimum(low, lowest)) | (own > np.maximum(high, highest))
        x[rows.y == label] = np.where(outliers, np.median(own, axis=0), own)
    return replace(rows, x=x)


@dataclass(frozen=True, eq=False)
class ClassScaling:
    """That of class-balanced rows. But a far-off class would squash the others, and is clipped."""

    preprocessing: Preprocessing
    ends: Floats
    """`[2, input]`: the raw values at which rows are clipped."""
    reached: Floats
    """`[2, input]`: how far a clipped class lies, with a margin. It is nothing to flag."""

    @classmethod
    def fit(
        cls, balanced: np.ndarray, natural: np.ndarray, layout: Layout | None = None
    ) -> "ClassScaling":
        even, usual = fit_scaling(balanced, layout), fit_scaling(natural, layout)
        far = even.scale > 2 * usual.scale
        offset, scale = np.where(far, [usual.offset, usual.scale], [even.offset, even.scale])
        ends = offset + np.where(far, scale, np.inf) * [[-_FARTHEST], [_FARTHEST]]
        layout = layout or Layout.flat(len(scale))
        values = layout.by_channel(balanced)
        extent = layout.spread(np.stack([values.min(axis=0), values.max(axis=0)]))
        reached = offset + 1.5 * (extent - offset) * (extent != extent.clip(*ends))
        return cls(replace(even, offset=offset, scale=scale), ends, reached)

    def clip(self, rows: Split) -> Split:
        if np.isinf(self.ends).all():
            return rows
        return replace(rows, x=rows.x.clip(*self.ends.reshape(2, *rows.x.shape[1:])))
