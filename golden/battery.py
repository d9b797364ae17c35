"""Statistical tests of Gaussian noise. A bit-exact match cannot say whether the noise is right.

Each statistic is held against what independent draws from the same table would give.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from .aliases import Floats, Ints

SUM_LENGTHS = (16, 200, 784)

_FALSE_ALARM = 1e-4  # the chance that one finding rejects independent draws
_TIME_LAGS = 64
_LANE_LAGS = 4
_MOST_LANES_COMPARED = 512
_DRAWS_AT_ONCE = 1 << 22
_MOMENTS = ("mean", "variance - 1", "skew", "excess kurtosis - the table's")
_PROMISED = (0, 0.01, 0.03, 0.05)


@dataclass(frozen=True)
class Finding:
    """`value` is the worst deviation from independent draws, and `limit` the most allowed."""

    name: str
    value: float
    limit: float

    @property
    def passed(self) -> bool:
        return abs(self.value) <= self.limit


@dataclass(frozen=True, eq=False)
class Stream:
    """A source of noise, as the battery sees it."""

    draw: Callable[[int, int, int], Ints]
    """`draw(first, passes, steps)` gives indices into `table` as `[pass, step, lane]`."""
    table: Floats
    """The values, with mean 0 and variance 1."""
    lanes: int
    chances: Floats | None = None
    """Of each value. None if they are equal."""

    def values(self, first: int, passes: int, steps: int) -> Floats:
        return self._table.take(self.draw(first, passes, steps), mode="clip")

    @cached_property
    def _table(self) -> Floats:
        return self.table.astype(np.float32)

    @cached_property
    def kurtosis(self) -> float:
        return float(np.average(self.table**4, weights=self.chances)) - 3


def _bound(comparisons: int) -> float:
    """In standard errors, corrected for the number of comparisons."""
    return NormalDist().inv_cdf(1 - _FALSE_ALARM / (2 * comparisons))


def _worst(name: str, deviations: Floats, error: float) -> Finding:
    worst = deviations.flat[np.abs(deviations).argmax()]
    return Finding(name, float(worst), error * _bound(deviations.size))


def _moments(name: str, sums: Floats, kurtosis: float) -> Iterator[Finding]:
    """Of standardised `sums[count, lane]`: with the lanes pooled, and then the worst lane's."""
    x = sums.astype(np.float64)
    square = x * x
    # Hermite polynomials, whose means are the deviations and whose variances are k!.
    terms = x, square - 1, (square - 3) * x, (square - 6) * square + 3 - kurtosis
    for order, (term, factorial) in enumerate(zip(terms, (1, 2, 6, 24), strict=True)):
        lanes, title = term.mean(axis=0), f"{name}: {_MOMENTS[order]}"
        error = np.sqrt(factorial / len(x))
        pooled = _worst(title, lanes.mean(keepdims=True), error / np.sqrt(len(lanes)))
        yield Finding(title, pooled.value, max(pooled.limit, _PROMISED[order]))
        if len(lanes) > 1:
            # Estimates of even moments lean right. Twice Cornish and Fisher's first term for
            # that covers the second too.
            finding = _worst(f"{title}, worst lane", lanes, error)
            lean = (0, 8 / 2**1.5, 0, 1728 / 24**1.5)[order] / np.sqrt(len(x))
            yield Finding(
                finding.name, finding.value, finding.limit * (1 + lean * _bound(len(lanes)) / 3)
            )


def _sums(stream: Stream, length: int, count: int, direction: str) -> Iterator[Finding]:
    """Plain and weighted sums of `length` draws, `count` of each."""
    weights = np.stack([np.ones(length), np.random.default_rng(length).exponential(size=length)])
    weights = (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)
    longest, lanes, sums, first = max(SUM_LENGTHS), stream.lanes, [], 0
    steps = 1 if direction == "across restarts" else longest // length * length
    passes = max(_DRAWS_AT_ONCE // (longest * lanes), 1) * (length if steps == 1 else 1)
    while count > 0:
        eps = stream.values(first, passes, steps)
        if direction == "across lanes":
            sums.append((weights @ eps.reshape(-1, length).T)[:, :, None])
        else:
            sums.append((weights @ eps.reshape(-1, length, lanes)).swapaxes(0, 1))
        first, count = first + passes, count - sums[-1][0].size
    for kind, w, each in zip(("", "weighted "), weights, np.concatenate(sums, axis=1), strict=True):
        name = f"{kind}sums of {length} {direction}"
        yield from _moments(name, each, stream.kurtosis * float(np.sum(w**4)))


def _in_time(eps: Floats) -> Iterator[Finding]:
    for what, x in (("draws", eps), ("squares", (eps**2 - 1) / np.std(eps**2))):
        span = x.shape[1] - _TIME_LAGS
        products = [
            np.einsum("psl,psl->l", x[:, :span], x[:, lag:][:, :span])
            for lag in range(1, _TIME_LAGS + 1)
        ]
        lanes, error = np.array(products) / (len(x) * span), (len(x) * span) ** -0.5
        yield _worst(
            f"correlation of {what} in time", lanes.mean(axis=1), error / x.shape[2] ** 0.5
        )
        yield _worst(f"correlation of {what} in time, worst lane", lanes, error)


def _between(name: str, a: Floats, b: Floats) -> Finding:
    """Every lane of `a` against every lane of `b`, at the same step and a few steps apart."""
    span, same = a.shape[1] - _LANE_LAGS, a is b
    a, b = a[..., :_MOST_LANES_COMPARED], b[..., :_MOST_LANES_COMPARED]
    matrices = []
    for lag in range(0 if same else -_LANE_LAGS, _LANE_LAGS + 1):
        left, right = a[:, max(-lag, 0) :][:, :span], b[:, max(lag, 0) :][:, :span]
        matrix = np.tensordot(left, right, ((0, 1), (0, 1))) / (len(a) * span)
        matrices.append(matrix[~np.eye(len(matrix), dtype=bool)] if same else matrix.ravel())
    return _worst(f"correlation between {name}", np.concatenate(matrices), (len(a) * span) ** -0.5)


def run_battery(
    stream: Stream, *, sums: int = 2_000_000, others: dict[str, Stream] | None = None
) -> list[Finding]:
    """Every test, with `sums` sums for each statistic. `others` must be independent of `stream`.

    Pooled sums must have variance within 1% of 1, skew under 0.03 and excess kurtosis within
    0.05 of the table's; with few sums, sampling error widens those limits. All else is allowed
    its sampling error alone.
    """
    passes, steps = max(sums // 2000, 8), 200 + _TIME_LAGS
    eps = stream.values(0, passes, steps)
    findings = [*_moments("draws", eps.reshape(-1, 1)[: 4 * sums], stream.kurtosis), *_in_time(eps)]
    findings.append(_between("successive passes", eps[:-1], eps[1:]))
    if stream.lanes > 1:
        findings.append(_between("lanes", eps, eps))
    for name, other in (others or {}).items():
        findings.append(_between(name, eps, other.values(0, passes, steps)))
    for direction in ("along a lane", "across lanes") if stream.lanes > 1 else ("along a lane",):
        for length in SUM_LENGTHS:
            findings += _sums(stream, length, sums, direction)
    return [*findings, *_sums(stream, SUM_LENGTHS[0], sums, "across restarts")]
