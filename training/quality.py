"""The figures that say what quantization cost."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..golden import Backend, FloatBackend, FloatLayer, GoldenBackend, Model, Prediction, Regression
from ..golden.aliases import Progress, no_progress
from .evaluation import evaluated
from .recipe import Quantization
from .splits import Split
from .task import Task, figures_of

SAMPLES = 10

_PASSES_AT_ONCE = 5000
_AGREEMENT = 0.03
_FEW_ROWS = 500
_CLEAR_PASS = 0.7  # of the tolerance


def draws_kernels(posterior: Iterable[FloatLayer]) -> bool:
    return any(layer.conv and layer.bayesian for layer in posterior)


def std_error(std: float, reference: float, negligible: float) -> float:
    """The signed relative error, with a floor: a ratio of two near-zeros means nothing."""
    return (std - reference) / max(reference, negligible)


@dataclass(frozen=True)
class Scores:
    """Each list has a value for each of the task's suffixes."""

    figures: dict[str, list[float]]
    stds: list[float]
    result: Prediction | Regression


@dataclass(frozen=True)
class Quality:
    """The bit-exact model beside its float one, on the same rows."""

    deployed: Scores
    reference: Scores
    suffixes: tuple[str, ...]
    rows: int

    def std_errors(self, negligible: float) -> list[float]:
        pairs = zip(self.deployed.stds, self.reference.stds, strict=True)
        return [std_error(std, reference, negligible) for std, reference in pairs]

    def kept(self, model: Model, name: str, split: Split) -> Model:
        """`model` with these figures of `split` as its last, and with what the report shows."""
        model = replace(model, quality=model.quality | {name: self.as_dict()})
        return evaluated(model, split, self.deployed.result, self.reference.result)

    def as_dict(self) -> dict[str, float]:
        deployed, reference, figures = self.deployed, self.reference, {}
        for index, suffix in enumerate(self.suffixes):
            for name, values in deployed.figures.items():
                figures[name + suffix] = values[index]
                figures[f"float_{name}{suffix}"] = reference.figures[name][index]
            std = reference.stds[index]
            figures[f"std_ratio{suffix}"] = deployed.stds[index] / std if std else 1.0
        return figures | {"rows": self.rows}


def measure(
    model: Model,
    split: Split,
    task: Task,
    progress: Progress = no_progress,
    settings: Quantization | None = None,
) -> Quality:
    """The figures are those of `predict` with its defaults.

    A few rows need many samples to show their spread, so these grow until the two networks agree.
    Drawn kernels make the last round dear, so a few rows go without it if they clearly pass the
    tolerance of `settings`.
    """
    rows = split
    if model.targets:  # its outputs are unbounded: one wild input would be all the float figures
        rows = Split(
            model.preprocessing.saturated(split.x, model.network.layers[0].spec.x), split.y
        )
    dear = len(split.y) <= _FEW_ROWS and draws_kernels(model.posterior)
    passes = (task.least_passes // share for share in (16, 4, 1))
    rounds = [max(SAMPLES, count // len(split.y)) for count in passes]
    for samples in sorted(set(rounds)):
        deployed = _score(GoldenBackend(model), split, split.x, task, samples, progress)
        reference = _score(FloatBackend(model), rows, split.x, task, samples, no_progress)
        quality = Quality(deployed, reference, task.suffixes, len(split.y))
        if np.allclose(deployed.stds, reference.stds, rtol=_AGREEMENT, atol=0):
            break
        if settings and dear and samples == rounds[-2]:
            errors = np.abs(quality.std_errors(settings.negligible_std))
            if errors.max() <= settings.std_tolerance * _CLEAR_PASS:
                break
    return quality


def _score(
    backend: Backend, split: Split, raw: np.ndarray, task: Task, samples: int, progress: Progress
) -> Scores:
    """The rows are flagged by what they were as `raw`."""
    rows, size = len(split.y), max(_PASSES_AT_ONCE // samples, 1)
    parts, stds = [], np.zeros(len(task.suffixes))
    for first in range(0, rows, size):
        chunk = split.x[first : first + size]
        outputs = backend.outputs(chunk, samples=samples, seed=0, first=first)
        parts.append(outputs[:, :SAMPLES])
        stds += task.spread(outputs).sum(axis=0) / rows
        progress("Evaluating", first + len(outputs), rows)
    result = backend.model.summarize(raw, np.concatenate(parts))
    return Scores(figures_of(result, split.y), stds.tolist(), result)
