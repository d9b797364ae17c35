"""Whether a quantized network is still its float one, in accuracy and in uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, isqrt, prod

import numpy as np
import torch
from torch import Tensor

from .quality import std_error
from .task import Task
from .twin import Noise, Twin, logits_under, seeded_noise

_ENOUGH_ROWS = 1000
_SAMPLES = 16
_KEPT_DRAWS = 1 << 22


def blends(x: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Points between random pairs of rows. Many lie between classes, where a model is unsure."""
    first, second = x[torch.randint(len(x), (2, count), generator=generator)]
    return torch.lerp(first, second, torch.rand(count, 1, generator=generator))


@dataclass(frozen=True)
class Verdict:
    std_errors: Sequence[float]
    """The signed relative errors of the mean predictive standard deviation, by each measure."""
    accuracy_loss: float = 0.0

    @property
    def std_error(self) -> float:
        return float(np.abs(self.std_errors).max())


class Judge:
    """Compares networks with the float `reference` on the validation rows, under the same noise.

    A few rows could all be easy, or favour a network by luck. So fewer than a thousand are made
    up with blends of `training` rows, and both groups must pass, on measures that need no label.

    A few rows also get more samples. Where the network `draws_kernels` they get fewer of those:
    each is a convolution of its own, which costs as much for one row as for several.
    """

    def __init__(
        self,
        reference: Sequence[Twin],
        x: Tensor,
        y: np.ndarray,
        training: Tensor,
        task: Task,
        generator: torch.Generator,
        negligible_std: float = 0.01,
        *,
        draws_kernels: bool = False,
    ) -> None:
        self._truth, self.task, self._draws_kernels = y, task, draws_kernels
        self._std_error = partial(std_error, negligible=negligible_std)
        self._seed = int(torch.randint(1 << 62, (), generator=generator))
        self._noise: dict[tuple[int, int], list[Noise]] = {}
        self._groups = [x]
        if len(x) < _ENOUGH_ROWS:
            self._groups.append(blends(training, _ENOUGH_ROWS, generator))
        self._expected = [self._logits(reference, rows).numpy() for rows in self._groups]
        self._stds = [task.mean_stds(each) for each in self._expected]
        order = torch.randperm(len(self._groups[-1]), generator=generator)
        self._probe = self._groups[-1][order[:_ENOUGH_ROWS]]
        self._probe_logits = self._logits(reference, self._probe, samples=2)

    def divergence(self, layers: Sequence[Twin]) -> float:
        """A quick and smooth measure of the distance from the reference, to rank networks by."""
        got = self._logits(layers, self._probe, samples=2)
        return float(self.task.divergence(self._probe_logits, got))

    def verdict(self, layers: Sequence[Twin], to_beat: float = inf) -> Verdict:
        """It leaves out the blends if the `std_error` is already over the one `to_beat`."""
        errors: list[float] = []
        losses = []
        for rows, expected, stds in zip(self._groups, self._expected, self._stds, strict=True):
            got = self._logits(layers, rows).numpy()
            errors += map(self._std_error, self.task.mean_stds(got), stds)
            losses.append(self.task.expected_loss(got, expected))
            if rows is self._groups[0]:
                losses.append(self.task.proven_loss(got, expected, self._truth))
            if Verdict(errors).std_error > to_beat:
                break
        return Verdict(errors, max(losses))

    def _logits(self, layers: Sequence[Twin], x: Tensor, samples: int | None = None) -> Tensor:
        shortage = max(_ENOUGH_ROWS // len(x), 1)
        samples = samples or _SAMPLES * (isqrt(shortage) if self._draws_kernels else shortage)
        noise = seeded_noise(layers, len(x), samples=samples, seed=self._seed)
        if samples * sum(prod(layer.noise_shape(len(x))) for layer in layers) > _KEPT_DRAWS:
            return logits_under(layers, x, noise)
        if (key := (len(x), samples)) not in self._noise:
            self._noise[key] = list(noise)
        return logits_under(layers, x, self._noise[key])
