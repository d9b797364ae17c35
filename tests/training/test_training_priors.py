"""The scale mixture against quadrature, and priors from a recipe to the layers."""

import numpy as np
import pytest
import torch
from scipy.integrate import trapezoid
from scipy.stats import norm

from bayesrtl.golden import InputError
from bayesrtl.training import GaussianPrior, ScaleMixturePrior, Training, fit

PRIOR = ScaleMixturePrior(wide=1.0, narrow=0.0025, wide_share=0.25)


def exact_kl(mu, log_sigma):
    q = norm(mu, np.exp(log_sigma))
    w = mu + q.std() * np.linspace(-8, 8, 40_001)
    log_p = np.logaddexp(np.log(0.25) + norm.logpdf(w), np.log(0.75) + norm.logpdf(w, 0, 0.0025))
    return trapezoid(q.pdf(w) * (q.logpdf(w) - log_p), w)


def bound(mu, log_sigma):
    return float(PRIOR.kl(*torch.tensor([mu, log_sigma], dtype=torch.float64)))


@pytest.mark.parametrize("mu", [0, 0.004, 0.01, 0.5])
@pytest.mark.parametrize("sigma", [0.001, 0.01, 0.1, 1])
def test_the_mixtures_kl_is_an_upper_bound(mu, sigma):
    assert bound(mu, np.log(sigma)) >= exact_kl(mu, np.log(sigma)) - 1e-6


@pytest.mark.parametrize(("mu", "sigma"), [(0.5, 0.05), (-2, 0.3), (0.001, 0.001)])
def test_it_is_tight_for_a_weight_in_one_part(mu, sigma):
    point = np.array([mu, np.log(sigma)])
    assert bound(*point) == pytest.approx(exact_kl(*point), abs=0.01)
    slopes = [(exact_kl(*point + h) - exact_kl(*point - h)) / 2e-6 for h in 1e-6 * np.eye(2)]
    gradient, (mu, sigma) = torch.zeros(2).double(), torch.tensor([mu, sigma]).double()
    PRIOR.add_mu_gradient(gradient[0], mu, sigma, 1.0)
    PRIOR.add_log_sigma_gradient(gradient[1], mu, sigma**2, 1.0)
    assert gradient.tolist() == pytest.approx(slopes, rel=0.01)


@pytest.mark.parametrize("values", [(1, 1, 0.5), (1, 0, 0.5), (1, 0.1, 1), (np.nan, 0.1, 0.5)])
def test_bad_mixtures(values):
    with pytest.raises(InputError, match="scale mixture"):
        ScaleMixturePrior(*values)


def test_the_mixture_prunes_what_the_standard_normal_leaves():
    x = np.random.default_rng(0).normal(size=(200, 9))
    y, mixture = x[:, :1] + 0.5 * x[:, 8:], {"wide": 1, "narrow": 0.01}
    normal, sparse = (
        fit(x[:, :8], y, hidden=(), settings=Training(prior_sigma=p, kl_weight=1, epochs=600))[0]
        for p in (1, mixture)
    )
    assert (normal.prior, sparse.prior) == (GaussianPrior(), ScaleMixturePrior(1, 0.01))
    assert sparse.mu[0, 0].item() == pytest.approx(1, abs=0.1)
    assert sparse.mu[0, 1:].abs().median() < normal.mu[0, 1:].abs().median() / 4
