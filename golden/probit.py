"""Tables that turn a uniform word into a Gaussian draw."""

from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from .aliases import Floats, Ints
from .errors import require_range


@cache
def _quantiles(in_bits: int) -> Floats:
    """Midpoint quantiles of the positive half of a Gaussian, scaled to variance 1."""
    half = 1 << (in_bits - 1)
    points = np.array([NormalDist().inv_cdf(0.5 + (i + 0.5) / (2 * half)) for i in range(half)])
    return np.asarray(points / np.sqrt(np.mean(points**2)))


@cache
def gaussian_table(in_bits: int, std: int, limit: int = 1 << 30) -> Ints:
    """Integers with mean 0 and standard deviation `std`, one for each uniform word.

    A word's top bit is the sign and the others pick a magnitude of at most `limit`. Plain
    rounding would miss the variance, so entries then move by one, those nearest to rounding the
    other way first, for as long as a move, or a pair of moves, brings the variance closer.
    """
    ideal = _quantiles(in_bits) * std
    table = np.minimum(np.rint(ideal), limit).astype(np.int64)
    while error := int(table @ table) - len(table) * std**2:
        # Row 0 moves an entry up and row 1 moves it down; the last column is no move.
        moved = table + np.array([[1], [-1]])
        change = np.pad(moved**2 - table**2, ((0, 0), (0, 1)))
        strain = np.where((moved >= 0) & (moved <= limit), np.abs(moved - ideal), np.inf)
        strain = np.pad(strain, ((0, 0), (0, 1)))
        helps = np.abs(error + change[0][:, None] + change[1]) < abs(error)
        np.fill_diagonal(helps, False)
        cost = np.where(helps, strain[0][:, None] + strain[1], np.inf)
        up, down = np.unravel_index(np.argmin(cost), cost.shape)
        if np.isinf(cost[up, down]):
            break
        table[up : up + 1] += 1
        table[down : down + 1] -= 1
    table.sort()
    signed = np.concatenate([table, -table])
    signed.flags.writeable = False
    return signed


@dataclass(frozen=True)
class Probit:
    """The inverse Gaussian CDF as a table: `in_bits` uniform bits to a signed `out_bits` draw."""

    in_bits: int = 5
    out_bits: int = 6

    def __post_init__(self) -> None:
        require_range("the probit's input width", self.in_bits, 2, 10)
        require_range("the probit's output width", self.out_bits, 3, 12)

    @cached_property
    def fraction_bits(self) -> int:
        """As many as leave the tails unclipped: a draw of `2**fraction_bits` is one sigma."""
        return self.out_bits - 1 - int(_quantiles(self.in_bits)[-1]).bit_length()

    @property
    def table(self) -> Ints:
        """The draw for each uniform word."""
        return gaussian_table(self.in_bits, 1 << self.fraction_bits, (1 << self.out_bits - 1) - 1)
