"""The sampling paper's baseline: VIBNN's generator, which counts the ones in an LFSR."""

from dataclasses import dataclass

import numpy as np

from .aliases import Ints
from .errors import require_range
from .mixer import SEED_BITS, Keys, mix

DEGREE = 255
TAPS = (0, 2, 3, 5)
"""The lower exponents of a primitive polynomial."""

MEAN = DEGREE / 2
STD = DEGREE**0.5 / 2


@dataclass(frozen=True)
class CentralLimit:
    """The count of ones among 255 bits is binomial, and so nearly Gaussian.

    A step shifts one bit in and one out, so the count moves by one at the most: each draw is
    almost the one before. Lanes are independent generators.
    """

    lanes: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        require_range("the number of lanes", self.lanes, 1, 4096)
        require_range("seed", self.seed, 0, (1 << SEED_BITS) - 1)

    @property
    def state(self) -> Ints:
        """Each lane's bits at power-up, oldest first. The oldest is 1, so that none locks."""
        words = mix(Keys.grid(self.seed, np.arange(self.lanes), 1), 0, 8)
        bits = np.unpackbits(words.astype("<u4").view(np.uint8), axis=1)[:, :DEGREE]
        bits[:, 0] = 1
        return bits

    def run(self, steps: int) -> Ints:
        """The count at power-up and after each step: `[step, lane]`."""
        bits = np.empty((DEGREE + steps - 1, self.lanes), np.uint8)
        bits[:DEGREE] = self.state.T
        for start in range(DEGREE, len(bits), DEGREE - TAPS[-1]):
            count = min(DEGREE - TAPS[-1], len(bits) - start)
            terms = [bits[start - DEGREE + tap :][:count] for tap in TAPS]
            bits[start : start + count] = np.bitwise_xor.reduce(terms)
        totals = np.pad(np.cumsum(bits, axis=0, dtype=np.int32), ((1, 0), (0, 0)))
        return totals[DEGREE:] - totals[:steps]
