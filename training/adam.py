"""torch's fused Adam kernel by itself.

An `Optimizer` imports the compiler for seconds, and `torch.optim.adam.adam` takes many times as
long as the kernel does on a small network.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_WARM_UP = 0.1


def one_cycle(step: int, steps: int) -> float:
    """The share of the peak learning rate: a short rise, then a straight fall to zero."""
    return min((step + 1) / (_WARM_UP * steps), (steps - step) / ((1 - _WARM_UP) * steps), 1.0)


class Adam:
    def __init__(
        self, parameters: Iterable[Tensor], betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        self._parameters, self._betas = list(parameters), betas
        self._values = [p.detach() for p in self._parameters]
        self._means = [torch.zeros_like(p) for p in self._parameters]
        self._squares = [torch.zeros_like(p) for p in self._parameters]
        self._done = 0

    def step(self, rate: float) -> None:
        """Follow each parameter's `.grad`, and clear it."""
        if not self._parameters:
            return
        self._done += 1
        torch._fused_adam_(
            self._values,
            [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters],
            self._means,
            self._squares,
            [],
            [torch.scalar_tensor(self._done, dtype=torch.float32)] * len(self._values),
            amsgrad=False,
            beta1=self._betas[0],
            beta2=self._betas[1],
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
        for parameter in self._parameters:
            parameter.grad = None
