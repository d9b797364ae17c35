"""Scales and codes that bring a float layer into given widths with the least error."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..golden import FloatLayer, InputError, IntFormat, WeightFormat
from ..golden.aliases import Floats, Ints
from .recipe import LayerFormat

_BINS = 512
_PER_OCTAVE = 8
_OCTAVES = 20


class Histogram:
    """Values, reduced to as few as it takes to compare quantizers."""

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        values = values.astype(np.float64)
        weights = (
            np.ones_like(values) if weights is None else np.broadcast_to(weights, values.shape)
        )
        mass = np.histogram(values, _BINS, weights=weights)[0]
        moment = np.histogram(values, _BINS, weights=weights * values)[0]
        self.mass, self.values = mass[mass > 0], moment[mass > 0] / mass[mass > 0]
        self.peak = float(np.abs(values).max()) or 1.0

    def uniform_error(self, steps: Floats, fmt: IntFormat) -> Floats:
        """The squared error of rounding to `fmt`, for each of the `steps`."""
        codes = np.clip(np.rint(self.values / steps[:, None]), fmt.min, fmt.max)
        return np.asarray((codes * steps[:, None] - self.values) ** 2 @ self.mass)

    def level_error(self, units: Floats, levels: Ints) -> Floats:
        """The squared error of rounding to the nearest of `levels`, for each of the `units`."""
        rounded = levels[nearest(self.values / units[:, None], levels)] * units[:, None]
        return np.asarray((rounded - self.values) ** 2 @ self.mass)


def nearest(values: Floats, levels: Ints) -> Ints:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)


def step_candidates(peak: float) -> Floats:
    """Steps from far too coarse for values up to `peak` to far too fine."""
    return np.asarray(peak * 2.0 ** (-np.arange(_OCTAVES * _PER_OCTAVE) / _PER_OCTAVE))


def input_step(values: Histogram, fmt: IntFormat, reach: float = 0.0) -> float:
    """The step of the network's input. On a tie, the finest that still reaches the peak.

    Values up to `reach` are never clipped.
    """
    steps = np.append(values.peak / fmt.max, step_candidates(values.peak))
    steps = steps[steps <= 2 * values.peak / fmt.max]  # a grid's own step would leave bits unused
    return max(float(steps[values.uniform_error(steps, fmt).argmin()]), reach / fmt.max)


def output_shift(
    values: Histogram, fmt: IntFormat, scale: float, sum_bits: int, reach: float = 0.0
) -> int:
    """The shift that best brings sums in units of `scale` into `fmt`, unclipped up to `reach`."""
    steps = scale * 2.0 ** np.arange(sum_bits)
    least = int(np.searchsorted(steps[:-1] * fmt.max, reach))
    return max(int(values.uniform_error(steps, fmt).argmin()), least)


@dataclass(frozen=True, eq=False)
class WeightCodes:
    format: WeightFormat
    lsb: float
    """What one unit of a sampled weight is worth in the float network."""
    sigma: Floats
    """In LSBs, and ready to be rounded to the nearest level."""


def calibrate_weights(
    layer: FloatLayer, energy: Floats, fixed: LayerFormat, mu_bits: int, sigma_bits: int
) -> WeightCodes:
    """The format and LSB nearest to the posterior.

    The distance is Wasserstein's: the squared errors of mu and of sigma, added. A weight counts
    as much as `energy`, the mean square of its input.
    """
    energy = energy + 1e-3 * (energy.mean() or 1.0)  # an input never seen may still come
    mu, sigma = Histogram(layer.mu, energy[:, None]), Histogram(layer.sigma, energy[:, None])
    best: tuple[float, WeightFormat, float] | None = None
    for fmt in weight_formats(fixed, mu_bits, sigma_bits):
        lsbs = step_candidates(max(mu.peak, sigma.peak * fmt.bayesian)) / (1 << fmt.mu_shift)
        errors = mu.uniform_error(lsbs * (1 << fmt.mu_shift), fmt.mu)
        errors += sigma.level_error(lsbs, fmt.sigma_levels)
        # A wider sampled weight costs logic in every lane, so it has to earn it.
        cost = float(errors.min()) * 1.05**fmt.sampled.bits
        if best is None or cost < best[0]:
            best = cost, fmt, float(lsbs[errors.argmin()])
    assert best is not None, "the recipe's validation and the search leave a format"
    _, fmt, lsb = best
    return WeightCodes(fmt, lsb, _balance_sigma(layer.sigma / lsb, energy, fmt.sigma_levels))


def weight_formats(fixed: LayerFormat, mu_bits: int, sigma_bits: int) -> list[WeightFormat]:
    """The formats of these widths that the hardware and the recipe allow."""
    formats = []
    for ratio in range(-8, 17):
        with suppress(InputError):
            formats.append(fixed.weight(mu_bits, sigma_bits, ratio))
    return [fmt for fmt in dict.fromkeys(formats) if fmt.sampled.bits <= fixed.sampled_bits]


def _balance_sigma(sigma: Floats, energy: Floats, levels: Ints) -> Floats:
    """Scale sigma so that each neuron keeps its variance when it is rounded to `levels`.

    Sigmas crowd near the prior's, so their rounding errors would not cancel. Bisection
    finds each neuron's factor.
    """
    target, variances = energy @ sigma**2, levels.astype(np.float64) ** 2
    factor = np.ones(sigma.shape[1])
    best, least = factor, np.full_like(factor, np.inf)
    for round_ in range(1, 10):
        excess = energy @ variances[nearest(sigma * factor, levels)] - target
        best, least = np.where(abs(excess) < least, factor, best), np.minimum(abs(excess), least)
        factor = factor * 2.0 ** (-np.sign(excess) / 2**round_)
    return np.asarray(sigma * best)


def calibrate_bias(sigma: Floats, levels: Ints, most_gain: int) -> tuple[int, Ints]:
    """The gain and the codes for the biases' `sigma`, given in units of the sum."""
    gains = np.unique(np.rint(np.geomspace(1, most_gain, 128)))
    gain = int(gains[Histogram(sigma).level_error(gains, levels).argmin()])
    return gain, nearest(sigma / gain, levels)
