"""How a classifier's sampled logits are compared and scored."""

from math import inf

import numpy as np
import torch
from torch import Tensor

from ..golden import Prediction
from ..golden.aliases import Floats
from ..golden.prediction import softmax
from .task import Task, figures_of

_TEMPERATURE = 2.0  # lets rows that both networks are sure of count too


class ClassificationTask(Task):
    metric, suffixes = "accuracy", ("",)
    least_passes, most_bits, headroom, hopeless = 50_000, 12, 0.0, inf

    def divergence(self, reference: Tensor, outputs: Tensor) -> Tensor:
        """The mean KL divergence of the softened class probabilities, both ways.

        From the reference alone, it would reward a network for hedging.
        """
        log_p, log_q = ((v / _TEMPERATURE).log_softmax(-1) for v in (reference, outputs))
        return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(-1).mean()

    def spread(self, outputs: Floats) -> Floats:
        """The standard deviations of the class probabilities over samples, summed."""
        return np.asarray(softmax(outputs).std(axis=1).sum(axis=1)[:, None])

    def mean_stds(self, outputs: Floats) -> list[float]:
        # Rows that are certain show their uncertainty in the logits, not in the probabilities.
        logits = torch.from_numpy(outputs)
        of_logits = _std(logits - logits.mean(2, keepdim=True)).mean()
        return [float(_std(logits.softmax(2, torch.float64)).sum(1).mean()), float(of_logits)]

    def expected_loss(self, outputs: Floats, reference: Floats) -> float:
        ours, theirs = _probabilities(outputs), _probabilities(reference)
        chosen = np.take_along_axis(theirs, ours.argmax(axis=1)[:, None], axis=1)
        return float(theirs.max(axis=1).mean() - chosen.mean())

    def proven_loss(self, outputs: Floats, reference: Floats, truth: np.ndarray) -> float:
        ours, theirs = (_probabilities(k).argmax(axis=1) == truth for k in (outputs, reference))
        lost = theirs.astype(int) - ours
        return float(lost.sum() - 2 * np.sqrt(np.count_nonzero(lost))) / len(truth)

    def figures(self, outputs: Floats, truth: np.ndarray) -> dict[str, list[float]]:
        return figures_of(Prediction.from_logits((), outputs), truth)


def _probabilities(logits: Floats) -> Floats:
    """The mean over samples. Along an axis of a few classes, torch is far faster than numpy."""
    return torch.from_numpy(logits).softmax(2, torch.float64).mean(1).numpy()


def _std(values: Tensor) -> Tensor:
    """Over samples. torch's own is several times slower along that axis."""
    return (values - values.mean(1, keepdim=True)).square_().mean(1).sqrt_()
