"""Networks of the real libraries, and what the importer reads from them."""

from itertools import pairwise

import numpy as np
import pytest
import torch
import torchbnn
from bayesian_torch.layers import LinearFlipout, LinearReparameterization
from blitz.modules import BayesianLinear
from seeding import seeded  # noqa: F401
from torch import nn

from bayesrtl.golden import FloatLayer
from bayesrtl.golden.posterior import sample_outputs
from bayesrtl.training import BayesLinear
from bayesrtl.training.importers.folding import fold
from bayesrtl.training.importers.pipeline import read_network
from bayesrtl.training.importers.rows import Rows
from bayesrtl.training.importers.stated import Stated

LAYERS = {
    "reparameterization": LinearReparameterization,
    "flipout": LinearFlipout,
    "blitz": lambda i, o, bias=True: BayesianLinear(i, o, bias, posterior_rho_init=-4.0),
    "torchbnn": lambda i, o, bias=True: torchbnn.BayesLinear(0, 0.05, i, o, bias),
    "ours": lambda i, o, bias=True: BayesLinear(i, o),
    "plain": nn.Linear,
}


class Network(nn.Module):
    """Layers fc1, fc2 and so on, with a functional ReLU between each two. `bias` is fc1's."""

    def __init__(self, libraries, sizes, bias=True):
        super().__init__()
        libraries = [libraries] * (len(sizes) - 1) if isinstance(libraries, str) else libraries
        for index, (library, size) in enumerate(zip(libraries, pairwise(sizes), strict=True)):
            self.add_module(f"fc{index + 1}", LAYERS[library](*size, bias=bias or index > 0))

    def forward(self, x):
        x = x.view(x.size(0), -1)
        for index, layer in enumerate(self.children()):
            x = layer(nn.functional.relu(x) if index else x)
            x = x[0] if isinstance(x, tuple) else x
        return x


class Folded:
    """The float network that the importer makes of `source`, before any quantization."""

    def __init__(self, source, x, y=None, **statements):
        statements = statements if y is not None else {"task": "classify"} | statements
        stages, self.outputs, _ = read_network(source, Rows(x, y), Stated(**statements))
        self.preprocessing, self.layers, self.notes = fold(stages, x)

    def mean(self, x):
        x = self.preprocessing.normalize(x)
        for index, layer in enumerate(self.layers):
            x = layer(np.maximum(x, 0) if index else x)
        return x

    def sample(self, x, samples):
        layers = [
            FloatLayer(k.mu, k.sigma, k.bias_mu, k.bias_sigma, k is not self.layers[-1])
            for k in self.layers
        ]
        return sample_outputs(layers, self.preprocessing.normalize(x), samples=samples, seed=0)

    def same_as(self, other, rtol=1e-6):
        return all(
            np.allclose(getattr(a, key), getattr(b, key), rtol, rtol / 10)
            for a, b in zip(self.layers, other.layers, strict=True)
            for key in ("mu", "sigma", "bias_mu", "bias_sigma")
        )


@pytest.fixture
def network():
    return Network


@pytest.fixture
def folded():
    return Folded


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(64, 6))


@pytest.fixture
def own_samples():
    """A module's own outputs `[row, sample, output]`."""

    @torch.no_grad()
    def sample(module, x, samples):
        rows = torch.tensor(x, dtype=torch.float32)
        return torch.stack([module.eval()(rows) for _ in range(samples)], 1).numpy()

    return sample


@pytest.fixture
def batch_norm():
    """A batch norm with statistics of its own, and scales of both signs and of zero."""

    def make(width, kind=nn.BatchNorm1d, **options):
        norm = kind(width, **options)
        norm.running_mean.uniform_(0, 0.5)
        norm.running_var.uniform_(0.2, 2)
        norm.weight.data = torch.linspace(-1, 2, width).round(decimals=1)
        norm.bias.data.normal_(0, 0.3)
        return norm

    return make
