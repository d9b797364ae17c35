"""A Gaussian draw with real tails, for a neuron whose noise is one draw and not a sum."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from .aliases import Ints
from .lfsr import NoiseSource
from .mixer import Keys

OCTAVE_BITS = 11
CELL_BITS = 4
UNIFORM_BITS = OCTAVE_BITS + CELL_BITS + 1
FRACTION_BITS = 5
"""A draw of `2**FRACTION_BITS` is one sigma."""

_WORD_BITS = 4
_WORDS_A_DRAW = UNIFORM_BITS // _WORD_BITS


@cache
def magnitudes() -> Ints:
    """`[octave, cell]`, with variance 1. Each octave is half as likely as the one before.

    The last is as likely as the one before it, and reaches to 4.3 sigma.
    """
    cells, octave = 1 << CELL_BITS, np.arange(OCTAVE_BITS + 1)[:, None]
    chance = 0.5 ** np.minimum(octave + 1, OCTAVE_BITS)
    beyond = 0.5**octave - chance * (np.arange(cells) + 0.5) / cells
    ideal = np.vectorize(NormalDist().inv_cdf)(1 - beyond / 2) * (1 << FRACTION_BITS)
    tables = np.rint(np.linspace(0.99, 1.01, 201)[:, None, None] * ideal).astype(np.int64)
    variance = (chance / cells * tables**2).sum(axis=(1, 2))
    return np.asarray(tables[abs(variance - 4**FRACTION_BITS).argmin()])


@cache
def draws() -> Ints:
    """The draw for each uniform word.

    From its lowest bit, the word holds the cell, the bits whose trailing zeros count the octave,
    and the sign.
    """
    word = np.arange(1 << UNIFORM_BITS - 1)
    run = word >> CELL_BITS | 1 << OCTAVE_BITS
    positive = magnitudes()[np.bitwise_count((run & -run) - 1), word % (1 << CELL_BITS)]
    return np.concatenate([positive, -positive])


@dataclass(frozen=True)
class FineNoise:
    """`lanes` uniform words a step, each made of several short words of one LFSR.

    That keeps the state small, and so the seeding quick. The words of one draw lie `spacing`
    apart, which no two taps do, so that draws are as independent as the words are.
    """

    lanes: int

    @property
    def spacing(self) -> int:
        return max(13, self.lanes + 1)

    @property
    def source(self) -> NoiseSource:
        return NoiseSource(_WORDS_A_DRAW * self.spacing, _WORD_BITS)

    def places(self, lane: int) -> range:
        """Of the source's words that make up a lane's uniform word, lowest first."""
        return range(lane, self.source.lanes, self.spacing)

    def run(self, keys: Keys, layer: int, steps: int) -> Ints:
        """Uniform words `[pass, step * lanes + lane]`."""
        words = self.source.run(self.source.states(keys, layer), steps)
        joined = sum(
            words[..., place : place + self.lanes].astype(np.uint16) << part * _WORD_BITS
            for part, place in enumerate(self.places(0))
        )
        return np.reshape(joined, (len(keys), -1))
