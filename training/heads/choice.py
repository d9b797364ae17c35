"""Whether a data set gets a head, and the words for the one that it got. This loads no torch."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from ...golden import InputError, Model
from ...golden.aliases import Ints
from ...golden.model import FAR_OUTSIDE
from ...golden.spares import require_head
from ..defaults import convolutions_of
from ..maps import Layout
from ..recipe import Recipe
from ..spelling import listed, respell
from ..splits import Dataset, Split

MAX_FEATURES, MAX_CLASSES = 4096, 1024

_IMBALANCE, RARE_ROWS = 10, 200


def wants_head(recipe: Recipe, dataset: Dataset) -> bool:
    """Raises `InputError` if a head is asked for, or the data is text, and it cannot have one."""
    method = recipe.head.method
    if method == "none" or not (method or dataset.classes):
        return False
    if not dataset.classes:
        raise InputError(f"the head {method} tells classes apart, and this task is a regression")
    counts = np.bincount(dataset.train.y)
    if not recipe.data.validation:
        counts += np.bincount(dataset.validation.y, minlength=len(counts))
    _, features = convolutions_of(recipe, dataset)
    fault = fault_of(dataset.classes, counts, (features, *recipe.hidden)[-1])
    if recipe.layers - 1 in recipe.deterministic:
        fault = "a head is a Bayesian last layer: take it out of `deterministic`"
    if not (method or dataset.encoder):
        return not fault and counts.min() <= min(RARE_ROWS, counts.max() / _IMBALANCE)
    if fault:
        raise InputError(f"{fault}, or train with --head none")
    return True


def head_rows(recipe: Recipe, dataset: Dataset) -> Split:
    """The training rows, and the validation rows too unless the recipe asks for them."""
    return dataset.train if recipe.data.validation else dataset.pooled()


def new_classes(
    model: Model, raw: ArrayLike, labels: Sequence[str], flags: Sequence[str] = ()
) -> tuple[tuple[str, ...], np.ndarray, Ints]:
    """The classes that `model` lacks, their examples as flat rows, and each one's class from 0.

    `flags` say what reading found in each example that its numbers do not show.
    """
    head, rows = require_head(model), model.preprocessing.rows(raw)
    if len(labels) != len(rows):
        raise InputError(f"there are {len(rows):,} examples and {len(labels):,} labels")
    spelled = np.array(respell([str(label) for label in labels], model.classes))
    new = ~np.isin(spelled, model.classes)
    if not new.any():
        raise InputError(f"the model already has every class: {listed(sorted(set(spelled)))}")
    names, y, counts = np.unique(spelled[new], return_inverse=True, return_counts=True)
    classes, counts = (*model.classes, *names.tolist()), np.concatenate([head.counts, counts])
    if fault := fault_of(classes, counts, len(head.covariance)):
        raise InputError(fault)
    for name in names.tolist():
        own = spelled == name
        if fault := _out_of_sight(model, rows[own], list(compress(flags, own))):
            raise InputError(
                f"in most examples of {name!r}, {fault}. A new class cannot change how inputs "
                "are read: train again, with all the classes"
            )
    return classes[len(model.classes) :], rows[new], y


def input_layout(model: Model) -> Layout:
    first = model.posterior[0]
    return Layout.of_input(first, model.preprocessing) or Layout.flat(first.takes)


def _out_of_sight(model: Model, rows: np.ndarray, flags: Sequence[str]) -> str:
    """What most of a class's `rows` hold that the core's inputs cannot, if anything."""
    if 2 * (found := Counter(filter(None, flags))).total() > len(rows):
        return found.most_common(1)[0][0]
    scaling, sources = model.preprocessing, model.columns.sources() if model.columns else []
    # Clipped, such a class would land on the edge of another, and take its rows.
    ends = np.concatenate([model.trusted, scaling.reach(model.network.layers[0].spec.x)])
    layout = input_layout(model)
    low, high = layout.spread(np.median(layout.peaks(rows), axis=1))
    for index in np.flatnonzero((low < ends.min(axis=0)) | (high > ends.max(axis=0))):
        name = sources[index].name if sources else f"value {index}"
        if model.posterior[0].conv:
            name = f"a peak of channel {layout.spread(np.arange(layout.channels))[index]}"
        return f"{name} is {FAR_OUTSIDE}, and would be clipped"
    for column in dict.fromkeys(k for k in sources if k.kind == "category"):
        if rows[:, [k is column for k in sources]].any(axis=1).mean() < 0.5:
            return f"{column.name} is missing, or has a category that training never met"
    return ""


def fault_of(classes: Sequence[str], counts: Ints, features: int) -> str:
    """Why these classes cannot have a head, if they cannot."""
    if features > MAX_FEATURES or len(classes) > MAX_CLASSES:
        return (
            f"a head takes up to {MAX_FEATURES:,} features and {MAX_CLASSES:,} classes, "
            f"not {features:,} and {len(classes):,}. Give it fewer"
        )
    if lone := [name for name, count in zip(classes, counts, strict=True) if count < 2]:
        return (
            f"only one example of {listed(lone)}: the model keeps each class's mean, which would "
            "be that example itself. Give two or more of each class"
        )
    return ""


def describe(model: Model) -> str:
    """One line on the model's head, or none."""
    if (head := model.head) is None:
        return ""
    line = (
        f"Head: {head.method}, for classes of {head.counts.min():,} to {head.counts.max():,} rows."
    )
    if head.settings["training_priors"]:
        return line
    return f"{line} It takes all classes to be equally common."
