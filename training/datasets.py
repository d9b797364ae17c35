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
from .idx import read_idx
from .mnist import read_mnist
from .recipe import Recipe

_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ROWS = 5000
_DIGITS_TEST_ROWS = 360


@dataclass(frozen=True, eq=False)
class Split:
    x: np.ndarray
    """Raw inputs, one a row."""
    y: Ints
    """Indices into the classes."""


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    train: Split
    validation: Split
    test: Split | None = None

    @property
    def inputs(self) -> int:
        return prod(self.train.x.shape[1:])

    @classmethod
    def from_arrays(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        x_test: ArrayLike | None = None,
        y_test: ArrayLike | None = None,
        *,
        validation: float | None = None,
        seed: int = 0,
    ) -> Self:
        """Check the arrays, and hold out the share `validation` of each class of `x` and `y`."""
        x, y = _checked(x, y, "x", "y")
        labels, index = np.unique(y, return_inverse=True)
        classes = tuple(str(label) for label in labels.tolist())
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]}: there is nothing to tell apart")
        if len(classes) > len(y) / 2:
            raise InputError(
                f"y has {len(classes):,} classes in {len(y):,} rows, too few rows to learn from. "
                "If y is a quantity: regression is not supported"
            )
        share = validation or min(_VALIDATION_SHARE, _MOST_VALIDATION_ROWS / len(y))
        held = _hold_out(index, share, seed)
        train = Split(x[~held], index[~held])
        if np.array_equal(train.x.min(axis=0), train.x.max(axis=0)):
            raise InputError("all the training rows of x are the same")
        test = _test_split(x_test, y_test, x.shape[1:], classes)
        return cls(classes, train, Split(x[held], index[held]), test)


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
    else:
        arrays = _read_digits()
    if test is not None:
        arrays |= {f"{key}_test": rows for key, rows in read_npz(Path(test), ["x", "y"]).items()}
    return Dataset.from_arrays(**arrays, validation=source.validation, seed=recipe.seed)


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
    x, y = np.asarray(inputs), np.asarray(labels)
    if x.dtype.kind not in "biuf":
        raise InputError(f"{x_name} must hold numbers, not {x.dtype}")
    if not x.size:
        raise InputError(f"{x_name} is empty: its shape is {x.shape}")
    if x.ndim < 2:
        raise InputError(f"{x_name} must have one row for each example, not shape {x.shape}")
    if y.shape[1:] not in ((), (1,)) or not y.ndim:
        raise InputError(f"{y_name} must have one label a row, not shape {y.shape}")
    if len(x) != len(y):
        raise InputError(f"{x_name} has {len(x):,} rows, but {y_name} has {len(y):,}")
    for name, values in ((x_name, x), (y_name, y)):
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values.reshape(len(x), -1)))[0]
            raise InputError(f"{name} holds NaN or infinity, first in row {row}, column {column}")
    y = y.ravel()
    if y.dtype.kind == "S":
        return x, np.char.decode(y, errors="replace")
    if y.dtype.kind == "f" and (y == np.rint(y)).all():
        return x, y.astype(np.int64)
    if y.dtype.kind not in "biuU":
        raise InputError(f"{y_name} must hold whole numbers or names: regression is not supported")
    return x, y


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
    x: ArrayLike | None, y: ArrayLike | None, shape: tuple[int, ...], classes: tuple[str, ...]
) -> Split | None:
    if x is None and y is None:
        return None
    if x is None or y is None:
        raise InputError("x_test and y_test must be given together")
    x, y = _checked(x, y, "x_test", "y_test")
    if x.shape[1:] not in (shape, (prod(shape),)):
        raise InputError(f"a row of x has shape {shape}, but a row of x_test has {x.shape[1:]}")
    names = [str(label) for label in y.tolist()]
    index = {name: number for number, name in enumerate(classes)}
    if unknown := sorted(set(names) - index.keys()):
        raise InputError(f"y_test has classes that y lacks: {', '.join(unknown[:5])}")
    return Split(x, np.array([index[name] for name in names]))
