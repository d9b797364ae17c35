"""The figures that say what quantization cost."""

from dataclasses import dataclass

import numpy as np

from ..golden import Backend, FloatBackend, GoldenBackend, Model, Prediction
from ..golden.aliases import Floats, Progress, no_progress
from .datasets import Split

SAMPLES = 10

_LEAST_PASSES = 50_000  # a few rows need more samples to show their standard deviation
_PASSES_AT_ONCE = 5000
_NEGLIGIBLE_STD = 0.01


def predictive_std(logits: Floats) -> Floats:
    """For each input: the standard deviations of its class probabilities over samples, summed."""
    p = np.exp(logits - logits.max(axis=2, keepdims=True), dtype=np.float64)
    return np.asarray((p / p.sum(axis=2, keepdims=True)).std(axis=1).sum(axis=1))


def std_error(std: float, reference: float) -> float:
    """The signed relative error, with a floor: a ratio of two near-zeros means nothing."""
    return (std - reference) / max(reference, _NEGLIGIBLE_STD)


@dataclass(frozen=True)
class Scores:
    accuracy: float
    ece: float
    std: float


@dataclass(frozen=True)
class Quality:
    """The bit-exact model beside its float one, on the same rows."""

    deployed: Scores
    reference: Scores
    rows: int

    def as_dict(self) -> dict[str, float]:
        deployed, reference = self.deployed, self.reference
        return {
            "accuracy": deployed.accuracy,
            "float_accuracy": reference.accuracy,
            "ece": deployed.ece,
            "float_ece": reference.ece,
            "std_ratio": deployed.std / reference.std if reference.std else 1.0,
            "rows": self.rows,
        }


def measure(model: Model, split: Split, progress: Progress = no_progress) -> Quality:
    """Accuracy and ECE are those of `predict` with its defaults."""
    deployed = _score(GoldenBackend(model), split, progress)
    return Quality(deployed, _score(FloatBackend(model), split, no_progress), len(split.y))


def _score(backend: Backend, split: Split, progress: Progress) -> Scores:
    rows, classes = len(split.y), backend.model.classes
    samples = max(SAMPLES, _LEAST_PASSES // rows)
    size = max(_PASSES_AT_ONCE // samples, 1)
    parts, std = [], 0.0
    for first in range(0, rows, size):
        logits = backend.outputs(
            split.x[first : first + size], samples=samples, seed=0, first=first
        )
        parts.append(Prediction.from_logits(classes, logits[:, :SAMPLES]))
        std += float(predictive_std(logits).sum()) / rows
        progress("Evaluating", first + len(logits), rows)
    prediction = Prediction.join(parts)
    return Scores(prediction.accuracy(split.y), prediction.calibration_error(split.y), std)
