"""Priors over weights. Training needs only a prior's KL divergence and its two gradients."""

from dataclasses import dataclass
from math import inf, log, sqrt

import torch
from torch import Tensor

from ..golden import InputError


def _gaussian_kl(mu: Tensor, log_sigma: Tensor, prior_sigma: float) -> Tensor:
    moment = (mu.square() + (2 * log_sigma).exp()) / prior_sigma**2
    return log(prior_sigma) - log_sigma + (moment - 1) / 2


@dataclass(frozen=True)
class GaussianPrior:
    """Every weight is independently normal, with mean 0 and standard deviation `sigma`."""

    sigma: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.sigma < inf:
            raise InputError(f"a prior's sigma must be positive and finite, not {self.sigma}")

    def kl(self, mu: Tensor, log_sigma: Tensor) -> Tensor:
        """KL(N(mu, sigma^2) || prior) in nats, summed over the weights."""
        return _gaussian_kl(mu, log_sigma, self.sigma).sum()

    def add_mu_gradient(self, gradient: Tensor, mu: Tensor, sigma: Tensor, weight: float) -> None:
        """Add `weight` times the KL's gradient in mu to `gradient`."""
        gradient.add_(mu, alpha=weight / self.sigma**2)

    def add_log_sigma_gradient(
        self, gradient: Tensor, mu: Tensor, variance: Tensor, weight: float
    ) -> None:
        """Add `weight` times the KL's gradient in log sigma to `gradient`."""
        gradient.add_(variance, alpha=weight / self.sigma**2).sub_(weight)


@dataclass(frozen=True)
class ScaleMixturePrior:
    """Bayes by Backprop's prior: `wide_share * N(0, wide^2) + (1 - wide_share) * N(0, narrow^2)`.

    Its KL divergence has no closed form. `kl` is the upper bound `-log sum(share * exp(-KL))`
    over the two parts, which needs no draws and leaves the objective a bound on the evidence.
    It is tight for a weight that clearly belongs to one part.
    """

    wide: float = 1.0
    narrow: float = 0.0025
    wide_share: float = 0.5

    def __post_init__(self) -> None:
        if not (0 < self.narrow < self.wide < inf and 0 < self.wide_share < 1):
            raise InputError(
                "a scale mixture needs 0 < narrow < wide and 0 < wide_share < 1, not "
                f"narrow {self.narrow}, wide {self.wide} and wide_share {self.wide_share}"
            )

    @property
    def sigma(self) -> float:
        """The standard deviation of the whole mixture."""
        return sqrt(self.wide_share * self.wide**2 + (1 - self.wide_share) * self.narrow**2)

    def kl(self, mu: Tensor, log_sigma: Tensor) -> Tensor:
        wide = log(self.wide_share) - _gaussian_kl(mu, log_sigma, self.wide)
        narrow = log(1 - self.wide_share) - _gaussian_kl(mu, log_sigma, self.narrow)
        return -torch.logaddexp(wide, narrow).sum()

    def add_mu_gradient(self, gradient: Tensor, mu: Tensor, sigma: Tensor, weight: float) -> None:
        gradient.addcmul_(mu, self._precision(mu, sigma * sigma), value=weight)

    def add_log_sigma_gradient(
        self, gradient: Tensor, mu: Tensor, variance: Tensor, weight: float
    ) -> None:
        gradient.addcmul_(variance, self._precision(mu, variance), value=weight).sub_(weight)

    def _precision(self, mu: Tensor, variance: Tensor) -> Tensor:
        """Each weight feels a Gaussian prior: the parts, weighted by how well they explain it."""
        gap = self.narrow**-2 - self.wide**-2
        odds = log((1 - self.wide_share) * self.wide / (self.wide_share * self.narrow))
        # The floor keeps the sigmoid clear of denormal numbers, which are slow.
        narrow = variance.addcmul(mu, mu).mul_(-gap / 2).add_(odds).clamp_(min=-60).sigmoid_()
        return narrow.mul_(gap).add_(self.wide**-2)


Prior = GaussianPrior | ScaleMixturePrior


def default_prior(inputs: int) -> GaussianPrior:
    """For a neuron that sums so many inputs."""
    return GaussianPrior(2 * inputs**-0.5)
