"""The Bayesian dense layer, and the stacks of them that the hardware can run."""

from collections.abc import Sequence
from itertools import pairwise
from math import log, prod

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from ..golden import FloatLayer, InputError
from .priors import Prior, default_prior


class BayesLayer(nn.Module):
    """Independent Gaussian weights of `shape`, whose first axis is the outputs, and biases."""

    def __init__(
        self,
        shape: tuple[int, ...],
        prior: Prior | None,
        initial_sigma: float,
        generator: torch.Generator | None,
    ) -> None:
        super().__init__()
        outputs, inputs = shape[0], prod(shape[1:])
        self.prior = prior or default_prior(inputs)
        log_sigma = log(initial_sigma * self.prior.sigma)
        self.mu = nn.Parameter(torch.randn(shape, generator=generator) * inputs**-0.5)
        self.log_sigma = nn.Parameter(torch.full(shape, log_sigma))
        self.bias_mu = nn.Parameter(torch.zeros(outputs))
        self.bias_log_sigma = nn.Parameter(torch.full((outputs,), log_sigma))

    def kl(self) -> Tensor:
        """The KL divergence from the prior, summed over weights and biases."""
        weights = self.prior.kl(self.mu, self.log_sigma)
        return weights + self.prior.kl(self.bias_mu, self.bias_log_sigma)


class DenseDraws:
    """A dense layer as a `Twin`: its outputs are independent, so each takes one draw."""

    out_features: int

    @property
    def width(self) -> int:
        return self.out_features

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation of the outputs, given `x`."""
        raise NotImplementedError

    def noise_shape(self, rows: int) -> tuple[int, ...]:
        return rows, self.out_features

    def draw(self, x: Tensor, eps: Tensor) -> Tensor:
        mean, std = self.moments(x)
        return (std * eps).add_(mean)


class BayesLinear(BayesLayer, DenseDraws):
    """A dense layer whose weights and biases are independent Gaussians.

    Every call samples, in training and in evaluation mode, as if each row had fresh weights:
    it draws the outputs from their exact means and variances (local reparameterization).

    The prior defaults to a Gaussian with a sigma of `2 / sqrt(in_features)`. The weights' own
    sigma starts at `initial_sigma` times the prior's. `generator` draws the initial means.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        prior: Prior | None = None,
        initial_sigma: float = 0.2,
        generator: torch.Generator | None = None,
    ) -> None:
        if min(in_features, out_features, initial_sigma) <= 0:
            raise InputError(
                "in_features, out_features and initial_sigma must be positive, "
                f"not {in_features}, {out_features} and {initial_sigma}"
            )
        super().__init__((out_features, in_features), prior, initial_sigma, generator)
        self.in_features, self.out_features = in_features, out_features

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        variance = linear(x.square(), (2 * self.log_sigma).exp(), (2 * self.bias_log_sigma).exp())
        return linear(x, self.mu, self.bias_mu), variance.sqrt()

    def forward(self, x: Tensor) -> Tensor:
        mean, std = self.moments(x)
        return mean + std * torch.randn_like(mean)

    def to_golden(self, *, relu: bool) -> FloatLayer:
        values = self.mu.T, self.log_sigma.exp().T, self.bias_mu, self.bias_log_sigma.exp()
        mu, sigma, bias_mu, bias_sigma = (v.float().numpy(force=True).copy() for v in values)
        return FloatLayer(mu, sigma, bias_mu, bias_sigma, relu)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, {self.prior}"


def kl_divergence(module: nn.Module) -> Tensor:
    """The KL of all the Bayesian layers in `module`. Divide it by the number of examples."""
    terms = [layer.kl() for layer in module.modules() if isinstance(layer, BayesLayer)]
    if not terms:
        raise InputError(f"this {type(module).__name__} holds no BayesLinear or BayesConv layer")
    return torch.stack(terms).sum()


def is_dense_stack(network: nn.Module) -> bool:
    """Whether it is a `BayesLinear`, or a `Sequential` of them with a ReLU between each two."""
    modules = list(network) if isinstance(network, nn.Sequential) else [network]
    return [type(module) for module in modules] == [
        *[BayesLinear, nn.ReLU] * (len(modules) // 2),
        BayesLinear,
    ]


def dense_layers(network: nn.Module) -> list[BayesLinear]:
    """The layers of a network that `is_dense_stack`."""
    modules = network if isinstance(network, nn.Sequential) else [network]
    layers = [module for module in modules if isinstance(module, BayesLinear)]
    for index, (before, after) in enumerate(pairwise(layers)):
        if before.out_features != after.in_features:
            raise InputError(
                f"layer {index} gives {before.out_features} values, "
                f"but layer {index + 1} takes {after.in_features}"
            )
    return layers


def stack(layers: Sequence[BayesLinear]) -> nn.Sequential:
    """The inverse of `dense_layers`."""
    return nn.Sequential(*[module for layer in layers for module in (nn.ReLU(), layer)][1:])
