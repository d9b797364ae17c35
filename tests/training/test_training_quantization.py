"""The torch twins against golden, and the search for formats."""

import numpy as np
import pytest
import torch
from torch import nn

from bayesrtl.golden import CheckError, InputError, IntFormat, Keys
from bayesrtl.training import BayesLinear, Dataset, LayerFormat, Quantization, quantize
from bayesrtl.training.calibration import Histogram, input_step
from bayesrtl.training.classification import ClassificationTask
from bayesrtl.training.judge import Judge
from bayesrtl.training.quantizer import Quantizer, Widths
from bayesrtl.training.search import FormatSearch
from bayesrtl.training.twin import FloatTwin

LINEAR = LayerFormat(coding="linear", probit_in_bits=6, probit_out_bits=7)


def network(octaves=(1, 1)):
    """12-8-3, with each layer's sigmas spread over so many octaves."""
    torch.manual_seed(0)
    layers = [BayesLinear(12, 8), BayesLinear(8, 3)]
    for layer, spread in zip(layers, octaves, strict=True):
        layer.log_sigma.data += np.log(2) * spread * (torch.rand_like(layer.mu) - 0.5)
        layer.bias_mu.data.normal_(0.3, 0.3)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1])


def posterior(net):
    return [net[0].to_golden(relu=True), net[2].to_golden(relu=False)]


def dataset(net):
    x = torch.randn(400, 12)
    y = net(x).argmax(1).numpy()
    y[:3] = range(3)
    return Dataset.from_arrays(x.numpy(), y)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("fixed", "widths"), [(LayerFormat(), (4, 2, 4)), (LINEAR, (7, 4, 7))])
def test_twins_agree_with_golden(signed, fixed, widths):
    layers = posterior(network(octaves=(3, 3)))
    x = torch.randn(200, 12) if signed else torch.rand(200, 12)
    quantizer = Quantizer(layers, [fixed] * 2, x, signed=signed, generator=torch.manual_seed(1))
    twins = quantizer([Widths(*widths)] * 2)
    golden, passes = twins.to_golden(), 20_000
    first = golden.layers[0].spec.x
    codes = first.saturate(np.floor(x[:1].numpy() / twins.layers[0].step + 0.5).astype(int))
    values = golden.activations(codes.repeat(passes, 0), Keys.grid(0, np.arange(passes), 1))

    real = x[:1]
    for index, (twin, layer) in enumerate(zip(twins.layers, golden.layers, strict=True)):
        row = values[index][:1]
        sums = layer.sums(row.repeat(passes, 0), Keys.grid(0, np.arange(passes), 1), index)
        sums = sums - ((1 << layer.shift) >> 1)
        mean, std = (v[0].detach().numpy() / layer.scale for v in twin.moments(real))
        exact = row[0] @ (layer.mu << layer.spec.weight.mu_shift) + layer.bias_mu
        assert np.array_equal(np.rint(mean), exact - ((1 << layer.shift) >> 1))
        assert sums.std(axis=0) == pytest.approx(std, rel=0.03)
        # The next twin must round this very draw as golden's shift does.
        real = torch.tensor((sums[:1] + 0.25) * layer.scale, dtype=torch.float32)


def test_the_output_layer_cannot_saturate():
    layers, x = posterior(network()), torch.randn(50, 12)
    quantizer = Quantizer(
        layers, [LayerFormat()] * 2, x, signed=True, generator=torch.manual_seed(1)
    )
    narrow, wide = (quantizer([Widths(n, 2, n)] * 2).to_golden().layers[-1] for n in (4, 16))
    assert narrow.shift == 0
    assert wide.spec.sum.bits - wide.shift == 32 == wide.spec.y.bits


def test_one_easy_validation_row_cannot_hide_a_wrong_uncertainty():
    net = network()
    reference = [FloatTwin(layer) for layer in posterior(net)]
    net[0].log_sigma.data += 1
    wrong = [FloatTwin(layer) for layer in posterior(net)]
    # The weights' sigma has no effect on a row of zeros.
    easy, label = torch.zeros(1, 12), np.zeros(1, int)
    judge = Judge(
        reference, easy, label, torch.randn(100, 12), ClassificationTask(), torch.manual_seed(1)
    )
    assert judge.verdict(reference).std_error == 0
    assert judge.verdict(wrong).std_error > 0.1


