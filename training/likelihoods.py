"""What a network's outputs say of the data: all that training needs to know of a task."""

from math import log
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..golden import InputError
from ..golden.aliases import Floats

_NOISE_RATE = 0.02
_LEAST_VARIANCE = 1e-6  # exact data would drive the noise, and with it every sigma, to zero


class Likelihood(Protocol):
    outputs: int
    guessing: float
    """The loss of a network that ignores its input."""

    def gradient(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Of the mean negative log likelihood, in the outputs."""

    def loss(self, outputs: Tensor, y: Tensor) -> float:
        """A mean loss, to compare with `guessing`."""


class Categorical:
    """The outputs are the logits of so many classes."""

    def __init__(self, classes: int) -> None:
        self.outputs, self.guessing = classes, log(classes)

    def gradient(self, outputs: Tensor, y: Tensor) -> Tensor:
        return outputs.softmax(1).scatter_(1, y[:, None], -1.0, reduce="add").div_(len(y))

    def loss(self, outputs: Tensor, y: Tensor) -> float:
        return float(cross_entropy(outputs, y))


class Gaussian:
    """The outputs are the means of the targets `y[row, target]`, each with a noise of its own.

    Unless `noise_std` fixes it, the noise's variance follows the squared errors of the batches
    that `gradient` sees: their mean is where the evidence lower bound peaks.
    """

    def __init__(self, y: Tensor, noise_std: Floats | None = None) -> None:
        self.outputs, self.guessing = y.shape[1], float(y.square().mean())
        self._rate = _NOISE_RATE if noise_std is None else 0.0
        variance = y.var(0, correction=0) if noise_std is None else torch.tensor(noise_std**2)
        self.variance = variance.to(y.dtype).clamp(min=_LEAST_VARIANCE)

    def gradient(self, outputs: Tensor, y: Tensor) -> Tensor:
        error = outputs - y
        if self._rate:
            self.variance.lerp_(error.square().mean(0), self._rate).clamp_(min=_LEAST_VARIANCE)
        return error.div_(self.variance * len(y))

    def loss(self, outputs: Tensor, y: Tensor) -> float:
        return float((outputs - y).square().mean())


def likelihood_of(y: np.ndarray, noise_std: Floats | None = None) -> tuple[Likelihood, Tensor]:
    """The likelihood for class numbers `[row]` or float targets `[row, target]`, and `y` for it."""
    if y.ndim == 1 and y.dtype.kind in "iu" and y.min() >= 0 and noise_std is None:
        return Categorical(int(y.max()) + 1), torch.as_tensor(y, dtype=torch.int64)
    if y.ndim == 2 and y.dtype.kind == "f" and y.size and np.isfinite(y).all():
        targets = torch.as_tensor(y, dtype=torch.float32)
        return Gaussian(targets, noise_std), targets
    raise InputError(
        "y must hold a class number from 0 for each row, or finite floats of shape "
        f"(rows, targets), which alone take a noise_std. It is {y.dtype}, of shape {y.shape}"
    )
