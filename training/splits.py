"""A data set: checked, and split into training, validation and test rows."""

from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..golden import Columns, Encoder, InputError
from ..golden.aliases import Ints
from .labels import TaskName, as_labels, as_quantities, classes_of, infer_task, target_names
from .spelling import respell

_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ROWS = 5000
_LEAST_REGRESSION_ROWS = 10


@dataclass(frozen=True, eq=False)
class Split:
    x: np.ndarray
    """Raw inputs, one a row."""
    y: np.ndarray
    """Indices into the classes, or a regression's `[row, target]` in the targets' own units."""
    origins: np.ndarray | None = None
    """Where the user finds each row: its number in their table, or words."""

    def take(self, rows: np.ndarray) -> "Split":
        origins = None if self.origins is None else self.origins[rows]
        return Split(self.x[rows], self.y[rows], origins)


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    """Empty for a regression."""
    train: Split
    validation: Split
    test: Split | None = None
    targets: tuple[str, ...] = ()
    """Empty for a classifier."""
    columns: Columns | None = None
    """How a table became the raw inputs."""
    notes: tuple[str, ...] = ()
    """What was decided about the data, for the user to check."""

    @property
    def inputs(self) -> int:
        return prod(self.train.x.shape[1:])

    @property
    def outputs(self) -> int:
        return len(self.classes or self.targets)

    @property
    def encoder(self) -> Encoder | None:
        return self.columns.encoder if self.columns else None

    def pooled(self) -> Split:
        """The training rows, and then the validation rows."""
        train, held = self.train, self.validation
        known = [each.origins for each in (train, held) if each.origins is not None]
        origins = np.concatenate(known) if len(known) == 2 else None
        return Split(np.concatenate([train.x, held.x]), np.concatenate([train.y, held.y]), origins)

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
        origins: np.ndarray | None = None,
    ) -> "Dataset":
        """Check the arrays, and hold out the share `validation` of the rows, class by class.

        `task` is inferred from `y` where that is safe. `targets` names a regression's columns.
        `origins` are a `Split`'s, and default to the rows' numbers.
        """
        x, y = checked(x, y, "x", "y")
        found = Outcomes.of(y, task=task, targets=targets, validation=validation, seed=seed)
        dataset = found.dataset(x, origins)
        if x_test is None and y_test is None:
            return dataset
        if x_test is None or y_test is None:
            raise InputError("x_test and y_test must be given together")
        return dataset.with_test(x_test, y_test)

    def with_test(
        self,
        inputs: ArrayLike,
        outcomes: ArrayLike,
        name: str = "y_test",
        origins: np.ndarray | None = None,
    ) -> Self:
        """With these raw rows, and their labels or targets, as the test rows."""
        x, y = checked(inputs, outcomes, "x_test", name)
        shape, origins = self.train.x.shape[1:], np.arange(len(x)) if origins is None else origins
        if x.shape[1:] not in (shape, (prod(shape),)):
            raise InputError(f"a row of x has shape {shape}, but a row of x_test has {x.shape[1:]}")
        if self.targets:
            if y.shape[1] != self.outputs:
                raise InputError(f"y has {self.outputs} targets, but {name} has {y.shape[1]}")
            return replace(self, test=Split(x, as_quantities(y, name), origins))
        names = respell(as_labels(y, name), self.classes)
        index = {label: number for number, label in enumerate(self.classes)}
        if unknown := sorted(set(names) - index.keys()):
            raise InputError(f"{name} has classes that training lacks: {', '.join(unknown[:5])}")
        return replace(self, test=Split(x, np.array([index[label] for label in names]), origins))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What there is to predict, and which rows are held out."""

    y: np.ndarray
    held: np.ndarray
    classes: tuple[str, ...]
    targets: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        *,
        task: TaskName | None,
        targets: tuple[str, ...],
        validation: float | None,
        seed: int,
        name: str = "y",
        keep_case: bool = True,
    ) -> Self:
        """From `y[row, column]`, which messages call `name`."""
        share = validation or min(_VALIDATION_SHARE, _MOST_VALIDATION_ROWS / len(y))
        if (task or ("regress" if targets else infer_task(y))) == "regress":
            if len(y) < _LEAST_REGRESSION_ROWS:
                raise InputError(
                    f"a regression needs {_LEAST_REGRESSION_ROWS} rows or more, not {len(y)}"
                )
            y, held = as_quantities(y, name), hold_out(np.zeros(len(y), np.int64), share, seed)
            return cls(y, held, (), target_names(y, targets), ())
        if targets:
            raise InputError("only a regression has targets to name, and the task is to classify")
        classes, index, notes = classes_of(as_labels(y, name), name, keep_case=keep_case)
        return cls(index, hold_out(index, share, seed), classes, (), notes)

    def dataset(self, x: np.ndarray, origins: np.ndarray | None) -> Dataset:
        rows = Split(x, self.y, np.arange(len(x)) if origins is None else origins)
        train, validation = rows.take(~self.held), rows.take(self.held)
        if np.array_equal(train.x.min(axis=0), train.x.max(axis=0)):
            raise InputError("all the training rows of x are the same")
        return Dataset(self.classes, train, validation, None, self.targets, notes=self.notes)


def checked(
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


def hold_out(index: Ints, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class. Every class keeps a row for training."""
    order = np.random.default_rng(seed).permutation(len(index))
    order = order[np.argsort(index[order], kind="stable")]
    others = order[1:][np.diff(index[order]) == 0]
    count = min(max(round(share * len(index)), 1), len(others))
    held = np.zeros(len(index), bool)
    held[others[np.arange(count) * len(others) // count]] = True
    return held
