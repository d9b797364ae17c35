"""Live modules of the real libraries: what is read gives what the module itself gives."""

import copy

import numpy as np
import pytest
import torch
import torchbnn
from bayesian_torch import layers as bt
from bayesian_torch.models.dnn_to_bnn import dnn_to_bnn
from torch import nn
from torch.nn import functional as F

from bayesrtl.golden import InputError
from bayesrtl.golden.prediction import softmax
from bayesrtl.training import BayesLinear

BAYESIAN = ["reparameterization", "flipout", "blitz", "torchbnn", "ours"]


class Custom(nn.Module):
    def __init__(self, forward, **modules):
        super().__init__()
        self.run = forward
        for name, module in ({"a": nn.Linear(6, 6), "b": nn.Linear(6, 3)} | modules).items():
            self.add_module(name, module)

    def forward(self, x):
        return self.run(self, x)


def assert_same_distribution(ours, theirs):
    error = (ours.mean(1) - theirs.mean(1)) / theirs.std(1)
    assert np.abs(error).max() < 5 * np.sqrt(1 / theirs.shape[1] + 1 / ours.shape[1])
    assert ours.std(1).mean() == pytest.approx(theirs.std(1).mean(), rel=0.05)


@pytest.mark.parametrize("library", [*BAYESIAN, ["plain", "torchbnn"], ["blitz", "plain"]])
def test_it_samples_as_the_library_does(library, network, folded, own_samples, x):
    module, raw = network(library, [6, 12, 8], bias=False), 40 + 300 * x
    read = folded(module, raw, input_offset=40, input_scale=300)
    assert_same_distribution(read.sample(raw[:8], 2000), own_samples(module, x[:8], 300))


def test_it_follows_the_forward_method(folded, own_samples, x):
    def forward(m, x):
        assert not x.isnan().any()
        x = torch.flatten((0.5 - x.float()) / torch.tensor([[1.0], [4.0]]), 1)
        x = m.drop(m.first(x).relu_()) * 2
        return m.b(torch.clamp(m.a(x @ m.first.weight.T + 1), min=0)).log_softmax(-1).clone()

    module, images = Custom(forward, drop=nn.Dropout(), first=nn.Linear(6, 6)), x.reshape(-1, 2, 3)
    read = folded(module, images, task=None)
    assert read.preprocessing.shape == (2, 3) and read.outputs.classes == ("0", "1", "2")
    expected = np.exp(own_samples(module, images, 1))
    np.testing.assert_allclose(softmax(read.mean(images)[:, None]), expected, atol=1e-5)


def test_pairs_of_output_and_kl_pass_through(folded, x):
    def forward(m, x):
        x, kl = m.a(x)
        x, _ = m.drop(m.relu((x, kl)))
        x, more = m.b(x)
        return F.log_softmax(x, dim=1), kl + more

    layers = {"a": bt.LinearFlipout(6, 5), "b": bt.LinearReparameterization(5, 3)}
    module = Custom(forward, relu=bt.ReLU(), drop=bt.Dropout(), **layers)
    last = folded(module, x).layers[1]
    np.testing.assert_allclose(last.sigma.T, F.softplus(module.b.rho_weight).detach(), rtol=1e-5)


def test_a_converted_network_takes_images_and_is_left_as_it_was(folded, batch_norm, x):
    module = nn.Sequential(nn.Linear(6, 4), batch_norm(4), nn.ReLU(), nn.Linear(4, 2))
    priors = {"prior_mu": 0, "prior_sigma": 1, "posterior_mu_init": 0, "posterior_rho_init": -3}
    dnn_to_bnn(module, priors | {"type": "Flipout", "moped_enable": True, "moped_delta": 0.1})
    module[2].eval()
    before, generator = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    assert [k.library for k in folded(module, x.reshape(-1, 2, 3)).layers] == ["bayesian-torch"] * 2
    assert [each.training for each in module] == [True, True, False, True]
    assert all(torch.equal(value, before[key]) for key, value in module.state_dict().items())
    assert torch.equal(generator, torch.get_rng_state()) and not module[0]._forward_hooks


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("library", BAYESIAN)
def test_any_precision(library, dtype, network, folded, x):
    module = network(library, [6, 5, 3])
    assert folded(module, x).same_as(folded(module.to(dtype), x), rtol=0.03)


def test_batch_norm_is_folded_exactly(folded, batch_norm, own_samples, x):
    module = nn.Sequential(
        batch_norm(4, nn.BatchNorm2d),
        nn.Flatten(),
        *(BayesLinear(8, 7), batch_norm(7, eps=0.3), nn.ReLU()),
        *(batch_norm(7), nn.Linear(7, 4), batch_norm(4)),
    )
    images = np.resize(x, (48, 4, 1, 2))
    read = folded(module, images)
    assert not read.notes
    theirs = own_samples(module, images[:4].repeat(3000, axis=0), 1).reshape(4, 3000, -1)
    varying = [0, 2, 3]  # the last norm's second scale is zero
    assert_same_distribution(read.sample(images[:4], 3000)[..., varying], theirs[..., varying])


