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
from ..golden.storage import SEEN
from ..golden.threshold import ASSURANCE, check_wanted, choose_threshold
from .datasets import load_dataset
from .inputs import Examples, Reader
from .recipe_files import load_recipe, shipped_recipes
from .spelling import listed
from .splits import Dataset

_SAMPLED_ROWS, _ROWS_AT_ONCE = 1024, 1024
_MOST_HELD_ROWS = 20_000
_TARGET_STEPS = 1024  # in a target's spread
_CHANCE, _LEAST_OVERLAP = 1e-4, 0.1


def _hashes(model: Model, raw: np.ndarray, truth: np.ndarray) -> list[int]:
    """Of labelled rows. Rounding, as the core's of an input, hides the last digits."""
    y = np.rint(model.targets.standardize(truth) * _TARGET_STEPS) if model.targets else truth
    hashes: list[int] = []
    for start in range(0, len(raw), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        rows = np.c_[model.quantize(raw[some]), y[some] + 0].astype("<f4")  # + 0 turns -0 into 0
        hashes += map(zlib.crc32, map(bytes, rows))
    return hashes


def with_rows(model: Model, dataset: Dataset) -> Model:
    """With hashes in its evaluation by which to know its training data, and what was held out."""
    if not model.evaluation:
        return model
    train, held = dataset.train, dataset.validation
    sampled = train.take(np.random.default_rng(0).permutation(len(train.y))[:_SAMPLED_ROWS])
    kept = slice(_MOST_HELD_ROWS * ("validation" in model.quality))
    seen = {
        "rows": len(train.y) + len(held.y),
        "trained": _hashes(model, sampled.x, sampled.y),
        "held": _hashes(model, held.x[kept], held.y[kept]),
    }
    return replace(model, evaluation=model.evaluation | {SEEN: seen})


def _examples(
    model: Model, source: Any, data: Path | str | None, reader: Reader
) -> tuple[Examples, bool]:
    """All the labelled rows of `source` but a recipe's test rows, and whether it is a recipe."""
    named = isinstance(source, str | Path)
    suffix = Path(source).suffix.lower() if named else ""
    if named and (str(source) in shipped_recipes() or suffix in (".yaml", ".yml")):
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


def _overlaps(seen: dict[str, Any], hashes: list[int], recipe: bool) -> bool:
    """Whether the rows are the training data, or hold a good share of rows from it.

    New rows of few columns repeat training rows by chance, as often as those repeat each other.
    """
    from scipy.special import bdtrc  # slow to import

    sample, rows = Counter(seen["trained"]), len(hashes)
    if (recipe or rows == seen["rows"]) and sample <= Counter(hashes):
        return True
    sampled, hits = sample.total(), sum(each in sample for each in hashes)
    repeats = sum(count for count in sample.values() if count > 1)
    overlap = (hits / rows - repeats / sampled) * seen["rows"] / sampled
    chance = bdtrc(hits - 1, hits + repeats, rows / (rows + sampled))  # of so many hits
    return bool(overlap > _LEAST_OVERLAP and chance < _CHANCE)


def _not_trained_on(
    folder: Path | str, model: Model, hashes: list[int], recipe: bool
) -> np.ndarray:
    """The numbers of the rows to use: of the training data, only those that were held out."""
    record = read_record(folder, EVALUATION) or {}
    if SEEN not in record or not _overlaps(record[SEEN], hashes, recipe):
        if recipe:
            raise InputError(
                f"{folder} has no record of being trained on this recipe's data, so its validation "
                "rows are not known: give a file of labelled rows that it was not trained on"
            )
        return np.arange(len(hashes))
    left = Counter(record[SEEN]["held"] if record["weights"] == weights_digest(model) else ())
    rows = []
    for row, each in enumerate(hashes):
        if left[each]:
            left[each] -= 1
            rows.append(row)
    if not rows:
        raise InputError(
            "the model was trained on many or all of these rows, and none was held out from it: "
            "give a file of other labelled rows, or train with `validation` in the recipe's data"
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
    rows = _not_trained_on(folder, model, _hashes(model, raw, truth), recipe)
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
    threshold = replace(threshold, left_out=len(raw) - len(rows))
    save_threshold(threshold, folder)
    return threshold
