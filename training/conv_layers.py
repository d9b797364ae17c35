"""Bayesian convolutions, in which one draw of a kernel serves every position."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import conv1d, conv2d

from ..golden import InputError
from .architecture import torch_sizes, window_of
from .layers import BayesLayer
from .priors import Prior

ROWS_PER_DRAW = 32


def with_draws(
    convolve: Callable[[Tensor, Tensor, Tensor], Tensor], x: Tensor, kernels: Tensor, biases: Tensor
) -> Tensor:
    """`x` in as many runs of rows as there are `kernels`, each with its own."""
    draws = zip(x.tensor_split(len(kernels)), kernels, biases, strict=True)
    parts = [convolve(rows, kernel, bias) for rows, kernel, bias in draws]
    return torch.cat(parts) if len(parts) > 1 else parts[0]


class BayesConv(BayesLayer):
    """A convolution whose weights and biases are independent Gaussians.

    Every call samples, and all the positions of a row share one draw, as in the hardware. In
    evaluation mode each row has a draw of its own. In training mode up to `rows_per_draw` rows
    share one, which gives the same expected gradient far sooner.

    The first five arguments are torch's. The rest are as for `BayesLinear`, whose `in_features`
    are here the values of one window.
    """

    dims: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | str = 0,
        *,
        prior: Prior | None = None,
        initial_sigma: float = 0.05,
        rows_per_draw: int = ROWS_PER_DRAW,
        generator: torch.Generator | None = None,
    ) -> None:
        if min(in_channels, out_channels, initial_sigma, rows_per_draw) <= 0:
            raise InputError(
                "in_channels, out_channels, initial_sigma and rows_per_draw must be positive, "
                f"not {in_channels}, {out_channels}, {initial_sigma} and {rows_per_draw}"
            )
        sizes = torch_sizes(window_of(self.dims, kernel_size, stride, padding), self.dims)
        super().__init__((out_channels, in_channels, *sizes[0]), prior, initial_sigma, generator)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding = sizes
        self.rows_per_draw = rows_per_draw

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == self.dims + 1:
            return self.forward(x[None])[0]
        draws = max(-(-len(x) // (self.rows_per_draw if self.training else 1)), 1)
        kernels, biases = (
            mu + log_sigma.exp() * torch.randn(draws, *mu.shape, dtype=mu.dtype, device=mu.device)
            for mu, log_sigma in ((self.mu, self.log_sigma), (self.bias_mu, self.bias_log_sigma))
        )
        return with_draws(self._convolve, x, kernels, biases)

    def _convolve(self, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        if self.dims == 1:
            return conv1d(x, kernel, bias, self.stride, self.padding)
        if x.stride(1) == 1:  # channels last, in which a CPU convolves and pools twice as fast
            kernel = kernel.to(memory_format=torch.channels_last)
        return conv2d(x, kernel, bias, self.stride, self.padding)

    def extra_repr(self) -> str:
        return (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, "
            f"stride={self.stride}, padding={self.padding}, {self.prior}"
        )


class BayesConv1d(BayesConv):
    """`BayesConv` on signals `[row, channel, sample]`."""

    dims = 1


class BayesConv2d(BayesConv):
    """`BayesConv` on images `[row, channel, height, width]`."""

    dims = 2
