"""What `y` holds: classes to tell apart, or quantities to predict."""

from typing import Literal

import numpy as np

from ..golden import InputError
from ..golden.aliases import Floats

TaskName = Literal["classify", "regress"]

_FEW_VALUES = 10
_CHOOSE = "Give the task: --task classify or --task regress, or `task` in a recipe"


def infer_task(y: np.ndarray) -> TaskName:
    """The task that `y[row, column]` plainly calls for. Raises `InputError` if it could be either.

    Whole numbers are the hard case: they may name classes, or be counts, ages or prices.
    """
    if y.dtype.kind not in "iuf":
        return "classify"
    if not _whole(y):
        return "regress"
    values = np.unique(y)
    if y.shape[1] > 1:
        if np.isin(values, (0, 1)).all():
            raise InputError(
                f"y has {y.shape[1]} columns of zeros and ones. Classes need one label a row, "
                "such as y.argmax(axis=1). If they are quantities, give --task regress"
            )
        return "regress"
    few = len(values) <= _FEW_VALUES
    numbered = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    if len(values) <= 2 or ((few and numbered) if y.dtype.kind == "f" else (few or numbered)):
        return "classify"
    raise InputError(
        f"y holds {len(values):,} different whole numbers, from {values[0]:g} to {values[-1]:g}, "
        f"which could be classes or a quantity. {_CHOOSE}"
    )


def as_labels(y: np.ndarray, name: str) -> np.ndarray:
    """`y[row, column]` as one class label a row."""
    if y.shape[1] != 1:
        raise InputError(f"{name} must have one label a row, not shape {y.shape}")
    y = y.ravel()
    if y.dtype.kind == "S":
        return np.char.decode(y, errors="replace")
    if y.dtype.kind == "f" and _whole(y):
        return y.astype(np.int64)
    if y.dtype.kind not in "biuU":
        raise InputError(f"to classify, {name} must hold whole numbers or names, not {y.dtype}")
    return y


def as_quantities(y: np.ndarray, name: str) -> Floats:
    if y.dtype.kind not in "biuf":
        raise InputError(f"for a regression, {name} must hold numbers, not {y.dtype}")
    return y.astype(np.float64)


def class_names(labels: np.ndarray, rows: int) -> tuple[str, ...]:
    """The names of the distinct `labels` of so many rows."""
    if len(labels) < 2:
        raise InputError(f"y has only one class, {labels[0]}: there is nothing to tell apart")
    if len(labels) > rows / 2:
        raise InputError(
            f"y has {len(labels):,} classes in {rows:,} rows, too few rows to learn from. "
            "If y is a quantity, give --task regress"
        )
    return tuple(str(label) for label in labels.tolist())


def target_names(y: Floats, names: tuple[str, ...]) -> tuple[str, ...]:
    """`names`, or else `y`, or `y0`, `y1` and so on. Every target must vary."""
    count = y.shape[1]
    names = names or (("y",) if count == 1 else tuple(f"y{index}" for index in range(count)))
    if not len(names) == len(set(names)) == count:
        raise InputError(f"y's {count} columns need as many distinct names, not {list(names)}")
    for name, column in zip(names, y.T, strict=True):
        if column.min() == column.max():
            raise InputError(f"target {name} is always {column[0]:g}: there is nothing to predict")
    return names


def _whole(y: np.ndarray) -> bool:
    return y.dtype.kind != "f" or bool((y == np.rint(y)).all())
