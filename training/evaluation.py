"""What the report shows of a model's rows: curves, counts, and a few examples.

It is plain data for DIR/records/evaluation.json. docs/report.md says what of the rows is in it.
"""

import base64
import io
from dataclasses import asdict, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from ..golden import Columns, Keys, Model, Prediction, Regression
from ..golden.aliases import Floats, Ints
from ..golden.records import weights_digest
from .splits import Split

if TYPE_CHECKING:
    from PIL.Image import Image

Curves = dict[str, Any]

_BINS = 15  # those of the ECE
_LEVELS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_CURVE_POINTS, _SCATTER_POINTS, _MOST_TARGETS = 100, 300, 8
_LEAST_SURE, _MOST_VALUES, _MOST_CHARACTERS, _THUMBNAIL = 12, 10, 240, 64
_TYPICAL_ROWS, _FEWEST_TYPICAL, _TYPICAL_VALUES = 64, 8, 50_000
_SATURATION_ROWS, _SATURATION_VALUES = 1000, 1 << 21


def _rounded(values: np.ndarray, digits: int = 5) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]


def _risk(doubt: Floats, loss: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The share of rows answered, surest first, and their mean loss. Equal rows go together."""
    _, level = np.unique(doubt, return_inverse=True)
    kept, lost = (np.bincount(level, each).cumsum() for each in (weights, weights * loss))
    shares = np.arange(1, _CURVE_POINTS + 1) / _CURVE_POINTS
    points = np.unique(np.searchsorted(kept, shares * kept[-1]))
    return kept[points] / kept[-1], lost[points] / kept[points]


def _class_curves(result: Prediction, truth: Ints, balanced: bool) -> Curves:
    classes, right = result.probabilities.shape[1], result.index == truth
    rows = np.bincount(truth, minlength=classes)
    weights = 1 / rows[truth] if balanced else np.ones(len(truth))
    bins = np.unique(np.ceil(result.confidence * _BINS).clip(1, _BINS), return_inverse=True)[1]
    mass = np.bincount(bins, weights)
    coverage, risk = _risk(-result.confidence, 1.0 - right, weights)
    pairs, counts = np.unique(np.c_[truth, result.index][~right], axis=0, return_counts=True)
    return {
        "stated": _rounded(np.bincount(bins, weights * result.confidence) / mass),
        "observed": _rounded(np.bincount(bins, weights * right) / mass),
        "bin_rows": _rounded(mass**2 / np.bincount(bins, weights**2), 9),  # Kish's effective count
        "coverage": _rounded(coverage),
        "risk": _rounded(risk),
        "class_rows": rows.tolist(),
        "class_right": np.bincount(truth[right], minlength=classes).tolist(),
        # For each class, the one that it is most often taken for, and how often.
        "taken_for": {
            str(pairs[k, 0]): [int(pairs[k, 1]), int(counts[k])] for k in counts.argsort()
        },
    }


def _target_curves(prediction: Floats, std: Floats, truth: Floats) -> Curves:
    error = abs(prediction - truth)
    reach = np.array([NormalDist().inv_cdf((1 + level) / 2) for level in _LEVELS])
    coverage, squares = _risk(std, error**2, np.ones(len(truth)))
    some = np.random.default_rng(0).permutation(len(truth))[:_SCATTER_POINTS]
    return {
        "stated": _LEVELS.tolist(),
        "observed": _rounded(np.mean(error <= reach[:, None] * std, axis=1)),
        "coverage": _rounded(coverage),
        "risk": _rounded(np.sqrt(squares)),
        "truth": _rounded(truth[some], 9),
        "prediction": _rounded(prediction[some], 9),
        "std": _rounded(std[some]),
    }


def curves(
    result: Prediction | Regression, truth: np.ndarray, *, balanced: bool = False
) -> list[Curves]:
    """One for a classifier, or one for each target. If `balanced`, every class counts the same."""
    if isinstance(result, Prediction):
        return [_class_curves(result, truth, balanced)]
    columns = zip(result.prediction.T, result.std.T, truth.T[:_MOST_TARGETS], strict=False)
    return [_target_curves(*each) for each in columns]


def _trace(signal: np.ndarray) -> "Image":
    """The first channels of `signal[time, channel]`, whose values lie in 0..1."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (4 * _THUMBNAIL, 2 * _THUMBNAIL), "white")
    times = np.linspace(0, image.width - 1, len(signal))
    for values, colour in zip(signal.T, ("royalblue", "darkorange", "seagreen"), strict=False):
        points = np.c_[times, (1 - values) * (image.height - 1)]
        ImageDraw.Draw(image).line(points.ravel().tolist(), colour, width=2)
    return image


def _thumbnail(model: Model, row: np.ndarray) -> str | None:
    """A PNG in base64, if the row is a picture or a signal."""
    from PIL import Image

    scaling, conv = model.preprocessing, model.network.layers[0].spec.conv
    row = row.astype(np.float64) - row.min()
    row /= row.max() or 1
    if conv:
        row = scaling.arranged(row.reshape(1, -1)).reshape(*conv.size, -1)
    elif row.ndim not in (2, 3):
        return None
    elif row.ndim == 3 and row.shape[-1] not in (1, 3):
        row = np.moveaxis(row, 0, -1)
    if conv and len(row) == 1:
        image = _trace(row[0])
    else:
        planes = row[..., 0] if row.ndim == 3 and row.shape[-1] != 3 else row
        image = Image.fromarray((255 * planes).astype(np.uint8))
        image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    image.save(png := io.BytesIO(), "PNG")
    return base64.b64encode(png.getvalue()).decode()


def _cells(columns: Columns | None, row: np.ndarray) -> list[tuple[str, str]]:
    """A row's first values by name, as its table had them. An embedding shows nothing."""
    if columns is None:
        return [(f"x{index}", f"{value:g}") for index, value in enumerate(row[:_MOST_VALUES])]
    cells, values = {}, iter(row.tolist())
    for column in columns.used:
        for meaning, value in zip(columns.meanings(column), values, strict=False):
            if "value" in meaning:
                cells[column.name] = str(value > 0) if column.kind == "boolean" else f"{value:g}"
            elif value and "one_if" in meaning:
                cells[column.name] = meaning.get("to", f"({meaning['one_if']})")
    return list(cells.items())[:_MOST_VALUES]


def _least_sure(model: Model, split: Split, result: Prediction | Regression) -> list[Any]:
    if isinstance(result, Prediction):
        doubt = -result.confidence
    else:
        assert model.targets
        doubt = (result.std / model.targets.scale).mean(axis=1)
    found: dict[bytes, dict[str, Any]] = {}  # a head's rare rows are repeated
    for index in np.argsort(-doubt, kind="stable"):
        if len(found) == _LEAST_SURE:
            break
        row = split.x[index].reshape(model.preprocessing.shape)
        if row.tobytes() in found:
            continue
        origin = "" if split.origins is None else split.origins[index]
        image = _thumbnail(model, row)
        example = found[row.tobytes()] = {
            "origin": origin[:_MOST_CHARACTERS] if isinstance(origin, str) else f"row {origin}",
            "image": image,
            "cells": [] if image else _cells(model.columns, row.ravel()),
            "flag": result.flags[index],
            "truth": split.y[index].tolist(),
        }
        if isinstance(result, Prediction):
            likeliest = np.argsort(-result.probabilities[index], kind="stable")[:2]
            example["prediction"] = likeliest.tolist()
            example["probability"] = _rounded(result.probabilities[index, likeliest])
        else:
            example["prediction"] = _rounded(result.prediction[index], 9)
            example["std"] = _rounded(result.std[index])
    return list(found.values())


def _saturation(model: Model, raw: np.ndarray) -> list[float]:
    """The share of the inputs, and of each layer's outputs, that lie beyond their format."""
    scaling, layers = model.preprocessing, model.network.layers
    low, high = scaling.reach(layers[0].spec.x, 0.5)
    flat = scaling.rows(raw)
    shares = [float(np.mean((flat < low) | (flat >= high)))]
    x, keys = model.quantize(raw), Keys.grid(0, np.arange(len(raw)), 1)
    for index, layer in enumerate(layers):
        sums, y = layer.sums(x, keys, index), layer.spec.y
        values = sums >> layer.shift
        shares.append(float(np.mean((values > y.max) | (y.signed & (values < y.min)))))
        x = layer.activate(sums)
    return shares


def evaluated(
    model: Model,
    split: Split,
    deployed: Prediction | Regression,
    reference: Prediction | Regression,
) -> Model:
    """`model` with the evaluation of `split`, whose figures must be the last of its `quality`."""
    network, shuffled = model.network, np.random.default_rng(0).permutation(len(split.y))
    typical = int(np.clip(_TYPICAL_VALUES // network.inputs, _FEWEST_TYPICAL, _TYPICAL_ROWS))
    probed = shuffled[: np.clip(_SATURATION_VALUES // network.widest, typical, _SATURATION_ROWS)]
    evaluation = {
        "weights": weights_digest(model),
        "mappings": [asdict(layer.mapping) for layer in network.layers],
        "figures": list(model.quality.values())[-1:],
        "deployed": curves(deployed, split.y),
        "float": curves(reference, split.y),
        "flagged": int(deployed.flagged.sum()),
        "least_sure": _least_sure(model, split, deployed),
        "saturation": _saturation(model, split.x[probed]),
        "saturation_rows": len(probed),
        "typical": model.quantize(split.x[shuffled[:typical]]).tolist(),
    }
    return replace(model, evaluation=evaluation)


def with_folds(model: Model, folds: list[Curves] | None) -> Model:
    """With cross-validation's `curves`, which stand in where no row was held out to the end."""
    return replace(model, evaluation=model.evaluation and model.evaluation | {"folds": folds})
