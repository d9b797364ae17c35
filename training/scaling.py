"""Choosing how raw inputs and targets are scaled."""

from dataclasses import replace

import numpy as np

from ..golden import Preprocessing, Targets
from ..golden.aliases import Floats
from .maps import ChannelAxis, Layout
from .splits import Dataset

_SPARSE_SHARE = 0.2
_RARELY_SET = 0.1
_LIMIT = 16.0  # far beyond any ordinary value, once scaled
_PEAK = _LIMIT / 2
_ENOUGH_VALUES = 1 << 22


def is_byte_image(x: np.ndarray) -> bool:
    return x.ndim > 2 and x.dtype == np.uint8


def fit_preprocessing(
    x: np.ndarray, *, keep_zeros: bool = True, channel_axis: ChannelAxis | None = None
) -> Preprocessing:
    """Scaling for the raw training rows `x`. Quantization sets its `step`.

    * Byte images are divided by their largest value.
    * Non-negative data whose columns mostly have many zeros is scaled to about 0..1, column by
      column. Zeros stay zeros, which the hardware skips. `keep_zeros=False` gives that up.
    * Anything else is standardized, column by column; but columns of 0 and 1 keep their zeros.

    A few outliers do not set a column's scale. A convolution needs one scale for all the
    positions of a channel: with a `channel_axis`, each channel counts as one column. Its scale
    leaves room for the rows' peaks, however narrow they are.
    """
    layout = Layout(x.shape[1:], channel_axis) if channel_axis else None
    some = x[:: -(-x.size // _ENOUGH_VALUES)]
    rows = layout.by_channel(some) if layout else x.reshape(len(x), -1)
    if is_byte_image(x):
        offset, scale = np.zeros(rows.shape[1]), np.full(rows.shape[1], float(x.max()))
    else:
        zeros = np.count_nonzero(rows == 0, axis=0)
        binary = zeros + np.count_nonzero(rows == 1, axis=0) == len(rows)
        sparse = rows.min() >= 0 and (
            binary.all() or np.median(zeros[~binary]) >= _SPARSE_SHARE * len(rows)
        )
        fits = (_range if keep_zeros and (sparse or each) else _moments for each in binary)
        pairs = [fit(column.astype(np.float64)) for fit, column in zip(fits, rows.T, strict=True)]
        offset, scale = np.array(pairs).T
    if layout:
        heights = np.abs(layout.peaks(some) - offset).max(axis=0)
        scale = np.maximum(scale, np.quantile(heights, 0.98, axis=0, method="lower") / _PEAK)
        offset, scale = layout.spread(offset), layout.spread(scale)
    return Preprocessing(x.shape[1:], offset, np.where(scale > 0, scale, 1.0), step=1.0)


def fit_scaling(x: np.ndarray, layout: Layout | None, *, keep_zeros: bool = True) -> Preprocessing:
    """`fit_preprocessing`, for convolutions that take the rows as `layout` says, or for none."""
    if not layout:
        return fit_preprocessing(x, keep_zeros=keep_zeros)
    scaling = fit_preprocessing(x, keep_zeros=keep_zeros, channel_axis=layout.axis)
    return replace(scaling, channels_first=layout.channels_first)


def fit_targets(names: tuple[str, ...], y: Floats) -> Targets:
    """Scaling that standardizes the raw targets `y[row, target]`. Their noise is left at zero."""
    peak = np.abs(y).max(axis=0)  # squares of the values themselves could overflow
    offset, scale = (y / peak).mean(axis=0) * peak, (y / peak).std(axis=0) * peak
    return Targets(names, offset, scale, np.zeros(len(names)))


def normalized(preprocessing: Preprocessing, x: np.ndarray) -> Floats:
    """Rows to train on: float32, with outliers held to a size that cannot upset the optimiser."""
    rows = np.empty((len(x), len(preprocessing.offset)), np.float32)
    size = max((1 << 17) // rows.shape[1], 1)  # `normalize` works in float64: keep it in cache
    for start in range(0, len(x), size):
        chunk = slice(start, start + size)
        rows[chunk] = preprocessing.normalize(x[chunk]).clip(-_LIMIT, _LIMIT)
    return rows


def extents(dataset: Dataset, layout: Layout | None = None) -> Floats:
    """`[3, input]`: the training rows' least and greatest value, and deviation, without outliers.

    An image's pixels share one range, as do an embedding's values. With a `layout`, each channel
    has one: a peak may come at any position.
    """
    x = dataset.train.x
    if layout and not is_byte_image(x):
        ends = np.concatenate(layout.peaks(x))
        return layout.spread(np.array([(*_extent(channel)[:2], 0) for channel in ends.T]).T)
    if x.ndim > 2:
        return np.repeat([[float(x.min())], [float(x.max())], [0]], dataset.inputs, axis=1)
    found = np.array([_extent(column.astype(np.float64)) for column in x.T]).T
    if dataset.columns and dataset.encoder:
        text = np.array([column.kind == "text" for column in dataset.columns.sources()])
        found[0, text], found[1, text] = found[0, text].min(), found[1, text].max()
    return found


def trusted_range(extents: Floats, preprocessing: Preprocessing, *, regression: bool) -> Floats:
    """`[2, input]`: the training rows' `extents`, and a margin to each side.

    The margin is half their range for a classifier. A regression, whose intervals widen as it
    extrapolates, gets all of it.
    """
    (low, high, spread), scale = extents, preprocessing.scale
    # A few rows understate a range, and a constant has none.
    span = np.maximum(high - low, np.where(high > low, 6 * spread, scale))
    if not regression:
        return np.stack([low - span / 2, high + span / 2])
    reach = _LIMIT * scale  # training saw nothing larger
    return np.stack([low - span, high + span]).clip(
        preprocessing.offset - reach, preprocessing.offset + reach
    )


def fence(x: Floats) -> tuple[Floats, Floats]:
    """For each column, the values below and above which one is an outlier."""
    rank = min(max(len(x) // 1000, 1), (len(x) - 1) // 2)
    low, high = np.partition(x, (rank, -rank - 1), axis=0)[[rank, -rank - 1]]
    margin = np.where(low < high, 2 * (high - low), np.inf)
    return low - margin, high + margin


def _extent(column: Floats) -> tuple[float, float, float]:
    """The least and the greatest value that is no outlier, and the deviation between them."""
    low, high = fence(column)
    column = column[(low <= column) & (column <= high)]
    return column.min(), column.max(), float(column.std())


def _range(column: Floats) -> tuple[float, float]:
    low = column.min()
    above = column[column > low] - low
    if not len(above):
        return low, low
    return low, min(above.max(), 2 * np.quantile(above, 0.95, method="lower"))


def _moments(column: Floats) -> tuple[float, float]:
    low, high = (
        np.quantile(column, 0.02, method="higher"),
        np.quantile(column, 0.98, method="lower"),
    )
    if low < high:
        # Where nearly all values are the same, the few others are the signal, and no outliers.
        away = abs(column - np.median(column))
        least = _range(away)[1] / _LIMIT if np.mean(away > 0) < _RARELY_SET else 0.0
        column = column.clip(2 * low - high, 2 * high - low)
        return float(column.mean()), max(float(column.std()), float(least))
    # A constant, or a rare flag, which standardizing would make far larger than other columns.
    return float(low), float(np.abs(column - low).max() or abs(low))
