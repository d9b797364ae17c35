"""The torch layers and the twins: one kernel for all positions, and golden's own numbers."""

import tracemalloc

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import conv2d, unfold

from bayesrtl.golden import Convolution, FloatLayer, InputError, Keys, Pool, Window
from bayesrtl.golden.posterior import sample_outputs
from bayesrtl.training import BayesConv1d, BayesConv2d, GaussianPrior, LayerFormat, kl_divergence
from bayesrtl.training.quantizer import Quantizer, Widths
from bayesrtl.training.randomness import Jitter
from bayesrtl.training.twin import FloatTwin, seeded_logits

DRAWS = 4000


def analytic(windows, sigma, bias_sigma):
    """Between the positions of one channel, for `windows[position, value]` and one kernel."""
    return (windows * sigma**2) @ windows.T + bias_sigma**2


def agrees(outputs, wanted):
    """Within five standard errors, for `outputs[draw, position]`."""
    error = np.sqrt((np.outer(wanted.diagonal(), wanted.diagonal()) + wanted**2) / len(outputs))
    return bool((abs(np.cov(outputs.T) - wanted) < 5 * error).all())


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("dims", [1, 2])
@torch.no_grad()
def test_positions_covary_as_under_one_kernel(dims, training):
    kind, shape = {1: (BayesConv1d, (2, 1, 9)), 2: (BayesConv2d, (2, 4, 5))}[dims]
    layer = kind(2, 3, 3, stride=2, padding=1, rows_per_draw=2).train(training)
    layer.log_sigma.uniform_(-2, 0)
    layer.bias_log_sigma.fill_(-1)
    x, kernel = torch.rand(1, *shape), (3, 3) if dims == 2 else (1, 3)
    windows = unfold(x, kernel, padding=(dims - 1, 1), stride=2)[0].T.numpy()
    wanted = analytic(windows, layer.log_sigma[1].exp().flatten().numpy(), np.exp(-1))

    rows = x.squeeze(2).expand(DRAWS * (1 + training), *[-1] * (dims + 1))
    outputs = layer(rows)[:, 1].flatten(1).numpy()
    assert np.array_equal(outputs[0], outputs[1]) == training
    assert agrees(outputs[:: 1 + training], wanted)
    fresh = np.random.default_rng(0).normal(size=(DRAWS, len(wanted))) * wanted.diagonal() ** 0.5
    assert not agrees(fresh, wanted)


def layers(conv, sigma):
    random = np.random.default_rng(0)

    def layer(inputs, outputs, sigma, conv=None):
        mu = random.normal(size=(inputs + 1, outputs)).astype(np.float32) / inputs**0.5
        sigmas = (sigma * random.uniform(0.5, 2, mu.shape)).astype(np.float32)
        return FloatLayer(mu[1:], sigmas[1:], mu[0], sigmas[0], bool(conv), conv)

    return [layer(conv.window.area * 2, 3, sigma, conv), layer(np.prod(conv.pooled) * 3, 4, 0.05)]


def test_the_twin_that_quantization_tunes_shares_its_kernel():
    conv = Convolution((3, 4), Window((2, 3), padding=(0, 1)))
    layer, x = layers(conv, 0.2)[0], torch.rand(1, 24)
    outputs = seeded_logits([FloatTwin(layer)], x, samples=DRAWS, seed=0)[0, :, 1::3].numpy()
    assert agrees(
        outputs, analytic(conv.unfold(x.numpy())[0], layer.sigma[:, 1], layer.bias_sigma[1])
    )


POOLS = [
    (),
    (Pool((3, 2), (2, 1), (2, 1)),),
    (Pool((2, 2), (2, 2), (1, 0), "average"),),
    (Pool((2, 2), (1, 1)), Pool((3, 3), kind="average")),
]


