"""Leap-forward LFSRs: the uniform words that the samplers consume."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from .aliases import Ints
from .errors import require_range
from .mixer import WORD_BITS, Keys, mix

POLYNOMIALS = {61: (0, 2, 7, 8), 89: (0, 5, 6, 8), 107: (0, 2, 8, 9), 127: (0, 3, 7, 8)}
"""Each degree's lower exponents. 2**degree - 1 is prime, so being irreducible gives the full
period. Five terms, and no short multiple with fewer, make any four draws independent. Low taps
let almost the whole state be replaced in one step, at one LUT a bit; no two pairs of them are
equally far apart, or synthesis would share their XOR and spend more."""

MAX_LANES = 4096
MAX_MIXERS = 4

_TAGS_A_MIXER = 64  # more than a network has layers


def _most_lanes(degree: int) -> int:
    return degree - POLYNOMIALS[degree][-1]


@dataclass(frozen=True)
class Lfsr:
    """`bits` LFSRs side by side, seen as one register of `degree` words.

    The words obey `w[n + degree] = XOR of w[n + tap]`. A step shifts in `lanes` new words, and
    the newest `lanes` are the output, so no bit is used twice.
    """

    degree: int
    lanes: int
    bits: int

    @property
    def taps(self) -> tuple[int, ...]:
        return POLYNOMIALS[self.degree]

    def run(self, state: Ints, steps: int) -> Ints:
        """The output at loading `state[pass, word]` and after each step: `[pass, step, lane]`.

        The oldest word, which is never output, loads as all ones, so no state locks the register.
        """
        total = self.degree + (steps - 1) * self.lanes
        words = np.empty((len(state), total), np.min_scalar_type((1 << self.bits) - 1))
        words[:, : self.degree] = state
        words[:, 0] = (1 << self.bits) - 1
        known, stride = self.degree, 1
        while known < total:
            # Squaring the polynomial doubles every lag, and with it the words made at a time.
            while 2 * stride * self.degree <= known:
                stride *= 2
            count = min(stride * _most_lanes(self.degree), total - known)
            starts = (known + (tap - self.degree) * stride for tap in self.taps)
            first, second, *rest = (words[:, start : start + count] for start in starts)
            fresh = first ^ second
            for term in rest:
                fresh ^= term
            words[:, known : known + count] = fresh
            known += count
        return words[:, self.degree - self.lanes :].reshape(len(state), steps, self.lanes)


@cache
def _banks(lanes: int, bits: int) -> tuple[Lfsr, ...]:
    longest = max(POLYNOMIALS)
    full = max(lanes // _most_lanes(longest) - 1, 0)
    choices = (
        [longest] * full + list(rest)
        for count in (1, 2, 3)
        for rest in combinations_with_replacement(sorted(POLYNOMIALS, reverse=True), count)
    )
    degrees = min((c for c in choices if sum(map(_most_lanes, c)) >= lanes), key=sum)
    banks, left = [], lanes
    for degree in degrees:
        banks.append(Lfsr(degree, min(left, _most_lanes(degree)), bits))
        left -= banks[-1].lanes
    return tuple(banks)


@dataclass(frozen=True)
class NoiseSource:
    """A fresh uniform word of `bits` bits for each of `lanes` lanes, at every step.

    Each of `mixers` fills an equal part of the state, as if for a layer of its own.
    """

    lanes: int
    bits: int = 5
    mixers: int = 1

    def __post_init__(self) -> None:
        require_range("the number of lanes", self.lanes, 1, MAX_LANES)
        require_range("a uniform word's width", self.bits, 1, 16)
        require_range("the number of mixers", self.mixers, 1, MAX_MIXERS)

    @property
    def banks(self) -> tuple[Lfsr, ...]:
        """The LFSRs that serve the lanes, in order, with the least state in all."""
        return _banks(self.lanes, self.bits)

    @property
    def state_words(self) -> int:
        return sum(bank.degree for bank in self.banks)

    @property
    def seed_words(self) -> int:
        """The words that each mixer gives to the state."""
        return -(-self.state_words * self.bits // (WORD_BITS * self.mixers))

    def tags(self, layer: int) -> range:
        """What each mixer takes for the layer's number."""
        return range(layer, layer + self.mixers * _TAGS_A_MIXER, _TAGS_A_MIXER)

    def states(self, keys: Keys, layer: int) -> Ints:
        """The mixers' bits, lowest first, cut into the banks' words: `[pass, word]`."""
        mixed = np.hstack([mix(keys, tag, self.seed_words) for tag in self.tags(layer)])
        words = np.ascontiguousarray(mixed.T)  # numpy is quick only along a long axis
        word, offset = np.divmod(np.arange(self.state_words) * self.bits, WORD_BITS)
        low = words[word]
        low >>= offset.astype(np.uint32)[:, None]
        cut = np.flatnonzero(offset + self.bits > WORD_BITS)
        low[cut] |= words[word[cut] + 1] << (WORD_BITS - offset[cut]).astype(np.uint32)[:, None]
        mask = (1 << self.bits) - 1
        return np.ascontiguousarray((low.astype(np.min_scalar_type(mask)) & mask).T)

    def run(self, states: Ints, steps: int) -> Ints:
        """The first `steps` outputs from each of `states`: `[pass, step, lane]`."""
        if len(self.banks) == 1:
            return self.banks[0].run(states, steps)
        parts = np.split(states, np.cumsum([bank.degree for bank in self.banks])[:-1], axis=1)
        outputs = [bank.run(part, steps) for bank, part in zip(self.banks, parts, strict=True)]
        return np.concatenate(outputs, axis=2)
