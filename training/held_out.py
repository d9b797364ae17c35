"""Labelled rows that a model was not trained on, and the abstain threshold that they give."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..golden import InputError, Model, Summary, Threshold, load_model, save_threshold
from ..golden.aliases import Progress, no_progress
from ..golden.records import EVALUATION, read_record, weights_digest
from ..golden.threshold import ASSURANCE, check_wanted, choose_threshold
from .datasets import load_dataset
from .inputs import Examples, Reader
from .recipe_files import load_recipe, shipped_recipes
from .spelling import listed
from .splits import Dataset

_SAMPLED_ROWS, _ROWS_AT_ONCE = 256, 1024
_MOST_HELD_ROWS = 20_000
_TRAINING_SHARE = 0.9  # of the sampled rows. New rows of few columns repeat some by chance.


def _hashes(model: Model, raw: np.ndarray) -> np.ndarray:
    """Of the rows as the core takes them, which hides an encoder's last digits."""
    parts = (model.quantize(raw[k : k + _ROWS_AT_ONCE]) for k in range(0, len(raw), _ROWS_AT_ONCE))
    return np.array([zlib.crc32(row.astype("<i4").tobytes()) for x in parts for row in x])


def with_rows(model: Model, dataset: Dataset) -> Model:
    """With hashes in its evaluation by which to know its training data, and what was held out."""
    if not model.evaluation:
        return model
    x = dataset.train.x
    sampled = x[np.random.default_rng(0).permutation(len(x))[:_SAMPLED_ROWS]]
    held = dataset.validation.x[: _MOST_HELD_ROWS * ("validation" in model.quality)]
    rows = {"trained": _hashes(model, sampled).tolist(), "held": _hashes(model, held).tolist()}
    return replace(model, evaluation=model.evaluation | {"rows": rows})


def _examples(
    model: Model, source: Any, data: Path | str | None, reader: Reader
) -> tuple[Examples, bool]:
    """All the labelled rows of `source` but a recipe's test rows, and whether it is a recipe."""
    named = isinstance(source, str | Path)
    if named and (str(source) in shipped_recipes() or Path(source).suffix in (".yaml", ".yml")):
        recipe = load_recipe(source)
        if file := recipe.data.table or recipe.data.images:
            # The model's own columns, since the recipe's would be fitted afresh.
            reader = replace(reader, encoding=reader.encoding or recipe.data.encoding)
            return _examples(model, Path(data or recipe.folder) / file, None, reader)[0], True
        dataset = load_dataset(recipe, data=data, progress=reader.progress)
        rows = dataset.pooled()
        y = np.array(dataset.classes)[rows.y, None] if dataset.classes else rows.y
        return Examples(rows.x, y), True
    if data is not None:
        raise InputError("--data is where a recipe's data set lies, and this source is no recipe")
    if named and not Path(source).exists():
        raise InputError(f"{source} is neither a file nor a recipe")
    return reader.examples(source, "regress" if model.targets else "classify"), False


def _not_trained_on(folder: Path | str, model: Model, raw: np.ndarray, recipe: bool) -> np.ndarray:
    """The numbers of the rows to use: of the training data, only those that were held out."""
    record = read_record(folder, EVALUATION) or {}
    known, hashes = record.get("rows"), _hashes(model, raw)
    if not known or np.isin(known["trained"], hashes).mean() < _TRAINING_SHARE:
        if recipe:
            raise InputError(
                f"{folder} has no record of being trained on this recipe's data, so its validation "
                "rows are not known: give a file of labelled rows that it was not trained on"
            )
        return np.arange(len(raw))
    left = Counter(known["held"] if record["weights"] == weights_digest(model) else ())
    rows = []
    for row, each in enumerate(hashes.tolist()):
        if left[each]:
            left[each] -= 1
            rows.append(row)
    if not rows:
        raise InputError(
            "the model was trained on these rows, and none was held out from it: give a file of "
            "other labelled rows, or train with `validation` in the recipe's data"
        )
    return np.array(rows)


def pick_threshold(
    folder: Path | str,
    source: Any,
    error: float | Sequence[float],
    *,
    samples: int = 10,
    summary: Summary | None = None,
    assurance: float = ASSURANCE,
    data: Path | str | None = None,
    encoder: Path | str | None = None,
    encoding: str | None = None,
    progress: Progress = no_progress,
) -> Threshold:
    """`golden.threshold.choose_threshold` for the model in `folder`, which remembers the result.

    `source` is labelled rows as for `read_examples`, or the model's recipe, with `data` as for
    `load_dataset`. Of the data that the model was trained on, the validation rows are used.
    """
    model = load_model(folder)
    check_wanted(model, error, assurance)
    (summary or Summary()).rule(model, samples)
    found, recipe = _examples(model, source, data, Reader.of(model, encoder, encoding, progress))
    raw, truth = found.taken_by(model)
    if not model.targets:
        index = {name: number for number, name in enumerate(model.classes)}
        if unknown := sorted(set(truth) - index.keys()):
            raise InputError(f"the rows have classes that the model lacks: {listed(unknown)}")
        truth = np.array([index[name] for name in truth])
    elif truth.shape[1] != model.network.live:
        raise InputError(f"the model has {model.network.live} targets, not {truth.shape[1]}")
    rows = _not_trained_on(folder, model, raw, recipe)
    threshold = choose_threshold(
        model,
        raw[rows],
        truth[rows],
        error,
        samples=samples,
        summary=summary,
        assurance=assurance,
        flags=[found.flags[row] for row in rows] if found.flags else (),
        progress=progress,
    )
    save_threshold(threshold, folder)
    return threshold
