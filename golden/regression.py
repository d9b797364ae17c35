"""Sampled outputs to values with intervals, in the targets' own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from .aliases import Floats
from .errors import InputError
from .table import Decisions, Rows, printed

COVERAGE = 0.95
REACH = NormalDist().inv_cdf((1 + COVERAGE) / 2)
"""Of an interval, to either side, in standard deviations."""

_COLUMNS = ("prediction", "std", "model_std", "lower", "upper")


def _suffixes(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"_{name}" for name in names) if len(names) > 1 else ("",)


@dataclass(frozen=True, eq=False)
class Targets:
    """What a regression predicts. Target t is `output * scale[t] + offset[t]`."""

    names: tuple[str, ...]
    offset: Floats
    scale: Floats
    noise_std: Floats
    """The data's own noise, in the targets' units, calibrated on held-out rows."""

    def __post_init__(self) -> None:
        arrays = self.offset, self.scale, self.noise_std
        if any(a.shape != (len(self.names),) or not np.isfinite(a).all() for a in arrays):
            raise InputError("each target needs one finite offset, scale and noise")
        if (self.scale <= 0).any() or (self.noise_std < 0).any():
            raise InputError("a target's scale must be positive, and its noise not negative")

    @property
    def suffixes(self) -> tuple[str, ...]:
        """What ends the name of each target's columns and figures: nothing, if it is alone."""
        return _suffixes(self.names)

    def standardize(self, values: Floats) -> Floats:
        """`values[row, target]` as the network's outputs."""
        return np.asarray((values - self.offset) / self.scale)


@dataclass(frozen=True, eq=False)
class Regression(Rows):
    """Every array is `[input, target]`, in the targets' units."""

    names: tuple[str, ...]
    prediction: Floats
    """The samples' mean."""
    model_std: Floats
    """The samples' spread: what more data could remove."""
    std: Floats
    """The model's uncertainty, the data's noise and the error of having few samples."""
    flags: tuple[str, ...] = ()
    decisions: Decisions | None = None

    @classmethod
    def from_outputs(cls, targets: Targets, outputs: Floats) -> "Regression":
        """Summarise `outputs[input, sample, target]`."""
        samples = outputs.shape[1]
        spread = outputs.std(axis=1, ddof=samples > 1)
        return cls.from_moments(targets, outputs.mean(axis=1), spread, samples)

    @classmethod
    def from_moments(
        cls, targets: Targets, mean: Floats, spread: Floats, samples: int
    ) -> "Regression":
        """From the mean and the unbiased spread `[input, target]` of so many outputs."""
        from scipy.special import stdtrit  # slow to import, and no classifier needs it

        if samples < 2:
            raise InputError("a regression needs 2 samples or more to measure its uncertainty")
        spread = spread * targets.scale
        # A spread from few samples is itself unsure. Banerjee's interval gives it Student's reach.
        widening = stdtrit(samples - 1, (1 + COVERAGE) / 2) / REACH
        std = np.sqrt((widening * spread) ** 2 * (1 + 1 / samples) + targets.noise_std**2)
        return cls(targets.names, mean * targets.scale + targets.offset, spread, std)

    def doubting(self, flags: Sequence[str], distance: Floats, scale: Floats) -> "Regression":
        """With flagged rows no surer than the targets' own `scale`, and less so with `distance`.

        That is how far an input lies out of range, in its own standard deviations.
        """
        doubt = np.outer(np.where(list(map(bool, flags)), 1 + distance, 0), scale)
        model_std, std = np.hypot(self.model_std, doubt), np.hypot(self.std, doubt)
        return replace(self._flagging(flags), model_std=model_std, std=std)

    def __len__(self) -> int:
        return len(self.prediction)

    @property
    def lower(self) -> Floats:
        return self.prediction - REACH * self.std

    @property
    def upper(self) -> Floats:
        return self.prediction + REACH * self.std

    def rmse(self, truth: Floats) -> Floats:
        """For each target."""
        error = self.prediction - truth.reshape(self.prediction.shape)
        return np.asarray(np.sqrt(np.mean(error**2, axis=0)))

    def coverage(self, truth: Floats) -> Floats:
        """For each target, the share of `truth` that lies within the 95% interval."""
        truth = truth.reshape(self.prediction.shape)
        return np.asarray(np.mean((self.lower <= truth) & (truth <= self.upper), axis=0))

    def cells(self) -> dict[str, Sequence[object]]:
        """Five columns for each target. With several targets, each name ends in `_<target>`."""
        return {
            column + suffix: printed(getattr(self, column)[:, index], 12)
            for index, suffix in enumerate(_suffixes(self.names))
            for column in _COLUMNS
        }
