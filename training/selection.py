"""Choosing the KL weight on validation rows: too low is overconfident, and too high underfits."""

from math import log

import torch
from torch import Tensor, nn

from ..golden.aliases import Floats, Ints, Progress
from .layers import dense_layers
from .recipe import Recipe
from .trainer import fit
from .twin import seeded_logits

_KL_WEIGHTS = (1.0, 0.3, 0.1, 0.03)
_SAMPLES = 32


def fit_recipe(
    recipe: Recipe, x: Floats, y: Ints, *, held_x: Floats, held_y: Ints, progress: Progress
) -> nn.Sequential:
    """Train with the recipe's KL weight, or with several if it names none.

    The highest weight wins whose held-out log loss is within a standard error of the best, so
    that a few lucky rows cannot talk the model into overconfidence.
    """

    def fit_with(kl_weight: float) -> nn.Sequential:
        settings = recipe.training.model_copy(update={"kl_weight": kl_weight})
        return fit(
            x, y, hidden=recipe.hidden, settings=settings, seed=recipe.seed, progress=progress
        )

    if recipe.training.kl_weight:
        return fit_with(recipe.training.kl_weight)
    networks = [fit_with(weight) for weight in _KL_WEIGHTS]
    losses = torch.stack([_log_losses(network, held_x, held_y) for network in networks])
    excess = losses - losses[losses.mean(1).argmin()]
    close = excess.mean(1) <= excess.std(1, correction=0) / len(held_y) ** 0.5
    return networks[int(close.nonzero()[0])]


@torch.no_grad()
def _log_losses(network: nn.Module, x: Floats, y: Ints) -> Tensor:
    """Each row's loss under the mean of the samples' probabilities."""
    layers = dense_layers(network)
    logits = seeded_logits(layers, torch.from_numpy(x), samples=_SAMPLES, seed=0)
    mean = logits.log_softmax(2).logsumexp(1) - log(_SAMPLES)
    return nn.functional.nll_loss(mean, torch.as_tensor(y), reduction="none")
