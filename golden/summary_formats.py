"""The summary of an input's samples in integers: the one definition of a summary frame.

Each pass gives `terms`, which are added up. The totals and their count then give the `words`.
"""

from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from .aliases import Ints
from .formats import IntFormat, LayerSpec
from .logarithms import LOG_BITS, POWER_BITS, logarithm, power, surprise
from .mapping import Mapping
from .memories import MemoryLayout
from .mixer import SAMPLE_BITS
from .moments import MomentFormat

WORD_BITS = 32
UNIT_BITS = 16
"""Fraction bits of a probability or an entropy in a frame, and of a classifier's threshold."""

ABSTAIN_BIT = 16
"""Of a frame's last word. The class lies below it."""

THRESHOLD_BITS, MANTISSA_BITS = 16, 10
MARGIN_BITS, MARGIN_FRACTION_BITS = 12, 4

RECIPROCAL_BITS, DIGIT_BITS = 17, 4

_GAIN_BITS = 17  # a DSP48E1's narrow operand, without its sign
_ACCUMULATOR_BITS = 48
_SHIFT_STEP = 6  # a gain keeps 11 bits or more, and four shifts share a LUT
_MOST_FRACTION_BITS = 8


def output_format(spec: LayerSpec, mapping: Mapping) -> IntFormat:
    """The narrowest signed format that holds all that a last layer can give."""
    total = MomentFormat(spec).sum if mapping.shared else spec.sum
    return IntFormat.holding(max(total.min, spec.y.min), min(total.max, spec.y.max))


class ClassWords(NamedTuple):
    """What follows the probabilities in a classifier's frame. Entropies are in bits."""

    entropy: Ints
    mutual_information: Ints
    confidence: Ints
    samples: Ints
    decision: Ints


@dataclass(frozen=True)
class ClassFormat:
    """The mean of the samples' softmax, and what follows from it, for up to `outputs` classes."""

    outputs: int
    value: IntFormat

    @property
    def class_bits(self) -> int:
        return max((self.outputs - 1).bit_length(), 1)

    @property
    def bits(self) -> int:
        """Fraction bits of a probability. The more classes there are, the more small ones count."""
        return max(POWER_BITS + self.class_bits, UNIT_BITS)

    @property
    def entropy_bits(self) -> int:
        """Whole bits of an entropy."""
        return self.class_bits.bit_length()

    @property
    def early_shift(self) -> int:
        """Of the `LOG_BITS + entropy_bits` that a sum of entropies drops, those that each of its
        products drops first. None while the whole sum fits a DSP48E1."""
        low = LOG_BITS + self.entropy_bits
        return low if self.bits + SAMPLE_BITS + low > _ACCUMULATOR_BITS else 0

    @property
    def shifts(self) -> range:
        """What may follow the gain, so that any scale of logits fits."""
        return range(2, max(self.value.bits, 2 * _SHIFT_STEP) + 2, _SHIFT_STEP)

    @property
    def layout(self) -> MemoryLayout:
        step = IntFormat((len(self.shifts) - 1).bit_length())
        return MemoryLayout("softmax_scale", 1, {"gain": IntFormat(_GAIN_BITS), "step": step})

    def scaling(self, scale: float) -> tuple[int, int]:
        """The gain, and the place in `shifts`, that turn logits of `scale` into powers of two."""
        most, wanted = (1 << _GAIN_BITS) - 1, scale / log(2) * (1 << LOG_BITS)
        step = max(sum(wanted * 2**shift <= most for shift in self.shifts) - 1, 0)
        return round(min(wanted * 2 ** self.shifts[step], most)), step

    def terms(self, logits: Ints, scale: float) -> Ints:
        """Along the last axis: each class's probability, and then their entropy."""
        gain, step = self.scaling(scale)
        below = (logits.max(axis=-1, keepdims=True) - logits) * gain >> self.shifts[step]
        total = power(below, self.bits).sum(axis=-1, keepdims=True)
        surprises = below + logarithm(total, self.bits)
        p = power(surprises, self.bits)
        shares = p * surprises >> self.early_shift << self.early_shift
        return np.concatenate([p, shares.sum(axis=-1, keepdims=True)], axis=-1)

    def votes(self, totals: Ints) -> Ints:
        """Each class's summed probability, in the margin's units."""
        return totals[..., :-1] >> self.bits - MARGIN_FRACTION_BITS

    def words(self, totals: Ints, counts: Ints, threshold: int) -> Ints:
        """`[input, word]`. It abstains where the confidence is below `threshold`."""
        p = _mean(totals[:, :-1], counts[:, None])
        entropy = (p * surprise(p, self.bits) >> LOG_BITS).sum(axis=1)
        within = _mean(totals[:, -1] >> LOG_BITS + self.entropy_bits, counts) << self.entropy_bits
        p, entropy, information = (
            k >> self.bits - UNIT_BITS for k in (p, entropy, np.maximum(entropy - within, 0))
        )
        confidence = p.max(axis=1)
        decision = p.argmax(axis=1) + ((confidence < threshold) << ABSTAIN_BIT)
        return np.column_stack([p, *ClassWords(entropy, information, confidence, counts, decision)])

    def size(self, live: int) -> int:
        """Words in a frame."""
        return live + len(ClassWords._fields)

    @property
    def word_bits(self) -> int:
        """That hold any word of a frame, with a sign."""
        return max(UNIT_BITS + self.entropy_bits, ABSTAIN_BIT + 1) + 1


