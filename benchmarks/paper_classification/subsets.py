"""The paper's two tasks, and the shares of their training sets."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from bayesrtl.training import Dataset
from bayesrtl.training.cifar import read_cifar10
from bayesrtl.training.mnist import read_mnist

DIVISORS = (1, 4, 16, 256)
HIDDEN = {"mnist": (200, 200), "cifar10": (64, 64, 128, 128, 128, 128, 256)}
TITLES = {"mnist": "MNIST", "cifar10": "CIFAR-10"}


@dataclass(frozen=True)
class Subset:
    """One in `divisor` of a task's training images. `seed` chooses them and seeds training."""

    task: str
    folder: Path
    divisor: int = 1
    seed: int = 0

    @property
    def hidden(self):
        return HIDDEN[self.task]

    @property
    def data(self):
        """Validation rows come out of the subset. The test set is always whole."""
        return _dataset(self)

    @property
    def label(self):
        images = len(self.data.train.y) + len(self.data.validation.y)
        return f"{'All' if self.divisor == 1 else f'1/{self.divisor}'} ({images:,})"


@cache
def _read(task, folder):
    if task == "mnist":
        return read_mnist(folder)
    # Flat rows are standardized column by column, where images would only be divided by 255.
    arrays = read_cifar10(folder)
    return {k: v.reshape(len(v), -1) if k[0] == "x" else v for k, v in arrays.items()}


@lru_cache(maxsize=4)
def _dataset(subset):
    arrays = _read(subset.task, subset.folder)
    x, y = arrays["x"], arrays["y"]
    order = np.random.default_rng(subset.seed).permutation(len(y))
    by_class = order[np.argsort(y[order], kind="stable")]
    rows = np.sort(by_class[subset.divisor // 2 :: subset.divisor])
    return Dataset.from_arrays(**arrays | {"x": x[rows], "y": y[rows]}, seed=subset.seed)
