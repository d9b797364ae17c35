"""A preconditioner that keeps a few strong directions of a layer's input from setting the pace."""

import torch
from torch import Tensor

_RANK = 12


class Whitener:
    """Shrinks a weight gradient along the leading eigenvectors of the input's second moment.

    Non-negative and correlated inputs have a few directions of far more curvature than the
    rest. Adam cannot see them, since it scales each weight by itself. The map is positive
    definite, so the optimum stays where it is.
    """

    def __init__(self, inputs: int, generator: torch.Generator) -> None:
        self._basis = torch.randn(inputs, min(_RANK, -(-inputs // 8)), generator=generator)
        self._shrink = torch.zeros_like(self._basis.T)

    def observe(self, x: Tensor) -> None:
        """One step of subspace iteration on a batch of the layer's inputs."""
        self._basis, triangle = torch.linalg.qr(x.T @ (x @ self._basis))
        strength = triangle.diagonal().abs()
        # The floor keeps every direction learning when the batch spans fewer than the basis.
        kept = (strength.min() / strength).nan_to_num(1.0).clamp(min=0.01)
        self._shrink = (self._basis * (kept - 1)).T

    def apply(self, gradient: Tensor) -> None:
        """Precondition `gradient[output, input]` in place."""
        gradient.addmm_(gradient @ self._basis, self._shrink)
