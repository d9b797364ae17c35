"""The Bayesian dense layer, and the stacks of them that the hardware can run."""

from collections.abc import Sequence
from itertools import pairwise
from math import log

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from ..golden import FloatLayer, InputError
from .priors import GaussianPrior, Prior


class BayesLinear(nn.Module):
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
        super().__init__()
        if min(in_features, out_features, initial_sigma) <= 0:
            raise InputError(
                "in_features, out_features and initial_sigma must be positive, "
                f"not {in_features}, {out_features} and {initial_sigma}"
            )
        self.in_features, self.out_features = in_features, out_features
        self.prior = prior or GaussianPrior(2 * in_features**-0.5)
        shape, log_sigma = (out_features, in_features), log(initial_sigma * self.prior.sigma)
        self.mu = nn.Parameter(torch.randn(shape, generator=generator) * in_features**-0.5)
        self.log_sigma = nn.Parameter(torch.full(shape, log_sigma))
        self.bias_mu = nn.Parameter(torch.zeros(out_features))
        self.bias_log_sigma = nn.Parameter(torch.full((out_features,), log_sigma))

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation of the outputs, given `x`."""
        variance = linear(x.square(), (2 * self.log_sigma).exp(), (2 * self.bias_log_sigma).exp())
        return linear(x, self.mu, self.bias_mu), variance.sqrt()

    def forward(self, x: Tensor) -> Tensor:
        mean, std = self.moments(x)
        return mean + std * torch.randn_like(mean)

    def kl(self) -> Tensor:
        """The KL divergence from the prior, summed over weights and biases."""
        weights = self.prior.kl(self.mu, self.log_sigma)
        return weights + self.prior.kl(self.bias_mu, self.bias_log_sigma)

    def to_golden(self, *, relu: bool) -> FloatLayer:
        values = self.mu.T, self.log_sigma.exp().T, self.bias_mu, self.bias_log_sigma.exp()
        mu, sigma, bias_mu, bias_sigma = (v.float().numpy(force=True).copy() for v in values)
        return FloatLayer(mu, sigma, bias_mu, bias_sigma, relu)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, {self.prior}"


def kl_divergence(module: nn.Module) -> Tensor:
    """The KL of all the Bayesian layers in `module`. Divide it by the number of examples."""
    terms = [layer.kl() for layer in module.modules() if isinstance(layer, BayesLinear)]
    if not terms:
        raise InputError(f"this {type(module).__name__} holds no BayesLinear layer")
    return torch.stack(terms).sum()


def dense_layers(network: nn.Module) -> list[BayesLinear]:
    """The layers of a `BayesLinear`, or of a `Sequential` of them with a ReLU between each two."""
    modules = list(network) if isinstance(network, nn.Sequential) else [network]
    for index, module in enumerate(modules):
        expected = nn.ReLU if index % 2 else BayesLinear
        if not isinstance(module, expected):
            raise InputError(
                f"module {index} is a {type(module).__name__} where a {expected.__name__} must be: "
                "only a Sequential of BayesLinear layers with a ReLU between each two is supported"
            )
    if len(modules) % 2 == 0:
        raise InputError("the network must end in a BayesLinear layer, with no ReLU after it")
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