def test_the_search_widens_only_what_is_free_and_fits():
    net = network()
    settings = Quantization(steps=30, layers=[LayerFormat(mu_bits=6, activation_bits=7), LINEAR])
    model = quantize(net, dataset(net), settings=settings, memory_bits=1200)
    first, last = (layer.spec for layer in model.network.layers)
    assert (first.weight.mu_bits, first.x.bits, first.x.signed) == (6, 7, True)
    assert (last.weight.coding, last.weight.probit.in_bits) == ("linear", 6)
    assert 13 * 8 * first.weight.stored_bits + 9 * 3 * last.weight.stored_bits <= 1200
    assert model.quality["validation"]["std_ratio"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("memory_bits", "mu_bits"), [(10**6, 9), (900, 4)])
def test_the_search_starts_at_least_bits_if_they_fit(memory_bits, mu_bits):
    net = network()
    settings = Quantization(steps=0, least_bits=9, std_tolerance=1, accuracy_tolerance=1)
    model = quantize(net, dataset(net), settings=settings, memory_bits=memory_bits)
    assert [k.spec.weight.mu_bits for k in model.network.layers] == [mu_bits] * 2


def test_every_field_of_a_format_can_be_fixed():
    net = network()
    widths = {"mu_bits": 6, "sigma_bits": 3, "activation_bits": 7}
    first = LayerFormat(**widths, mu_shift=3, sigma_shift=1, signed=True)
    settings, data = Quantization(steps=0, std_tolerance=1, layers=[first, {}]), dataset(net)
    np.abs(data.train.x, out=data.train.x)
    spec = quantize(net, data, settings=settings).network.layers[0].spec
    assert (spec.weight.mu_shift, spec.weight.sigma_shift, spec.x.signed) == (3, 1, True)
    with pytest.raises(InputError, match="must be signed"):
        quantize(net, dataset(net), settings=Quantization(layers=[{"signed": False}, {}]))


def test_bits_that_gain_nothing_are_not_added():
    """The last layer's two bits of mu lose so much that no other width matters."""
    net, formats = network(), [LayerFormat(), LayerFormat(mu_bits=2, sigma_bits=1)]
    layers, x = posterior(net), torch.randn(200, 12)
    quantizer = Quantizer(layers, formats, x, signed=True, generator=torch.manual_seed(1))
    task, labels = ClassificationTask(), np.zeros(200, int)
    judge = Judge(quantizer.float_layers, x, labels, x, task, torch.manual_seed(1))
    search = FormatSearch(quantizer, judge, Quantization(), 10**6)
    search._widen(goal=0)
    assert max(max(k.mu_bits, k.activation_bits) for k in search._widths) <= 6


def test_inputs_on_a_grid_use_all_their_bits():
    counts = Histogram(np.arange(17) / 16)
    assert input_step(counts, IntFormat(12)) * 4095 <= 2


def test_weights_that_are_not_finite_are_refused():
    net = network()
    data = dataset(net)
    net[2].mu.data[0, 0] = torch.nan
    with pytest.raises(InputError, match="NaN or infinite"):
        quantize(net, data)


def test_a_tighter_tolerance_buys_wider_formats():
    net = network(octaves=(4, 4))
    data, bits = dataset(net), []
    for tolerance in (0.5, 0.001):
        settings = Quantization(steps=0, accuracy_tolerance=tolerance)
        layers = quantize(net, data, settings=settings).network.layers
        bits.append(sum(k.spec.weight.stored_bits + k.spec.x.bits for k in layers))
    assert bits[0] < bits[1]


@pytest.mark.parametrize("starved", [0, 1])
def test_a_failure_names_the_layer(starved):
    net, formats = network(), [LayerFormat(), LayerFormat()]
    formats[starved] = LayerFormat(mu_bits=2, sigma_bits=1, activation_bits=2)
    with pytest.raises(CheckError, match=rf"Layer {starved} \(2-bit mu, 1-bit sigma, 2-bit input"):
        quantize(net, dataset(net), settings=Quantization(steps=0, layers=formats))


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([BayesLinear(12, 8), nn.Tanh(), BayesLinear(8, 3)], r"tanh in 1 \(Tanh\)"),
        ([nn.Linear(12, 3)], "no Bayesian layer"),
        ([BayesLinear(12, 3), nn.ReLU()], "a ReLU after the last layer"),
        ([BayesLinear(12, 8), nn.ReLU(), BayesLinear(7, 3)], "layer 1 takes 7"),
        ([BayesLinear(12, 4)], "4 outputs.*3 classes"),
    ],
)
def test_unsupported_networks(modules, message):
    with pytest.raises(InputError, match=message):
        quantize(nn.Sequential(*modules), dataset(network()))
