"""Shared sampling: a dense layer's mean and variance once an input, and one draw a neuron."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np

from . import fine_probit
from .aliases import Ints
from .errors import InputError
from .formats import IntFormat, LayerSpec

STD_FRACTION_BITS = 2
DROPPED_BITS = STD_FRACTION_BITS + fine_probit.FRACTION_BITS

_MAX_VARIANCE_BITS = 52  # exact in float64
_TOLERANCE = 0.03


def root(variance: Ints) -> Ints:
    """The square root in `STD_FRACTION_BITS` fraction bits, rounded to the nearest."""
    scaled = variance << 2 * (STD_FRACTION_BITS + 1)
    floor = np.sqrt(scaled).astype(np.int64)
    floor += ((floor + 1) ** 2 <= scaled).astype(np.int64) - (floor**2 > scaled)
    return np.asarray((floor + 1) >> 1)


@dataclass(frozen=True)
class MomentFormat:
    """The numbers of a layer that is sampled from its moments.

    A variance is the exact sum of `squares[sigma] * x**2`, with the bias's as that of one more
    input. It and its root count in the smallest sigma, which is `2**unit_bits` LSBs.
    """

    spec: LayerSpec

    def require_possible(self) -> None:
        if self.spec.conv:
            raise InputError("a convolution's moments cannot be shared: its positions covary")
        if not self.spec.weight.bayesian:
            raise InputError("a deterministic layer has no moments to share")
        if (bits := self.most_variance.bit_length()) > _MAX_VARIANCE_BITS:
            raise InputError(
                f"shared sampling holds a variance of {_MAX_VARIANCE_BITS} bits, "
                f"and these formats need {bits}"
            )

    @cached_property
    def equivalent(self) -> bool:
        """Whether sampling each weight gives this variance too.

        A very small probit does not. Nor do so few and narrow inputs that the root's rounding
        shows even when all are at their largest.
        """
        weight = self.spec.weight
        std = isqrt(self.most_x_square * (self.spec.inputs + 1) << 2 * STD_FRACTION_BITS)
        if std * _TOLERANCE < 1:
            return False
        wanted = weight.sigma_levels.astype(np.float64) ** 2
        return bool((abs(weight.noise_table.var(axis=1) - wanted) <= _TOLERANCE * wanted).all())

    @cached_property
    def unit_bits(self) -> int:
        return int(np.gcd.reduce(self.spec.weight.sigma_levels)).bit_length() - 1

    @cached_property
    def squares(self) -> Ints:
        """Each sigma code's variance."""
        return (self.spec.weight.sigma_levels >> self.unit_bits) ** 2

    @cached_property
    def most_x_square(self) -> int:
        return max(self.spec.x.max, -self.spec.x.min) ** 2

    @cached_property
    def most_variance(self) -> int:
        return int(self.squares.max()) * self.most_x_square * (self.spec.inputs + 1)

    @cached_property
    def variance(self) -> IntFormat:
        return IntFormat(self.most_variance.bit_length())

    @cached_property
    def std(self) -> IntFormat:
        return IntFormat((isqrt(self.most_variance << 2 * STD_FRACTION_BITS) + 1).bit_length())

    @cached_property
    def eps(self) -> IntFormat:
        reach = int(fine_probit.magnitudes().max())
        return IntFormat.holding(-reach, reach)

    @cached_property
    def sum(self) -> IntFormat:
        """Holds a drawn pre-activation. A draw reaches further than a weight's noise does."""
        noise_bits = self.std.bits + self.eps.bits + self.unit_bits - DROPPED_BITS
        return IntFormat(max(self.spec.sum.bits, noise_bits) + 1, signed=True)

    def std_of(self, x: Ints, sigma: Ints, bias_sigma: Ints, bias_gain: int) -> Ints:
        """`[input, output]`, in `std`."""
        squares = self.squares.astype(np.float64)
        variance = x.astype(np.float64) ** 2 @ squares[sigma] + bias_gain**2 * squares[bias_sigma]
        return root(variance.astype(np.int64))

    def noise(self, std: Ints, uniform: Ints) -> Ints:
        """std * eps, rounded to the sum's units."""
        product = std * fine_probit.draws()[uniform] << self.unit_bits
        return np.asarray((product + (1 << DROPPED_BITS - 1)) >> DROPPED_BITS)
