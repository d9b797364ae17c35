"""A Bayesian head for any frozen features: tuned, fitted to every row, and calibrated."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...golden import Head, InputError, Prediction
from ...golden.aliases import Floats, Progress, no_progress
from ..evaluation import Curves, curves
from ..layers import BayesLinear
from ..quality import SAMPLES
from ..splits import checked
from .balance import balanced_rows
from .choice import fault_of
from .methods import Examples
from .settings import HeadSettings, Method
from .tuning import Fold, Validation, fold_rows
from .uncertainty import posterior_sigma

KL_WEIGHT = 0.1

_LEAST_FACTOR = 1e-3
# Whichever suits the data best takes the largest factor.
_BLENDED: tuple[Method, ...] = ("denoised-ge3", "ge3", "upsample")

Featurizer = Callable[[Tensor, int], Tensor]
"""Rows and a number of samples to features `[sample, row, feature]`."""


@dataclass(frozen=True, eq=False)
class FittedHead:
    layer: BayesLinear
    record: Head
    quality: dict[str, float]
    """On held-out rows, with every class counted the same."""
    curves: list[Curves]


def fit_head(
    x: ArrayLike,
    y: ArrayLike,
    settings: HeadSettings | None = None,
    *,
    kl_weight: float = KL_WEIGHT,
    units: Floats | float = 1.0,
    learn_features: Callable[[Tensor, Tensor], Featurizer] | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> FittedHead:
    """A head for scaled features `x[row, feature]` and class numbers `y`, from 0.

    `units` is what one of each feature's own units is in `x`, for the noise baselines. If features
    are learned from labelled rows, `learn_features` does that for each fold, so that they never saw
    its held rows, and at last for all rows.
    """
    settings = settings or HeadSettings()
    rows, labels = _examples(x, y, learned=learn_features is not None)
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("head.device is cuda, but torch finds no GPU")
    generator, device = torch.Generator().manual_seed(seed), settings.device
    scale = torch.as_tensor(units, dtype=torch.float32, device=device)

    def fold(train: Tensor | slice, held: Tensor | slice) -> Fold:
        features = learn_features(rows[train], labels[train]) if learn_features else _as_they_are
        examples = Examples(
            features(rows[train], 1)[0].to(device), labels[train].to(device), settings, scale, seed
        )
        return Fold(examples, features(rows[held], SAMPLES).to(device), labels[held].to(device))

    validation = Validation([fold(*each) for each in fold_rows(labels, generator)])
    tuning, whole = validation.fewer(), fold(slice(None), slice(0)).train
    method = settings.method or "auto"
    methods = _BLENDED if method == "auto" or method == "none" else (method,)
    candidates, parts = [], []
    for index, each in enumerate(methods):
        progress("Fitting the head", index, len(methods))
        candidates.append(tuning.tune(each, settings.strength))
        parts.append(validation.logits(candidates[-1]))
    heads, statistics = torch.stack(list(map(whole.head, candidates)), 2), whole.statistics

    # The weights' noise softens predictions, so the factors are fitted again with it.
    factors = heads.new_tensor(validation.blend(parts)[0])
    far = bool(statistics.far_apart.any())
    sigma = posterior_sigma(heads @ factors, whole.x, statistics.counts, kl_weight, far_apart=far)
    spread = (whole.x.square().mean(0) @ sigma[:-1].square() + sigma[-1].square()).sqrt()
    noise = torch.randn(SAMPLES, *parts[0].shape[1:], generator=generator).to(device) * spread
    factors = heads.new_tensor(validation.blend(parts, noise)[0])

    leading = candidates[int(factors.argmax())]
    chosen = {
        "strength": leading.strength,
        "kinship": tuning.tune("discriminant", None).kinship,
        "factor": max(float(factors.sum()), _LEAST_FACTOR),
        "kl_weight": kl_weight,
        "training_priors": float(settings.priors == "training"),
    }
    chosen |= {f"factor of {c.method}": float(f) for c, f in zip(candidates, factors, strict=True)}
    head = heads @ factors
    head[-1] += log_priors(statistics.counts, chosen)
    arrays = statistics.counts, statistics.means, statistics.covariance
    return FittedHead(
        as_layer(head, sigma),
        Head(method, chosen, *(a.numpy(force=True) for a in arrays)),
        *_quality(validation, torch.stack(parts, 3) @ factors + noise),
    )


def _examples(inputs: ArrayLike, classes: ArrayLike, *, learned: bool) -> tuple[Tensor, Tensor]:
    """The rows and their classes, checked. `learned` features have a width of their own."""
    x, y = checked(inputs, classes, "x", "y")
    numbers, counts = np.unique(y, return_counts=True)
    whole = y.shape[1] == 1 and y.dtype.kind in "iu"
    if not whole or not np.array_equal(numbers, range(max(len(numbers), 2))):
        raise InputError("y must number two or more classes from 0, and leave no number out")
    if fault := fault_of(list(map(str, numbers)), counts, 0 if learned else x[0].size):
        raise InputError(fault)
    rows = torch.from_numpy(np.ascontiguousarray(x, np.float32))
    return rows, torch.from_numpy(y[:, 0].astype(np.int64))


def log_priors(counts: Tensor, settings: dict[str, float]) -> Tensor:
    """What the biases gain if the classes are as common as in training."""
    return (counts / counts.max()).log() * settings["training_priors"]


def _as_they_are(x: Tensor, samples: int) -> Tensor:
    return x.flatten(1)[None]


def _quality(validation: Validation, sampled: Tensor) -> tuple[dict[str, float], list[Curves]]:
    y = validation.y.numpy(force=True)
    rows = balanced_rows(y, len(y) * sampled.shape[2])
    logits = sampled.transpose(0, 1).numpy(force=True)
    held, even = (Prediction.from_logits((), each) for each in (logits, logits[rows]))
    accuracy = float(np.average(held.index == y, weights=1 / np.bincount(y)[y]))
    figures = accuracy, even.calibration_error(y[rows]), len(y)
    quality = dict(zip(("float_accuracy", "float_ece", "rows"), figures, strict=True))
    return quality, curves(held, y, balanced=True)


@torch.no_grad()
def as_layer(head: Tensor, sigma: Tensor) -> BayesLinear:
    layer = BayesLinear(len(head) - 1, head.shape[1], generator=torch.Generator())
    layer.mu.copy_(head[:-1].T)
    layer.bias_mu.copy_(head[-1])
    layer.log_sigma.copy_(sigma[:-1].T.log())
    layer.bias_log_sigma.copy_(sigma[-1].log())
    return layer
