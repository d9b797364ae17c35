"""Accuracy and uncertainty from sampled logits `[input, sample, class]`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax


@dataclass(frozen=True)
class Scores:
    accuracy: float
    """Of the samples' mean probabilities, in percent."""
    brier: float
    std: float
    """Each class probability's standard deviation over samples, summed; the mean over inputs."""

    @classmethod
    def of(cls, logits, truth):
        p = softmax(np.asarray(logits, np.float64), axis=2)
        mean = p.mean(axis=1)
        return cls(
            100 * float(np.mean(mean.argmax(axis=1) == truth)),
            float(np.square(mean - np.eye(mean.shape[1])[truth]).sum(axis=1).mean()),
            float(p.std(axis=1).sum(axis=1).mean()),
        )


class Runs:
    """One model's scores over noise seeds."""

    def __init__(self, scores):
        self.accuracies, stds = np.array([(each.accuracy, each.std) for each in scores]).T
        self.accuracy, self.std = self.accuracies.mean(), stds.mean()

    @property
    def spread(self):
        """The standard deviation of one seed's accuracy."""
        return self.accuracies.std(ddof=1)

    def __str__(self):
        spread = f" ± {self.spread:.2f}" if len(self.accuracies) > 1 else ""
        return f"{self.accuracy:.2f}{spread}"


def best_on_validation(candidates, validation_scores):
    """The lowest Brier score wins: a few rows' accuracy is coarse, and their log loss erratic."""
    return min(candidates, key=lambda candidate: validation_scores(candidate).brier)
