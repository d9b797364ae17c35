"""The abstain threshold for a wanted error, and its record in a model's folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import prod
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Progress, no_progress
from .backends import GoldenBackend
from .errors import InputError
from .files import locked
from .model import Model
from .prediction import Prediction
from .records import outdating, read_record, record_file, record_path, weights_digest
from .regression import Regression
from .summary import Summary, std_of
from .summary_formats import MANTISSA_BITS, variance_limit, variance_threshold

ASSURANCE = 0.9

_RECORD = "threshold"
_LEAST_REGRESSION_ROWS = 20  # for a mean of squares to be about normal


@dataclass(frozen=True)
class Threshold:
    """Give `predict` its `summary` and `samples`: the error holds for those alone."""

    summary: Summary
    samples: int
    wanted: tuple[float, ...]
    """The share of wrong answers, or each target's RMSE, among the rows that are answered."""
    assurance: float
    rows: int
    answered: int
    error: tuple[float, ...]
    """As `wanted`, on the rows that it was picked from."""
    weights: str
    """`records.weights_digest` of its model."""
    left_out: int = 0
    """Rows beyond `rows`, which the model may have been trained on."""


def _class_errors(wrong: Floats, assurance: float) -> tuple[Floats, Floats]:
    """The error of the first rows, for each count of them, and its Clopper-Pearson bound."""
    from scipy.special import betaincinv  # slow to import

    rows, errors = np.arange(1, len(wrong) + 1)[:, None], wrong.cumsum(axis=0)
    bound = betaincinv(errors + 1, np.maximum(rows - errors, 1), assurance)
    return errors / rows, np.where(errors < rows, bound, 1)


def _target_errors(squares: Floats, assurance: float) -> tuple[Floats, Floats]:
    """The same of the RMSE, whose bound comes from the standard error of the squares' mean."""
    rows = np.arange(1, len(squares) + 1)[:, None]
    mean = squares.cumsum(axis=0) / rows
    variance = ((squares**2).cumsum(axis=0) / rows - mean**2).clip(min=0) / np.maximum(rows - 1, 1)
    bound = np.sqrt(mean + NormalDist().inv_cdf(assurance) * np.sqrt(variance))
    return np.sqrt(mean), np.where(rows < _LEAST_REGRESSION_ROWS, np.inf, bound)


def _limits(model: Model, result: Prediction | Regression) -> Floats:
    """For each row, the strictest threshold that answers it."""
    if isinstance(result, Prediction):
        return result.confidence
    assert model.targets
    steps = (result.model_std / model.targets.scale).max(axis=1) / std_of(model, 1)
    below = (variance_threshold(round(min(k, 2.0**32) ** 2)) for k in steps.tolist())
    return np.array([std_of(model, variance_limit(k) + (1 << (k >> MANTISSA_BITS))) for k in below])


def _checked(model: Model, truth: ArrayLike, rows: int) -> np.ndarray:
    """In the shape of the answers, against which any other would broadcast."""
    values, live = np.asarray(truth), model.network.live
    shape = (rows, live) if model.targets else (rows,)
    if values.shape[:1] != (rows,) or values.size != prod(shape):
        raise InputError(f"the truth must have shape {shape}, not {values.shape}")
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError("the truth must be finite numbers: targets, or indices into the classes")
    if not model.targets and not np.isin(values, range(live)).all():
        raise InputError(f"the truth must be indices into the classes, from 0 to {live - 1}")
    return values.reshape(shape)


def choose_threshold(
    model: Model,
    raw: np.ndarray,
    truth: ArrayLike,
    error: float | Sequence[float],
    *,
    samples: int = 10,
    summary: Summary | None = None,
    assurance: float = ASSURANCE,
    flags: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Threshold:
    """The threshold that answers the most rows, while `error` bounds theirs with `assurance`.

    The rows must not have been trained on. `truth` holds indices into the classes, or is
    `[row, target]`. `summary` gives an early stop. Flagged rows always abstain.
    """
    wanted = check_wanted(model, error, assurance)
    truth, summary = _checked(model, truth, len(raw)), replace(summary or Summary(), threshold=0)
    result = GoldenBackend(model).predict(
        raw, samples=samples, summary=summary, flags=flags, progress=progress
    )
    limits, kept = _limits(model, result), np.flatnonzero(~result.flagged)
    if isinstance(result, Prediction):
        order = kept[np.argsort(-limits[kept], kind="stable")]
        errors, bounds = _class_errors((result.index != truth)[order, None] * 1.0, assurance)
    else:
        order = kept[np.argsort(limits[kept], kind="stable")]
        errors, bounds = _target_errors((result.prediction - truth)[order] ** 2, assurance)
    cuts = np.flatnonzero(np.diff(limits[order], append=np.inf))  # equal rows go together
    if not (good := cuts[(bounds[cuts] <= wanted).all(axis=1)]).size:
        best = bounds[cuts[(bounds[cuts] / wanted).max(axis=1).argmin()]] if cuts.size else [np.inf]
        least = ", ".join(f"{each:.3g}" for each in best)
        raise InputError(
            f"these {len(kept):,} unflagged rows cannot show an error that low, with an assurance "
            f"of {assurance:g}" + (f": the least is {least}" if np.isfinite(best).all() else "")
        )
    # Even if every row is answered, the limit stays: nothing is known of rows beyond it.
    summary = replace(summary, threshold=float(limits[order[good[-1]]]))
    figures = len(raw), int(good[-1]) + 1, tuple(errors[good[-1]].tolist())
    return Threshold(summary, samples, wanted, assurance, *figures, weights_digest(model))


def check_wanted(
    model: Model, error: float | Sequence[float], assurance: float
) -> tuple[float, ...]:
    """`error` as one figure for a classifier, or one for each target."""
    wanted = tuple(np.atleast_1d(error).astype(float).tolist())
    if not 0.5 <= assurance < 1:
        raise InputError(f"the assurance must be at least 0.5 and below 1, not {assurance}")
    if not model.targets:
        if len(wanted) != 1 or not 0 < wanted[0] < 1:
            raise InputError(f"a classifier takes one error rate, such as 0.01 for 1%, not {error}")
    elif len(wanted) != len(model.targets.names) or not all(0 < k < np.inf for k in wanted):
        raise InputError(f"give one positive RMSE for each of {', '.join(model.targets.names)}")
    return wanted


def save_threshold(threshold: Threshold, folder: Path | str) -> Path:
    """Remember it in the model's folder, in place of any other. Returns the file."""
    with locked(folder):
        outdating(record_file(folder, _RECORD, asdict(threshold)), folder).write(folder)
    return record_path(folder, _RECORD)


def load_threshold(folder: Path | str, model: Model) -> Threshold:
    """The folder's, if it was picked for `model`. Other lanes keep it, and new weights do not."""
    with locked(folder):
        fields = read_record(folder, _RECORD)
    if not fields:
        raise InputError(f"{folder} has no threshold: run `bayesrtl threshold`")
    if fields["weights"] != weights_digest(model):
        raise InputError(
            f"the model in {folder} has changed since its threshold was picked: "
            "run `bayesrtl threshold` again"
        )
    fields |= {name: tuple(fields[name]) for name in ("wanted", "error")}
    return Threshold(Summary(**fields.pop("summary")), **fields)
