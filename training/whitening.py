"""A preconditioner that keeps a few strong directions of a layer from setting the pace."""

import torch
from torch import Tensor


class Whitener:
    """Shrinks a weight gradient along the leading eigenvectors of a second moment.

    Non-negative and correlated inputs have a few directions of far more curvature than the
    rest, and so do the gradients of a layer's outputs. Adam cannot see them, since it scales
    each weight by itself. The map is positive definite, so the optimum stays where it is.
    """

    def __init__(self, size: int, rank: int, memory: float, generator: torch.Generator) -> None:
        """`memory` is the share of the estimate that each observation keeps."""
        self._basis = torch.randn(size, min(rank, -(-size // 8)), generator=generator)
        self._shrink = torch.zeros_like(self._basis.T)
        self._strength, self._memory = torch.zeros(len(self._shrink)), memory

    def observe(self, x: Tensor) -> None:
        """One step of subspace iteration on a batch of rows."""
        stretched = (x.T @ (x @ self._basis)).lerp_(self._basis * self._strength, self._memory)
        self._basis, triangle = torch.linalg.qr(stretched)
        self._strength = triangle.diagonal().abs()
        # The floor keeps every direction learning when the batch spans fewer than the basis.
        kept = (self._strength.min() / self._strength).nan_to_num(1.0).clamp(min=0.01)
        self._shrink = (self._basis * (kept - 1)).T

    def apply(self, gradient: Tensor) -> None:
        """Precondition the rows of `gradient` in place."""
        gradient.addmm_(gradient @ self._basis, self._shrink)