@pytest.mark.parametrize("pools", POOLS)
@torch.no_grad()
def test_a_deterministic_twin_rounds_as_golden_does(pools):
    posterior = layers(Convolution((7, 6), Window((3, 2), (2, 1), (1, 0)), pools), 0)
    formats, x = [LayerFormat().as_deterministic(), LayerFormat()], torch.randn(50, 84)
    quantizer = Quantizer(posterior, formats, x, signed=True, generator=torch.manual_seed(0))
    twins = quantizer([Widths(5, 0, 5), Widths(4, 2, 4)])
    (first, last), layer = twins.layers, twins.to_golden().layers[0]
    codes = layer.spec.x.saturate(np.floor(x.numpy() / first.step + 0.5).astype(int))
    exact = layer.activate(layer.sums(codes, Keys.grid(0, np.arange(50), 1), 0))
    given = first.draw(x, torch.empty(0)).numpy() / last.step
    assert np.mean(exact > 0) > 0.3
    # A sum that lies half way between two codes may round either way in floats.
    assert np.mean(layer.spec.y.saturate(np.floor(given + 0.501)) != exact) < 0.01


def test_a_quantized_twin_has_goldens_variance():
    posterior, x = layers(Convolution((3, 3), Window((2, 2))), 0.1), torch.rand(50, 18)
    quantizer = Quantizer(
        posterior, [LayerFormat()] * 2, x, signed=False, generator=torch.manual_seed(0)
    )
    twins = quantizer([Widths(5, 2, 5)] * 2)
    twin, layer = twins.layers[0], twins.to_golden().layers[0]
    codes = layer.spec.x.saturate(np.floor(x[:1].numpy() / twin.step + 0.5).astype(int))
    sums = layer.sums(codes.repeat(DRAWS, 0), Keys.grid(0, np.arange(DRAWS), 1), 0)
    drawn = seeded_logits([twin], x[:1], samples=DRAWS, seed=0)[0].numpy() / layer.scale
    assert drawn.std(0) == pytest.approx(sums.std(0), rel=0.07)


def test_a_layer_is_an_ordinary_module():
    layer = BayesConv2d(2, 3, (3, 1), padding="same", prior=GaussianPrior(0.5)).double()
    network, x = nn.Sequential(layer, nn.ReLU()), torch.rand(5, 2, 4, 4).double()
    mu = torch.cat([layer.mu.flatten(), layer.bias_mu])
    posterior = torch.distributions.Normal(mu, 0.05 * 0.5)
    wanted = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 0.5))
    assert kl_divergence(network).item() == pytest.approx(wanted.sum().item())
    network(x).sum().backward()
    assert all(parameter.grad.any() for parameter in layer.parameters())
    layer.log_sigma.data.fill_(-30)
    layer.bias_log_sigma.data.fill_(-30)
    assert torch.allclose(layer(x[0]), conv2d(x[0], layer.mu, layer.bias_mu, padding="same"))
    with pytest.raises(InputError, match="cannot be equal on both sides"):
        BayesConv1d(1, 1, 4, padding="same")


def test_jitter_moves_a_signal_along_itself_and_keeps_its_channels_together():
    signal = torch.zeros(1, 1, 7, 2)
    signal[0, 0, 2] = torch.tensor([1.0, 2.0])
    jitter = Jitter(signal, 1, torch.Generator().manual_seed(0), flip=True)
    moved = jitter(torch.zeros(100, dtype=torch.long)).view(100, 7, 2)
    assert (moved.sum(1) == torch.tensor([1, 2])).all()
    places = moved[..., 0].argmax(1)
    assert (set(places[1::2].tolist()), set(places[::2].tolist())) == ({1, 2, 3}, {3, 4, 5})


def test_the_float_model_holds_few_maps_at_once(monkeypatch):
    def layer(shape, conv=None):
        weights, biases = np.ones(shape, np.float32), np.ones(shape[1], np.float32)
        return FloatLayer(weights, weights, biases, biases, True, conv)

    layers = layer((1, 8), Convolution((32, 32), Window((1, 1)))), layer((8192, 2))
    x = np.ones((40, 1024), np.float32)
    monkeypatch.setattr("bayesrtl.golden.posterior._VALUES_AT_ONCE", 1 << 16)
    tracemalloc.start()
    sample_outputs(layers, x, samples=10, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20  # all 400 maps take 13 MB
