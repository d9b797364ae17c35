"""Priors over weights. Training needs only a prior's KL divergence and its two gradients."""

from dataclasses import dataclass
from math import inf, log

from torch import Tensor

from ..golden import InputError


@dataclass(frozen=True)
class GaussianPrior:
    """Every weight is independently normal, with mean 0 and standard deviation `sigma`."""

    sigma: float

    def __post_init__(self) -> None:
        if not 0 < self.sigma < inf:
            raise InputError(f"a prior's sigma must be positive and finite, not {self.sigma}")

    def kl(self, mu: Tensor, log_sigma: Tensor) -> Tensor:
        """KL(N(mu, sigma^2) || prior) in nats, summed over the weights."""
        moment = (mu.square() + (2 * log_sigma).exp()) / self.sigma**2
        return (log(self.sigma) - log_sigma + (moment - 1) / 2).sum()

    def add_mu_gradient(self, gradient: Tensor, mu: Tensor, weight: float) -> None:
        """Add `weight` times the KL's gradient in mu to `gradient`."""
        gradient.add_(mu, alpha=weight / self.sigma**2)

    def add_log_sigma_gradient(self, gradient: Tensor, variance: Tensor, weight: float) -> None:
        """Add `weight` times the KL's gradient in log sigma to `gradient`."""
        gradient.add_(variance, alpha=weight / self.sigma**2).sub_(weight)
