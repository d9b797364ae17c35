"""A recipe's data: read, checked, and split into training, validation and test rows."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..golden import InputError
from ..golden.aliases import Ints
from .arrays import read_npz
from .cifar import CLASSES, read_cifar10
from .idx import read_idx
from .labels import TaskName, as_labels, as_quantities, class_names, infer_task, target_names
from .mnist import read_mnist
from .recipe import Recipe

_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ROWS = 5000
_LEAST_REGRESSION_ROWS = 10
_DIGITS_TEST_ROWS = 360


@dataclass(frozen=True, eq=False)
class Split:
    x: np.ndarray
    """Raw inputs, one a row."""
    y: np.ndarray
    """Indices into the classes, or a regression's `[row, target]` in the targets' own units."""


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    """Empty for a regression."""
    train: Split
    validation: Split
    test: Split | None = None
    targets: tuple[str, ...] = ()
    """Empty for a classifier."""

    @property
    def inputs(self) -> int:
        return prod(self.train.x.shape[1:])

    @property
    def outputs(self) -> int:
        return len(self.classes or self.targets)

    @classmethod
    def from_arrays(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        x_test: ArrayLike | None = None,
        y_test: ArrayLike | None = None,
        *,
        task: TaskName | None = None,
        targets: tuple[str, ...] = (),
        validation: float | None = None,
        seed: int = 0,
    ) -> Self:
        """Check the arrays, and hold out the share `validation` of the rows, class by class.

        `task` is inferred from `y` where that is safe. `targets` names a regression's columns.
        """
        x, y = _checked(x, y, "x", "y")
        classes: tuple[str, ...] = ()
        if (task or ("regress" if targets else infer_task(y))) == "regress":
            if len(y) < _LEAST_REGRESSION_ROWS:
                raise InputError(
                    f"a regression needs {_LEAST_REGRESSION_ROWS} rows or more, not {len(y)}"
                )
            y, groups = as_quantities(y, "y"), np.zeros(len(y), np.int64)
            targets = target_names(y, targets)
        elif targets:
            raise InputError("only a regression has targets to name, and the task is to classify")
        else:
            labels, y = np.unique(as_labels(y, "y"), return_inverse=True)
            classes, groups = class_names(labels, len(y)), y
        share = validation or min(_VALIDATION_SHARE, _MOST_VALIDATION_ROWS / len(y))
        held = _hold_out(groups, share, seed)
        train = Split(x[~held], y[~held])
        if np.array_equal(train.x.min(axis=0), train.x.max(axis=0)):
            raise InputError("all the training rows of x are the same")
        test = _test_split(x_test, y_test, train, classes)
        return cls(classes, train, Split(x[held], y[held]), test, targets)


def load_dataset(
    recipe: Recipe, *, data: Path | str | None = None, test: Path | str | None = None
) -> Dataset:
    """The recipe's data set.

    `data` is the folder where its files lie; without it MNIST is downloaded, and other files
    are looked for beside the recipe. `test` is an npz file whose `x` and `y` are the test rows.
    """
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data} is not a folder")
    source, folder = recipe.data, recipe.folder if data is None else Path(data)
    if source.npz:
        arrays = read_npz(folder / source.npz, ["x", "y"], ["x_test", "y_test"])
    elif source.idx:
        arrays = {key: read_idx(folder / path) for key, path in source.idx if path}
    elif source.name == "mnist":
        arrays = read_mnist(None if data is None else folder)
    elif source.name == "cifar10":
        arrays = _read_cifar10(data)
    else:
        arrays = _read_digits()
    if test is not None:
        arrays |= {f"{key}_test": rows for key, rows in read_npz(Path(test), ["x", "y"]).items()}
    task = recipe.task or ("regress" if source.noise_std else None)
    dataset = Dataset.from_arrays(
        **arrays, task=task, targets=source.targets, validation=source.validation, seed=recipe.seed
    )
    if source.noise_std and dataset.classes:
        raise InputError("only a regression has a noise_std, and the task is to classify")
    if isinstance(source.noise_std, tuple) and len(source.noise_std) != dataset.outputs:
        raise InputError(
            f"noise_std has {len(source.noise_std)} values, but y has {dataset.outputs} columns"
        )
    return dataset


def _read_cifar10(folder: Path | str | None) -> dict[str, np.ndarray]:
    if folder is None:
        raise InputError("CIFAR-10 is not downloaded: name its binary batches' folder with --data")
    names = np.array(CLASSES)
    return {k: names[v] if k.startswith("y") else v for k, v in read_cifar10(folder).items()}


def _read_digits() -> dict[str, np.ndarray]:
    """scikit-learn's 8x8 digits, with the same test rows for every seed."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    x, y = digits.images.astype(np.uint8), digits.target
    held = _hold_out(y, _DIGITS_TEST_ROWS / len(y), seed=0)
    return {"x": x[~held], "y": y[~held], "x_test": x[held], "y_test": y[held]}


def _checked(
    inputs: ArrayLike, labels: ArrayLike, x_name: str, y_name: str
) -> tuple[np.ndarray, np.ndarray]:
    """`x`, and `y` as `[row, column]`."""
    x, y = np.asarray(inputs), np.asarray(labels)
    if x.dtype.kind not in "biuf":
        raise InputError(f"{x_name} must hold numbers, not {x.dtype}")
    if not x.size:
        raise InputError(f"{x_name} is empty: its shape is {x.shape}")
    if x.ndim < 2:
        raise InputError(f"{x_name} must have one row for each example, not shape {x.shape}")
    if y.ndim not in (1, 2) or 0 in y.shape[1:]:
        raise InputError(f"{y_name} must have shape (rows,) or (rows, targets), not {y.shape}")
    if len(x) != len(y):
        raise InputError(f"{x_name} has {len(x):,} rows, but {y_name} has {len(y):,}")
    for name, values in ((x_name, x), (y_name, y)):
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values.reshape(len(x), -1)))[0]
            raise InputError(f"{name} holds NaN or infinity, first in row {row}, column {column}")
    return x, y.reshape(len(y), -1)


def _hold_out(index: Ints, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class. Every class keeps a row for training."""
    order = np.random.default_rng(seed).permutation(len(index))
    order = order[np.argsort(index[order], kind="stable")]
    others = order[1:][np.diff(index[order]) == 0]
    count = min(max(round(share * len(index)), 1), len(others))
    held = np.zeros(len(index), bool)
    held[others[np.arange(count) * len(others) // count]] = True
    return held


def _test_split(
    x: ArrayLike | None, y: ArrayLike | None, train: Split, classes: tuple[str, ...]
) -> Split | None:
    if x is None and y is None:
        return None
    if x is None or y is None:
        raise InputError("x_test and y_test must be given together")
    x, y = _checked(x, y, "x_test", "y_test")
    shape = train.x.shape[1:]
    if x.shape[1:] not in (shape, (prod(shape),)):
        raise InputError(f"a row of x has shape {shape}, but a row of x_test has {x.shape[1:]}")
    if not classes:
        if y.shape[1] != train.y.shape[1]:
            raise InputError(f"y has {train.y.shape[1]} targets, but y_test has {y.shape[1]}")
        return Split(x, as_quantities(y, "y_test"))
    names = [str(label) for label in as_labels(y, "y_test").tolist()]
    index = {name: number for number, name in enumerate(classes)}
    if unknown := sorted(set(names) - index.keys()):
        raise InputError(f"y_test has classes that y lacks: {', '.join(unknown[:5])}")
    return Split(x, np.array([index[name] for name in names]))
