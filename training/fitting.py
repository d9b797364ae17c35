"""A recipe's float network: its KL weight chosen, and a regression's intervals calibrated."""

from dataclasses import dataclass, field, replace

import numpy as np
from torch import nn

from ..golden import Preprocessing, Regression, Targets
from ..golden.aliases import Floats, Progress
from .datasets import Dataset, Split
from .intervals import as_predictions, calibrate_noise, held_outputs
from .layers import dense_layers
from .recipe import Recipe
from .scaling import fit_preprocessing, fit_targets, normalized
from .selection import Fitter, Fold, log_losses, squared_errors

_ENOUGH_HELD_ROWS = 500  # their 95% quantile gives the coverage to about one point
_FOLDS = 5
_FOLDS_TO_SELECT = 2
# The noise is calibrated afterwards, so caution means the weight that usually does best.
_REGRESSION_KL_WEIGHTS = (0.1, 0.3, 0.03, 1.0)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A float network, and what `quantize` needs with it."""

    network: nn.Sequential
    dataset: Dataset
    preprocessing: Preprocessing
    targets: Targets | None = None
    quality: dict[str, dict[str, float]] = field(default_factory=dict)


def fit_classifier(recipe: Recipe, dataset: Dataset, progress: Progress) -> Fitted:
    train, held = dataset.train, dataset.validation
    scaling = fit_preprocessing(train.x)
    x = normalized(scaling, train.x).reshape(train.x.shape)
    fold = Fold(x, train.y, normalized(scaling, held.x), held.y)
    _, (network,) = Fitter(recipe, progress).select([fold], log_losses)
    return Fitted(network, dataset, scaling)


def fit_regression(recipe: Recipe, dataset: Dataset, progress: Progress) -> Fitted:
    """Few validation rows would calibrate noisily, and be missed in training.

    So unless the recipe asks for them, they are given back: cross-validation chooses the KL weight
    and calibrates the noise, and the network then trains on every row.
    """
    train, held = dataset.train, dataset.validation
    rows = Split(np.concatenate([train.x, held.x]), np.concatenate([train.y, held.y]))
    cross_validate = not recipe.data.validation and len(held.y) < _ENOUGH_HELD_ROWS
    if cross_validate:
        dataset = replace(dataset, train=rows, validation=rows)
        groups = np.random.default_rng(recipe.seed).permutation(len(rows.y)) % _FOLDS
        masks = [groups == number for number in range(_FOLDS)]
    else:
        masks = [np.arange(len(rows.y)) >= len(train.y)]
    scaling = fit_preprocessing(dataset.train.x, keep_zeros=False)
    targets = fit_targets(dataset.targets, rows.y)
    x, y = normalized(scaling, rows.x), targets.standardize(rows.y)
    examples = x.reshape(rows.x.shape)
    folds = [Fold(examples[~mask], y[~mask], x[mask], y[mask]) for mask in masks]

    if known := recipe.data.noise_std:
        targets = replace(targets, noise_std=targets.noise_std + known)
    fitter = Fitter(recipe, progress, targets.noise_std / targets.scale if known else None)
    if cross_validate and known and recipe.training.kl_weight:  # nothing is left to choose
        return Fitted(fitter(examples, y, recipe.training.kl_weight), dataset, scaling, targets)

    kl_weight, networks = fitter.select(
        folds[:_FOLDS_TO_SELECT], squared_errors, weights=_REGRESSION_KL_WEIGHTS
    )
    if not cross_validate:
        return Fitted(networks[0], dataset, scaling, targets)  # `quantize` calibrates the noise
    networks += [fitter(fold.x, fold.y, kl_weight) for fold in folds[len(networks) :]]
    outputs = np.concatenate(
        [held_outputs(dense_layers(n), f.held_x) for n, f in zip(networks, folds, strict=True)]
    )
    truth = np.concatenate([rows.y[mask] for mask in masks])
    if not known:
        targets = calibrate_noise(targets, outputs, truth)
    quality = {"cross-validation": _held_out_quality(targets, outputs, truth)}
    return Fitted(fitter(examples, y, kl_weight), dataset, scaling, targets, quality)


def _held_out_quality(targets: Targets, outputs: Floats, truth: Floats) -> dict[str, float]:
    samples, values = as_predictions(outputs, truth)
    result = Regression.from_outputs(targets, samples)
    figures: dict[str, float] = {}
    for suffix, rmse, coverage in zip(
        targets.suffixes, result.rmse(values), result.coverage(values), strict=True
    ):
        figures |= {f"float_rmse{suffix}": float(rmse), f"float_coverage{suffix}": float(coverage)}
    return figures | {"rows": len(truth)}