def test_batch_norm_before_a_bayesian_layer_keeps_the_spread(folded, batch_norm, own_samples, x):
    module = nn.Sequential(nn.Linear(6, 40), nn.ReLU(), batch_norm(40), BayesLinear(40, 3))
    read = folded(module, x)
    assert "2 (BatchNorm1d)" in read.notes[0] and "in a typical row" in read.notes[0]
    assert_same_distribution(read.sample(x, 500), own_samples(module, x, 300))


def test_one_logit_becomes_two_classes(folded, own_samples, x):
    module = nn.Sequential(BayesLinear(6, 1), nn.Sigmoid())
    ours = softmax(folded(module, x).sample(x, 2000))[..., 1:]
    assert_same_distribution(ours, own_samples(module, x, 500))


def test_columns_of_any_size_share_one_input_format(network, folded, own_samples, x):
    module, raw = network("torchbnn", [6, 3]), x * [1e-4, 1, 1, 50, 1e3, 0]
    read = folded(module, raw)
    peaks = np.abs(read.preprocessing.normalize(raw)).max(axis=0)
    np.testing.assert_allclose(peaks[[0, 3, 4, 5]], [0.25, 4, 4, 0])
    assert_same_distribution(read.sample(raw, 1000), own_samples(module, raw, 1000))


class OwnBayesian(nn.Linear):
    def forward(self, x):
        return F.linear(x, self.weight + 1e-6 * torch.randn_like(self.weight))


class Squashed(BayesLinear):
    def forward(self, x):
        return super().forward(x).tanh()


def through_a_view(m, x):
    h = m.a(x)
    h[:, :2].zero_()
    return m.b(h.relu())


def capped_in_place(m, x):
    h = m.a(x)
    h.data.clamp_(max=1e6)  # which changes none of these rows
    return m.b(h.relu())


def assigned(m, x):
    h = m.a(x).relu()
    h[:, :0] = 0
    return m.b(h)


def between(*modules):
    return nn.Sequential(BayesLinear(6, 6), *modules, BayesLinear(6, 3))


def as_image(*modules):
    return between(nn.Unflatten(1, (6, 1, 1)), *modules, nn.Flatten(), nn.ReLU())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: between(nn.Tanh()), r"tanh in 1 \(Tanh\) is not supported"),
        (lambda: between(nn.LeakyReLU(1e-9)), "leaky_relu"),
        (lambda: between(nn.ReLU6()), "ReLU6"),
        (lambda: between(nn.Sigmoid()), "Sigmoid.*before the network's end"),
        (lambda: between(nn.LayerNorm(6), nn.ReLU()), "layer_norm"),
        (lambda: between(), "no ReLU between them"),
        (lambda: between(nn.ReLU(), nn.BatchNorm1d(6), nn.ReLU()), "follows no dense layer"),
        (lambda: between(nn.BatchNorm1d(6, track_running_stats=False)), "own statistics"),
        (lambda: as_image(torchbnn.BayesBatchNorm2d(0, 1, 6)), "Bayesian batch norm"),
        (lambda: nn.Sequential(nn.Linear(6, 3), nn.ReLU()), "ReLU after the last layer"),
        (lambda: nn.Sequential(nn.Linear(6, 3), nn.Sigmoid()), "over 3 outputs"),
        (lambda: nn.Sequential(nn.Linear(6, 3), nn.Softmax(0)), "another axis"),
        (lambda: nn.Sequential(nn.Unflatten(1, (2, 3)), nn.Linear(3, 2)), "along one axis"),
        (lambda: nn.Linear(5, 3), r"fails on rows of shape \(6,\)"),
        (lambda: OwnBayesian(6, 3), "other weights in each run"),
        (lambda: Squashed(6, 3), "does not give what its means and sigmas say"),
        (lambda: Custom(lambda m, x: m.b(x + m.a(x).relu())), "joins two branches"),
        (lambda: Custom(lambda m, x: m.b(F.dropout(m.a(x).relu()))), "evaluation mode too"),
        (lambda: Custom(lambda m, x: m.b(m.a(x).clamp(0, 1e6))), "clamp"),
        (lambda: Custom(lambda m, x: m.b(x)[:, :2]), "getitem"),
        (lambda: Custom(lambda m, x: (m.a(x), m.b(x))), "returns 2 tensors"),
        (lambda: Custom(lambda m, x: m.b(torch.from_numpy(x.numpy()))), "returns 0 tensors"),
        (lambda: Custom(through_a_view), "changed in place"),
        (lambda: Custom(capped_in_place), "clamp.*changed in place"),
        (lambda: Custom(lambda m, x: m.b(x / x.max().item())), "other weights in each run"),
        (lambda: Custom(assigned), "setitem"),
    ],
)
def test_what_is_not_supported_is_named(make, words, folded, x):
    with pytest.raises(InputError, match=words):
        folded(make(), x)


def test_casts_change_nothing(folded, x):
    cast = Custom(lambda m, x: m.b(x.type(torch.float32).type_as(next(m.parameters()))))
    assert folded(cast, x).same_as(folded(cast.b, x))


def test_frozen_layers_are_refused(network, folded, x):
    blitz, bnn = network("blitz", [6, 3]), network("torchbnn", [6, 3])
    blitz.fc1.freeze = True
    bnn.fc1.freeze()
    for module in (blitz, bnn):
        with pytest.raises(InputError, match="unfreeze"):
            folded(module, x)
