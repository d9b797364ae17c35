"""Powers and logarithms of two in integers, as the summary unit takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .aliases import Floats, Ints

LOG_BITS = 10
"""Fraction bits of a logarithm."""

POWER_BITS = 12
"""Fraction bits of a power, before its shift."""

FINE_BITS, SLOPE_BITS = 4, 3

_ONE = 1 << LOG_BITS


@dataclass(frozen=True)
class Curve:
    """A smooth `function` of a fraction of `LOG_BITS`, as the sum of two small tables.

    `coarse` goes by all but the lowest `FINE_BITS`. `fine` goes by those, and by the highest
    `SLOPE_BITS`. The sum then drops its `guard` bits. It is exact at 0.
    """

    function: Callable[[Floats], Floats]
    guard: int = 0

    @cached_property
    def _wanted(self) -> Floats:
        values = self.function(np.arange(_ONE) / _ONE) * (1 << self.guard)
        return values.reshape(1 << SLOPE_BITS, -1, 1 << FINE_BITS)

    @cached_property
    def fine(self) -> Ints:
        """`[slope, fine]`."""
        return np.asarray(np.rint((self._wanted - self._wanted[..., :1]).mean(axis=1)), np.int64)

    @cached_property
    def coarse(self) -> Ints:
        rest = (self._wanted - self.fine[:, None]).mean(axis=2) + ((1 << self.guard) - 1) / 2
        rest[0, 0] = self._wanted[0, 0, 0]
        return np.asarray(np.rint(rest), np.int64)

    @cached_property
    def table(self) -> Ints:
        return np.asarray(self.coarse[..., None] + self.fine[:, None]).ravel() >> self.guard


POWER = Curve(lambda f: 2 ** (POWER_BITS - f))
LOGARITHM = Curve(lambda f: _ONE * np.log2(1 + f), guard=1)
SURPRISE = Curve(lambda f: -_ONE * np.log2(1 - f / 2), guard=1)


def power(exponent: Ints, bits: int) -> Ints:
    """2 ** -exponent, with `bits` fraction bits."""
    whole = np.minimum(exponent >> LOG_BITS, bits + 1)
    return np.asarray(POWER.table[exponent & _ONE - 1] << bits - POWER_BITS >> whole)


def _normalized(values: Ints) -> tuple[Ints, Ints]:
    """The place of each value's leading one, and the `LOG_BITS` after it."""
    place = np.frexp(np.maximum(values, 1))[1].astype(np.int64) - 1
    return place, values << LOG_BITS >> place & _ONE - 1


def logarithm(values: Ints, bits: int) -> Ints:
    """log2 of `values` of 1 or more, which have `bits` fraction bits."""
    place, fraction = _normalized(values)
    return np.asarray((place - bits << LOG_BITS) + LOGARITHM.table[fraction])


def surprise(values: Ints, bits: int) -> Ints:
    """-log2 of `values` below 1, which have `bits` fraction bits. It is 0 just below 1."""
    place, fraction = _normalized(values)
    return np.asarray((bits - 1 - place << LOG_BITS) + SURPRISE.table[_ONE - 1 - fraction])
