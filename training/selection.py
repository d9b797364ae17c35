"""Choosing the KL weight on held-out rows: too low is overconfident, and too high underfits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log

import numpy as np
import torch
from torch import Tensor, nn

from ..golden import FloatLayer
from ..golden.aliases import Floats, Progress
from .maps import Layout
from .modules import read_fitted
from .recipe import Recipe
from .trainer import fit
from .twin import FloatTwin, seeded_logits

_USUAL_WEIGHT = 0.1
_AMPLE_ROWS, _AMPLE_ROWS_A_WEIGHT = 100_000, 20
_SLOW_VALUES = 1_000_000
_SAMPLES = 32


@dataclass(frozen=True, eq=False)
class Fold:
    """Scaled flat rows to train on, and others to judge the result by."""

    x: Floats
    y: np.ndarray
    held_x: Floats
    held_y: np.ndarray


@dataclass(frozen=True, eq=False)
class Trained:
    network: nn.Sequential
    posterior: tuple[FloatLayer, ...]

    @property
    def twins(self) -> list[FloatTwin]:
        return list(map(FloatTwin, self.posterior))


@dataclass(frozen=True)
class Search:
    """Tries the usual weight and its `rival`, then the neighbours of the best on the `ladder`."""

    losses: Callable[[Trained, Fold], Tensor]
    ladder: tuple[float, ...]
    rival: float
    caution: float
    """By how many standard errors the best must beat the usual weight: a few rows may be lucky."""


@dataclass(frozen=True, eq=False)
class Fitter:
    """Trains a recipe's network with any KL weight, on scaled flat rows."""

    recipe: Recipe
    shape: Layout | tuple[int, ...]
    """How its convolutions take a row, or else a row's shape."""
    progress: Progress
    noise_std: Floats | None = None

    def __call__(self, x: Floats, y: np.ndarray, kl_weight: float) -> Trained:
        shape = self.shape
        x = shape.planes(x) if isinstance(shape, Layout) else x.reshape(-1, *shape)
        network = fit(
            x,
            y,
            hidden=self.recipe.hidden,
            convolutions=self.recipe.convolutions,
            deterministic=self.recipe.deterministic,
            settings=self.recipe.training.model_copy(update={"kl_weight": kl_weight}),
            noise_std=self.noise_std,
            seed=self.recipe.seed,
            progress=self.progress,
        )
        return Trained(network, read_fitted(network, x))

    def select(self, folds: Sequence[Fold], search: Search) -> tuple[float, list[Trained]]:
        """The recipe's KL weight or else the best that is found, and its network for each fold."""
        if weight := self.settled_weight(folds[0].x):
            return weight, [self(fold.x, fold.y, weight) for fold in folds]
        trials: dict[float, list[Trained]] = {}
        rows: dict[float, Tensor] = {}
        wanted = [_USUAL_WEIGHT, search.rival]
        while wanted:
            for weight in wanted:
                trials[weight] = [self(fold.x, fold.y, weight) for fold in folds]
                rows[weight] = torch.cat(list(map(search.losses, trials[weight], folds)))
            best = min(rows, key=lambda weight: float(rows[weight].mean()))
            rung = search.ladder.index(best)
            wanted = [k for k in search.ladder[max(rung - 1, 0) : rung + 2] if k not in rows]
        gain = rows[_USUAL_WEIGHT] - rows[best]
        if gain.mean() <= search.caution * gain.std(correction=0) / len(gain) ** 0.5:
            best = _USUAL_WEIGHT
        return best, trials[best]

    def settled_weight(self, x: Floats) -> float | None:
        """The KL weight, if there is none to choose: ample rows outweigh the prior under any.

        Convolutions on much data take too long to train several times.
        """
        weights = sum(i * o for i, o in pairwise([x[0].size, *self.recipe.hidden, 1]))
        ample = len(x) >= max(_AMPLE_ROWS, _AMPLE_ROWS_A_WEIGHT * weights)
        if self.recipe.convolutions and x.size > _SLOW_VALUES:
            return self.recipe.training.kl_weight or _USUAL_WEIGHT
        return self.recipe.training.kl_weight or (1.0 if ample else None)


def log_losses(network: Trained, fold: Fold) -> Tensor:
    """Each held row's loss under the mean of the samples' class probabilities."""
    mean = _held_outputs(network, fold).log_softmax(2).logsumexp(1) - log(_SAMPLES)
    return nn.functional.nll_loss(mean, torch.as_tensor(fold.held_y), reduction="none")


def squared_errors(network: Trained, fold: Fold) -> Tensor:
    """Each held row's, of the samples' mean, summed over the standardized targets."""
    return (_held_outputs(network, fold).mean(1) - torch.as_tensor(fold.held_y)).square().sum(1)


def _held_outputs(network: Trained, fold: Fold) -> Tensor:
    rows = torch.from_numpy(fold.held_x)
    return seeded_logits(network.twins, rows, samples=_SAMPLES, seed=0)
