"""A recipe's data, from whichever form it has."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import InputError
from ..golden.aliases import Progress, no_progress
from .arrays import read_npz
from .cifar import CLASSES, read_cifar10
from .idx import read_idx
from .images import choose_shape, labelled_files, names_in, other_files, read_images
from .inputs import Reader, is_series
from .mnist import read_mnist
from .recipe import Recipe
from .spelling import listed, unify
from .splits import Dataset, hold_out
from .tables.cells import as_text
from .tables.loading import labelled_dataset, table_dataset
from .vibration import make_vibration

_DIGITS_TEST_ROWS = 360


def load_dataset(
    recipe: Recipe,
    *,
    data: Path | str | None = None,
    test: Path | str | None = None,
    progress: Progress = no_progress,
) -> Dataset:
    """The recipe's data set.

    `data` is the folder where its files lie; without it MNIST is downloaded, and other files
    are looked for beside the recipe. `test` holds the test rows, in any form that `data` can have.
    """
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data} is not a folder")
    if test is not None and not Path(test).exists():
        raise InputError(f"{test} does not exist")
    source, folder = recipe.data, recipe.folder if data is None else Path(data)
    if source.table:
        dataset = table_dataset(folder / source.table, recipe, progress)
    elif source.images:
        dataset = _image_dataset(folder / source.images, recipe, progress)
    else:
        dataset = _array_dataset(recipe, folder, data, with_test=test is None)
    if source.noise_std and dataset.classes:
        raise InputError("only a regression has a noise_std, and the task is to classify")
    if isinstance(source.noise_std, tuple) and len(source.noise_std) != dataset.outputs:
        raise InputError(
            f"noise_std has {len(source.noise_std)} values, but y has {dataset.outputs} columns"
        )
    if test is None:
        return dataset
    reader = Reader(dataset.train.x.shape[1:], dataset.columns, source.encoding, progress)
    found, notes = (
        reader.examples(test, "classify" if dataset.classes else "regress"),
        [*dataset.notes],
    )
    if found.unlabelled:
        notes.append(f"Left out {found.unlabelled:,} test rows with no target.")
    if flags := list(filter(None, found.flags)):
        notes.append(f"predict would flag {len(flags):,} test rows; in the first, {flags[0]}.")
    dataset = dataset.with_test(found.x, found.y, str(test), found.origins)
    return replace(dataset, notes=tuple(notes))


def dataset_of(x: Any, y: Any, recipe: Recipe) -> Dataset:
    """For data in memory. Names, strings and missing values get what a table's columns get."""
    if is_series(x):
        if not all(isinstance(item, str) or not as_text(item) for item in x):
            raise InputError("x must have one row for each example, or be a list of texts")
        x = {"text": x}
        data = recipe.data.model_copy(update={"columns": {"text": "text"}})
        recipe = recipe.model_copy(update={"data": data})
    elif not (hasattr(x, "columns") or isinstance(x, dict) or recipe.data.columns):
        array = np.asarray(x)
        gaps = array.dtype.kind == "f" and array.ndim == 2 and np.isnan(array).any()
        if array.dtype.kind in "biuf" and not gaps:
            return _from_arrays(recipe, array, np.asarray(y))
    return labelled_dataset(x, y, recipe)


def _from_arrays(
    recipe: Recipe, x: np.ndarray, y: np.ndarray, origins: np.ndarray | None = None
) -> Dataset:
    source = recipe.data
    return Dataset.from_arrays(
        x,
        y,
        task=recipe.given_task,
        targets=source.targets,
        validation=source.validation,
        seed=recipe.seed,
        origins=origins,
    )


def _image_dataset(folder: Path, recipe: Recipe, progress: Progress) -> Dataset:
    files, labels = labelled_files(folder)
    unify(labels, keep_case=recipe.data.keep_case)  # refuses a beside A
    shape = choose_shape(files)
    shape = *(recipe.data.image_size or shape[:2]), *shape[2:]
    images = read_images(files, shape, progress)
    dataset = _from_arrays(recipe, images, np.array(labels), names_in(folder, files))
    colours = "in colour" if shape[2:] else "grey"
    notes = [f"Images are taken as {shape[1]} by {shape[0]} pixels, {colours}."]
    if others := names_in(folder, other_files(folder)).tolist():
        notes.append(f"Left out (not of an image format that is read): {listed(others)}.")
    return replace(dataset, notes=(*notes, *dataset.notes))


def _array_dataset(
    recipe: Recipe, folder: Path, data: Path | str | None, *, with_test: bool
) -> Dataset:
    source = recipe.data
    if source.npz:
        arrays = read_npz(folder / source.npz, ["x", "y"], ["x_test", "y_test"])
    elif source.idx:
        arrays = {key: read_idx(folder / path) for key, path in source.idx if path}
    elif source.name == "mnist":
        arrays = read_mnist(None if data is None else folder)
    elif source.name == "cifar10":
        arrays = _read_cifar10(data)
    elif source.name == "vibration":
        arrays = make_vibration()
    else:
        arrays = _read_digits()
    x, y, x_test, y_test = arrays["x"], arrays["y"], arrays.get("x_test"), arrays.get("y_test")
    dataset = dataset_of(x, y, recipe)
    if not with_test or (x_test is None and y_test is None):
        return dataset
    if x_test is None or y_test is None:
        raise InputError("x_test and y_test must be given together")
    return dataset.with_test(Reader(x.shape[1:], dataset.columns).rows(x_test), y_test)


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
    held = hold_out(y, _DIGITS_TEST_ROWS / len(y), seed=0)
    return {"x": x[~held], "y": y[~held], "x_test": x[held], "y_test": y[held]}
