"""The Bayesian layer, and the trainer's own gradients against autograd's."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from torch.distributions import Normal
from torch.nn.functional import cross_entropy, linear

from bayesrtl.golden import InputError
from bayesrtl.training import (
    BayesLinear,
    GaussianPrior,
    ScaleMixturePrior,
    Training,
    fit,
    kl_divergence,
)
from bayesrtl.training.elbo import ElboGradients
from bayesrtl.training.likelihoods import Categorical, Gaussian
from bayesrtl.training.randomness import Jitter
from bayesrtl.training.whitening import Whitener

GAUSSIAN, MIXTURE = GaussianPrior(0.7), ScaleMixturePrior(1.0, 0.3, 0.4)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random_layer(inputs, outputs, prior=GAUSSIAN):
    layer = BayesLinear(inputs, outputs, prior=prior, initial_sigma=0.5).double()
    for parameter in layer.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return layer


def test_outputs_are_distributed_as_with_sampled_weights():
    layer, x, draws = random_layer(4, 3).requires_grad_(False), torch.randn(4).double(), 50_000
    weights = Normal(layer.mu, layer.log_sigma.exp()).sample([draws])
    expected = weights @ x + Normal(layer.bias_mu, layer.bias_log_sigma.exp()).sample([draws])
    got = layer(x.expand(draws, 4))
    torch.testing.assert_close(got.mean(0), expected.mean(0), atol=0.03, rtol=0)
    torch.testing.assert_close(got.std(0), expected.std(0), atol=0, rtol=0.02)


def test_kl_is_summed_over_weights_and_biases():
    layer = random_layer(4, 3)
    expected = sum(
        torch.distributions.kl_divergence(Normal(mu, log_sigma.exp()), Normal(0, 0.7)).sum()
        for mu, log_sigma in ((layer.mu, layer.log_sigma), (layer.bias_mu, layer.bias_log_sigma))
    )
    torch.testing.assert_close(kl_divergence(torch.nn.Sequential(layer)), expected)


@pytest.mark.parametrize("sizes", [(5, 3), (5, 7, 4, 3)])
@pytest.mark.parametrize("estimator", ["full", "means"])
@pytest.mark.parametrize("prior", [GAUSSIAN, MIXTURE])
@pytest.mark.parametrize("regress", [False, True])
def test_gradients_agree_with_autograd(sizes, estimator, prior, regress):
    layers = [random_layer(i, o, prior) for i, o in pairwise(sizes)]
    x, y, draws = torch.randn(6, 5).double(), torch.arange(6) % 3, []
    likelihood, noise = Categorical(3), np.array([0.5, 1, 2])
    if regress:
        y = torch.randn(6, 3).double()
        likelihood = Gaussian(y, noise)

    def normal(*shape):
        draws.append(torch.randn(shape).double())
        return draws[-1]

    gradients = ElboGradients(layers, likelihood, kl_scale=0.02, sparsity=0.1, normal=normal)
    with torch.no_grad():
        getattr(gradients, estimator)(x, y)

    loss = 0.02 * sum(layer.kl() for layer in layers)
    for layer in layers:
        if estimator == "full":
            mean, std = layer.moments(x)
            x = mean + std * draws.pop(0)
        else:
            weight = layer.mu + layer.log_sigma.exp() * draws.pop(0)
            x = linear(x, weight, layer.bias_mu + layer.bias_log_sigma.exp() * draws.pop(0))
        if layer is not layers[-1]:
            x = x.relu()
            loss = loss + 0.1 * x.sum(1).mean()
    learned = [
        parameter
        for layer in layers
        for name, parameter in layer.named_parameters()
        if estimator == "full" or name.endswith("mu")
    ]
    misfit = (
        -Normal(x, torch.tensor(noise)).log_prob(y).sum() / 6 if regress else cross_entropy(x, y)
    )
    expected = torch.autograd.grad(loss + misfit, learned)
    torch.testing.assert_close([parameter.grad for parameter in learned], list(expected))


@pytest.mark.parametrize("x", [torch.arange(640.0).view(10, 64).sin() + 5, torch.zeros(1, 64)])
def test_whitening_is_positive_definite(x):
    whitener, matrix = Whitener(64, 12, 0.5, torch.Generator().manual_seed(0)), torch.eye(64)
    whitener.observe(x)
    whitener.apply(matrix)
    eigenvalues = torch.linalg.eigvalsh(matrix)
    assert 0.009 < eigenvalues.min() <= eigenvalues.max() < 1.001


def test_both_optimizers_fit_in_a_short_run():
    x, y = load_digits(return_X_y=True)

    def loss(optimizer):
        settings = Training(epochs=4, batch_size=128, initial_sigma=0.03, optimizer=optimizer)
        logits = fit(x / 16, y, hidden=(200, 200), settings=settings)(torch.tensor(x / 16).float())
        return torch.nn.functional.cross_entropy(logits, torch.tensor(y)).item()

    losses = {loss("sprint"), loss("steady")}
    assert len(losses) == 2 and max(losses) < 0.2


def test_jitter_reaches_every_neighbouring_pixel():
    image = torch.zeros(1, 4, 5)
    image[0, 1, 2] = 1
    moved = Jitter(image, 1, torch.Generator().manual_seed(0))(torch.zeros(200, dtype=torch.long))
    assert moved.sum(1).eq(1).all()
    assert set(moved.argmax(1).tolist()) == {5 * r + c for r in (0, 1, 2) for c in (1, 2, 3)}


def test_sigma_shrinks_only_where_the_data_speaks():
    y = np.arange(256) % 2
    x = np.stack([np.random.default_rng(0).normal(y - 0.5, 1), np.zeros(256)], axis=1)
    settings = Training(epochs=500, kl_weight=1, prior_sigma=1)
    sigma = fit(x, y, hidden=(), settings=settings)[0].log_sigma.exp()
    assert sigma[:, 0].max() < 0.25 and sigma[:, 1].min() > 0.8


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_divergence_is_an_error(rate):
    x, y = np.random.default_rng(0).normal(size=(64, 4)), np.arange(64) % 2
    with pytest.raises(InputError, match=r"diverged.*learning_rate"):
        fit(x, y, hidden=(8,), settings=Training(epochs=20, learning_rate=rate))
