"""Choosing the KL weight on held-out rows: too low is overconfident, and too high underfits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np
import torch
from torch import Tensor, nn

from ..golden.aliases import Floats, Progress
from .layers import dense_layers
from .recipe import Recipe
from .trainer import fit
from .twin import seeded_logits

_KL_WEIGHTS = (1.0, 0.3, 0.1, 0.03)
_SAMPLES = 32


@dataclass(frozen=True, eq=False)
class Fold:
    """Scaled rows to train on, and others to judge the result by."""

    x: Floats
    y: np.ndarray
    held_x: Floats
    held_y: np.ndarray


@dataclass(frozen=True, eq=False)
class Fitter:
    """Trains a recipe's network with any KL weight."""

    recipe: Recipe
    progress: Progress
    noise_std: Floats | None = None

    def __call__(self, x: Floats, y: np.ndarray, kl_weight: float) -> nn.Sequential:
        return fit(
            x,
            y,
            hidden=self.recipe.hidden,
            settings=self.recipe.training.model_copy(update={"kl_weight": kl_weight}),
            noise_std=self.noise_std,
            seed=self.recipe.seed,
            progress=self.progress,
        )

    def select(
        self,
        folds: Sequence[Fold],
        losses: Callable[[nn.Module, Fold], Tensor],
        *,
        weights: Sequence[float] = _KL_WEIGHTS,
    ) -> tuple[float, list[nn.Sequential]]:
        """The recipe's KL weight or else the best of `weights`, and its network for each fold.

        The first weight wins whose held-out loss is within a standard error of the best, so that
        a few lucky rows cannot talk the model into overconfidence.
        """
        weights = [self.recipe.training.kl_weight] if self.recipe.training.kl_weight else weights
        trials = [[self(fold.x, fold.y, weight) for fold in folds] for weight in weights]
        best = 0
        if len(trials) > 1:
            rows = torch.stack([torch.cat(list(map(losses, trial, folds))) for trial in trials])
            excess = rows - rows[rows.mean(1).argmin()]
            close = excess.mean(1) <= excess.std(1, correction=0) / rows.shape[1] ** 0.5
            best = int(close.nonzero()[0])
        return weights[best], trials[best]


def log_losses(network: nn.Module, fold: Fold) -> Tensor:
    """Each held row's loss under the mean of the samples' class probabilities."""
    mean = _held_outputs(network, fold).log_softmax(2).logsumexp(1) - log(_SAMPLES)
    return nn.functional.nll_loss(mean, torch.as_tensor(fold.held_y), reduction="none")


def squared_errors(network: nn.Module, fold: Fold) -> Tensor:
    """Each held row's, of the samples' mean, summed over the standardized targets."""
    return (_held_outputs(network, fold).mean(1) - torch.as_tensor(fold.held_y)).square().sum(1)


def _held_outputs(network: nn.Module, fold: Fold) -> Tensor:
    rows = torch.from_numpy(fold.held_x)
    return seeded_logits(dense_layers(network), rows, samples=_SAMPLES, seed=0)