def _mean(totals: Ints, counts: Ints) -> Ints:
    """By one multiplication, and so up to one part in 8,192 too low. It stays below 1."""
    shift = (np.frexp(counts)[1].astype(np.int64) - 1) // DIGIT_BITS * DIGIT_BITS
    reciprocal = ((1 << RECIPROCAL_BITS + shift) - 1) // counts
    return np.asarray((totals >> shift) * reciprocal >> RECIPROCAL_BITS)


@dataclass(frozen=True)
class SpreadFormat:
    """Each output's mean and unbiased variance, exact and then rounded down.

    A frame has three words for each: the mean, and the variance's low and high halves. The count
    and the decision follow. The mean has `fraction_bits`, and the variance twice as many.
    """

    outputs: int
    value: IntFormat

    @property
    def fraction_bits(self) -> int:
        return min(max(WORD_BITS - self.value.bits, 0), _MOST_FRACTION_BITS)

    def terms(self, outputs: Ints, scale: float) -> Ints:
        """Along the last axis: the outputs made positive, then the halves of their squares."""
        y, bits = (outputs - self.value.min).astype(np.uint64), self.value.bits
        halves = y * y % (1 << bits), y * y >> bits
        return np.concatenate([y, *halves], axis=-1).astype(np.int64)

    def words(self, totals: Ints, counts: Ints, threshold: int) -> Ints:
        """`[input, word]`. It abstains where a variance reaches `variance_limit(threshold)`.

        One sample has a variance of 0, and abstains under any limit.
        """
        n, fraction = counts[:, None].astype(object), self.fraction_bits
        total, low, high = np.split(totals.astype(object), 3, axis=1)
        mean = (total << fraction) // n + (self.value.min << fraction)
        spread = n * (low + (high << self.value.bits)) - total**2
        variance = ((spread << 2 * fraction) // (n * np.maximum(n - 1, 1))).astype("<i8")
        limit = variance_limit(threshold)
        unsure = ((variance.astype(object) >= limit).any(axis=1) | (counts == 1)) & (limit > 0)
        each = np.dstack([mean.astype(np.int64), variance[..., None].view("<i4")])
        return np.column_stack([each.reshape(len(n), -1), counts, unsure << ABSTAIN_BIT])

    def size(self, live: int) -> int:
        """Words in a frame."""
        return 3 * live + 2

    @property
    def word_bits(self) -> int:
        return WORD_BITS

    @staticmethod
    def moments(words: Ints) -> tuple[Ints, Ints]:
        """The means and the variances `[input, output]` in frames."""
        mean, low, high = (words[:, start:-2:3] for start in range(3))
        return mean, high << WORD_BITS | low % (1 << WORD_BITS)


def variance_limit(threshold: int) -> int:
    """A regression's threshold is a mantissa, and above it the power of two that scales it."""
    return threshold % (1 << MANTISSA_BITS) << (threshold >> MANTISSA_BITS)


def variance_threshold(limit: int) -> int:
    """The threshold of the largest `variance_limit` that is not above `limit`."""
    exponent = min(max(limit.bit_length() - MANTISSA_BITS, 0), 2 * WORD_BITS - 1)
    return exponent << MANTISSA_BITS | min(limit >> exponent, (1 << MANTISSA_BITS) - 1)


def summary_format(
    spec: LayerSpec, mapping: Mapping, *, regression: bool
) -> ClassFormat | SpreadFormat:
    """For a network whose last layer has `spec` and `mapping`."""
    kind = SpreadFormat if regression else ClassFormat
    return kind(spec.outputs, output_format(spec, mapping))
