"""A recipe's float network: its KL weight chosen, and a regression's intervals calibrated."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..golden import Preprocessing, Regression, Targets
from ..golden.aliases import Floats, Progress
from .defaults import layout_of
from .evaluation import Curves, curves
from .intervals import as_predictions, calibrate_noise, held_outputs
from .recipe import Recipe
from .scaling import fit_scaling, fit_targets, normalized
from .selection import Fitter, Fold, Search, Trained, log_losses, squared_errors
from .splits import Dataset, hold_out

_ENOUGH_HELD_ROWS = 500  # their 95% quantile gives the coverage to about one point
_FOLDS = 5
_FOLDS_TO_SELECT = 2
_ENOUGH_TO_SELECT, _MORE_FOLDS = 80, 2
_FOR_CLASSES = Search(log_losses, (0.01, 0.03, 0.1, 0.3, 1.0), rival=0.3, caution=0.5)
# Precise data wants a low weight and noisy data a high one, with little to go by between them.
_FOR_QUANTITIES = Search(squared_errors, (0.03, 0.1, 0.3, 1.0, 3.0), rival=1.0, caution=1.0)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A float network, and what `quantize` needs with it."""

    trained: Trained
    dataset: Dataset
    preprocessing: Preprocessing
    targets: Targets | None = None
    quality: dict[str, dict[str, float]] = field(default_factory=dict)
    curves: list[Curves] | None = None
    """Cross-validation's."""


def fit_classifier(recipe: Recipe, dataset: Dataset, progress: Progress) -> Fitted:
    """A few validation rows would choose the KL weight by luck, so folds of the others join in."""
    train, held = dataset.train, dataset.validation
    layout = layout_of(recipe, dataset)
    scaling = fit_scaling(train.x, layout)
    x, fitter = normalized(scaling, train.x), Fitter(recipe, layout or scaling.shape, progress)
    folds = [Fold(x, train.y, normalized(scaling, held.x), held.y)]
    more = 0 if fitter.settled_weight(x) else min(_ENOUGH_TO_SELECT // len(held.y), _MORE_FOLDS)
    for number in range(more):
        mask = hold_out(train.y, 1 / _FOLDS, recipe.seed + 1 + number)
        if mask.any():
            folds.append(_fold(x, train.y, mask))
    _, networks = fitter.select(folds, _FOR_CLASSES)
    return Fitted(networks[0], dataset, scaling)


def fit_regression(recipe: Recipe, dataset: Dataset, progress: Progress) -> Fitted:
    """Few validation rows would calibrate noisily, and be missed in training.

    So unless the recipe asks for them, they are given back: cross-validation chooses the KL weight
    and calibrates the noise, and the network then trains on every row.
    """
    train, held = dataset.train, dataset.validation
    truth = np.concatenate([train.y, held.y])
    cross_validate = not recipe.data.validation and len(held.y) < _ENOUGH_HELD_ROWS
    if cross_validate:
        train = dataset.pooled()
        dataset = replace(dataset, train=train, validation=train)
    layout = layout_of(recipe, dataset)
    scaling = fit_scaling(train.x, layout, keep_zeros=False)
    targets = fit_targets(dataset.targets, truth)
    x, y = normalized(scaling, train.x), targets.standardize(train.y)
    if known := recipe.data.noise_std:
        targets = replace(targets, noise_std=targets.noise_std + known)
    noise_std = targets.noise_std / targets.scale if known else None
    fitter = Fitter(recipe, layout or scaling.shape, progress, noise_std)
    if not cross_validate:
        fold = Fold(x, y, normalized(scaling, held.x), targets.standardize(held.y))
        _, (network,) = fitter.select([fold], _FOR_QUANTITIES)
        return Fitted(network, dataset, scaling, targets)  # `quantize` calibrates the noise
    if known and recipe.training.kl_weight:  # nothing is left to choose
        return Fitted(fitter(x, y, recipe.training.kl_weight), dataset, scaling, targets)

    groups = np.random.default_rng(recipe.seed).permutation(len(y)) % _FOLDS
    masks = [groups == number for number in range(_FOLDS)]
    folds = [_fold(x, y, mask) for mask in masks]
    count = _FOLDS_TO_SELECT + (len(y) * _FOLDS_TO_SELECT < _ENOUGH_TO_SELECT * _FOLDS)
    kl_weight, networks = fitter.select(folds[:count], _FOR_QUANTITIES)
    networks += [fitter(fold.x, fold.y, kl_weight) for fold in folds[len(networks) :]]
    outputs = np.concatenate(
        [held_outputs(n.twins, f.held_x) for n, f in zip(networks, folds, strict=True)]
    )
    truth = np.concatenate([truth[mask] for mask in masks])
    if not known:
        targets = calibrate_noise(targets, outputs, truth)
    figures, held_curves = _held_out_quality(targets, outputs, truth)
    quality = {"cross-validation": figures}
    return Fitted(fitter(x, y, kl_weight), dataset, scaling, targets, quality, held_curves)


def _fold(x: Floats, y: np.ndarray, held: np.ndarray) -> Fold:
    return Fold(x[~held], y[~held], x[held], y[held])


def _held_out_quality(
    targets: Targets, outputs: Floats, truth: Floats
) -> tuple[dict[str, float], list[Curves]]:
    samples, values = as_predictions(outputs, truth)
    result = Regression.from_outputs(targets, samples)
    figures: dict[str, float] = {}
    for suffix, rmse, coverage in zip(
        targets.suffixes, result.rmse(values), result.coverage(values), strict=True
    ):
        figures |= {f"float_rmse{suffix}": float(rmse), f"float_coverage{suffix}": float(coverage)}
    return figures | {"rows": len(truth)}, curves(result, values)
