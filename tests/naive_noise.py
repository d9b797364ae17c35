"""Generators that look reasonable and give wrong uncertainty, for the battery to reject."""

import numpy as np
from scipy.stats import binom, norm

from bayesrtl.golden import central_limit
from bayesrtl.golden.battery import Stream

NAIVE = {
    "32-bit LFSR, 1 bit a draw": ((32, 22, 2, 1), 1),
    "16-bit LFSR, 5 fresh bits": ((16, 15, 13, 4), 5),
    "31-bit trinomial, 5 fresh bits": ((31, 28), 5),
    "127-bit trinomial, 5 fresh bits": ((127, 126), 5),
}
SOUND = ((64, 53, 37, 19), 5)  # four taps, far enough apart to fall in four draws


def lfsr_stream(lags, shift):
    """One LFSR, from a random state in each pass, into the midpoint probit table."""

    def draw(first, passes, steps):
        degree = lags[0]
        bits = np.empty((degree + steps * shift + 5, passes), np.uint8)
        bits[:degree] = np.random.default_rng(first).integers(0, 2, (degree, passes))
        bits[0] |= ~bits[:degree].any(axis=0)  # the one state that would lock it
        for n in range(degree, len(bits)):
            bits[n] = np.bitwise_xor.reduce([bits[n - lag] for lag in lags])
        words = sum(bits[degree + bit :: shift][:steps] << bit for bit in range(5))
        return words.T[:, :, None]

    table = norm.ppf((np.arange(32) + 0.5) / 32)
    return Stream(draw, table / table.std(), lanes=1)


def central_limit_stream(lanes):
    def draw(first, passes, steps):
        seeds = range(first, first + passes)
        return np.stack([central_limit.CentralLimit(lanes, seed).run(steps) for seed in seeds])

    counts = np.arange(central_limit.DEGREE + 1)
    table = (counts - central_limit.MEAN) / central_limit.STD
    return Stream(draw, table, lanes, binom.pmf(counts, central_limit.DEGREE, 0.5))
