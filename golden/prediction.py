"""Sampled logits to a class and to how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .aliases import Floats, Ints
from .table import Decisions, Rows, as_text, printed

_FLAGGED_TRUST = 0.01  # enough to keep the order of the classes


def softmax(logits: Floats) -> Floats:
    """Each sample's class probabilities, from `logits[input, sample, class]`."""
    p = np.exp(logits - logits.max(axis=2, keepdims=True), dtype=np.float64)
    return np.asarray(p / p.sum(axis=2, keepdims=True))


def _entropy(p: Floats) -> Floats:
    return np.asarray(0.0 - np.sum(p * np.log(np.where(p > 0, p, 1)), axis=-1))


@dataclass(frozen=True, eq=False)
class Prediction(Rows):
    """One row for each input. Entropies are in nats."""

    classes: tuple[str, ...]
    probabilities: Floats
    """`[input, class]`: the mean of the samples' softmax."""
    mutual_information: Floats
    """The share of the entropy that comes from the samples' disagreement."""
    flags: tuple[str, ...] = ()
    decisions: Decisions | None = None
    stated_entropy: Floats | None = None
    """A core's own, which it works out before it rounds the probabilities."""

    @classmethod
    def from_logits(
        cls, classes: tuple[str, ...], logits: Floats, counts: Ints | None = None
    ) -> "Prediction":
        """Summarise `logits[input, sample, class]`, or the first `counts` samples of each input."""
        p = softmax(logits)
        used = np.array([[True]]) if counts is None else np.arange(p.shape[1]) < counts[:, None]
        mean, within = p.mean(axis=1, where=used[..., None]), _entropy(p).mean(axis=1, where=used)
        return cls(classes, mean, np.maximum(_entropy(mean) - within, 0))

    def doubting(self, flags: Sequence[str]) -> "Prediction":
        """With the flagged rows all but a guess. The entropy that they gain is the model's."""
        rows, p = np.flatnonzero(list(map(bool, flags))), self.probabilities.copy()
        p[rows] = _FLAGGED_TRUST * p[rows] + (1 - _FLAGGED_TRUST) / p.shape[1]
        gained = np.zeros(len(p))
        gained[rows] = _entropy(p[rows]) - _entropy(self.probabilities[rows])
        return replace(
            self._flagging(flags),
            probabilities=p,
            mutual_information=(self.mutual_information + gained).clip(min=0),
            stated_entropy=None if self.stated_entropy is None else self.stated_entropy + gained,
        )

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def index(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def labels(self) -> list[str]:
        return [self.classes[i] for i in self.index]

    @property
    def confidence(self) -> Floats:
        return np.asarray(self.probabilities.max(axis=1))

    @property
    def entropy(self) -> Floats:
        return _entropy(self.probabilities) if self.stated_entropy is None else self.stated_entropy

    def accuracy(self, truth: Ints) -> float:
        """`truth` holds indices into `classes`."""
        return float(np.mean(self.index == truth))

    def calibration_error(self, truth: Ints, bins: int = 15) -> float:
        """ECE: the gap between confidence and accuracy, over bins of equal width."""
        bin_of = np.maximum(np.ceil(self.confidence * bins).astype(int) - 1, 0)
        gaps = np.bincount(bin_of, weights=self.confidence - (self.index == truth))
        return float(np.abs(gaps).sum() / len(truth))

    def cells(self) -> dict[str, Sequence[object]]:
        numbers = {k: getattr(self, k) for k in ("confidence", "entropy", "mutual_information")}
        numbers |= {f"p_{k}": p for k, p in zip(self.classes, self.probabilities.T, strict=True)}
        labels = np.array(list(map(as_text, self.classes)), object)[self.index].tolist()
        return {"prediction": labels, **{name: printed(v, 6) for name, v in numbers.items()}}
