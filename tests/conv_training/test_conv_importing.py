"""Convolutional networks from elsewhere: what is read must be what they compute."""

import json
import re

import numpy as np
import pytest
import torch
import torchbnn
from bayesian_torch import layers as bayesian_torch
from blitz import modules as blitz
from PIL import Image
from torch import nn
from torch.nn import functional

from bayesrtl import golden, training
from bayesrtl.golden import InputError
from bayesrtl.golden.posterior import sample_outputs
from bayesrtl.training.importers.folding import fold
from bayesrtl.training.importers.pipeline import read_network
from bayesrtl.training.importers.rows import Rows
from bayesrtl.training.importers.stages import posterior_of
from bayesrtl.training.importers.stated import Stated

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

IMAGE, SIGNAL = (3, 8, 10), (3, 20)
LIBRARIES = {
    "reparameterization": lambda: bayesian_torch.Conv2dReparameterization(3, 4, 3, 2, 1),
    "flipout": lambda: bayesian_torch.Conv2dFlipout(3, 4, 3, 2, 1),
    "blitz": lambda: blitz.BayesianConv2d(3, 4, (3, 3), 1, 2, 1, posterior_rho_init=-3.0),
    "torchbnn": lambda: torchbnn.BayesConv2d(0, 0.05, 3, 4, 3, 2, 1),
    "ours": lambda: training.BayesConv2d(3, 4, 3, 2, 1),
    "reparameterization 1d": lambda: bayesian_torch.Conv1dReparameterization(3, 4, 3, 2, 1),
    "flipout 1d": lambda: bayesian_torch.Conv1dFlipout(3, 4, 3, 2, 1),
    "blitz 1d": lambda: blitz.BayesianConv1d(3, 4, 3, 1, 2, 1, posterior_rho_init=-3.0),
    "ours 1d": lambda: training.BayesConv1d(3, 4, 3, 2, 1),
}


class Chain(nn.Module):
    """Modules and functions, and a dense layer that suits what they give."""

    def __init__(self, shape, *steps):
        super().__init__()
        self.steps = steps
        for index, step in enumerate(steps):
            if isinstance(step, nn.Module):
                self.add_module(f"m{index}", step)
        self.eval()
        self.out = nn.Linear(self.features(torch.ones(2, *shape)).shape[1], 4)

    def features(self, x):
        for step in self.steps:
            x = step(x)
            x = x[0] if isinstance(x, tuple) else x
        return x.flatten(1)

    def forward(self, x):
        return self.out(self.features(x))


def conv(inputs=3, **options):
    return nn.Conv2d(inputs, 4, **{"kernel_size": 3} | options)


def norm(channels=4, least=-1.0, kind=nn.BatchNorm2d):
    module = kind(channels)
    module.running_mean.uniform_(0, 0.5)
    module.running_var.uniform_(0.2, 2)
    module.weight.data = torch.linspace(least, 2, channels)
    module.bias.data.normal_(0, 0.3)
    return module


def rows(shape):
    return np.random.default_rng(0).normal(size=(20, *shape)).astype(np.float32)


def read(source, x, **statements):
    """Samples of golden's float network, as a function of raw rows."""
    stages, _, _ = read_network(source, Rows(x, None), Stated(task="classify", **statements))
    preprocessing, layers, _ = fold(stages, x)
    return lambda x, samples=1: sample_outputs(
        posterior_of(layers), preprocessing.normalize(x), samples=samples, seed=0
    )


def assert_same(sample, raw, module, x=None):
    wanted = module(torch.tensor(raw if x is None else x)).detach()
    np.testing.assert_allclose(sample(raw)[:, 0], wanted, atol=2e-5)


def exported(module, shape, path):
    torch.onnx.export(module, (torch.ones(1, *shape),), path, dynamo=False)
    return path


@pytest.mark.parametrize("name", LIBRARIES)
@torch.no_grad()
def test_each_librarys_convolution_keeps_its_distribution(name):
    shape, kind, pool = IMAGE, nn.BatchNorm2d, nn.MaxPool2d(2)
    if name.endswith("1d"):
        shape, kind, pool = SIGNAL, nn.BatchNorm1d, nn.MaxPool1d(2)
    module, x = Chain(shape, LIBRARIES[name](), norm(kind=kind), nn.ReLU(), pool), rows(shape)
    own = torch.stack([module(torch.tensor(x[:2])) for _ in range(400)], 1).numpy()
    live = read(module, x)(x[:2], 2000)
    assert live.std(1) == pytest.approx(own.std(1), rel=0.15)
    assert abs(live.mean(1) - own.mean(1)).max() < 0.3 * own.std(1).max()
    listed = "m0:stride=2:padding=1,m1,relu,maxpool:2,flatten,out"
    saved = read(module.state_dict(), x, layers=listed, no_bias="none")(x[:2], 2000)
    np.testing.assert_allclose(saved, live, atol=1e-5)


@pytest.mark.parametrize(("name", "narrower"), [("flipout", True), ("reparameterization", False)])
@torch.no_grad()
def test_flipouts_noise_averages_out_and_a_note_says_so(name, narrower):
    module, x = Chain(IMAGE, LIBRARIES[name](), nn.ReLU(), nn.AdaptiveAvgPool2d(1)), rows(IMAGE) + 3
    own = torch.stack([module(torch.tensor(x[:1])) for _ in range(100)]).std(0).mean()
    assert (read(module, x)(x[:1], 200).std(1).mean() > 2 * own) == narrower
    for source, listed in (
        (module, None),
        (module.state_dict(), "m0:stride=2,relu,avgpool:global,out"),
    ):
        stages, _, _ = read_network(source, Rows(x, None), Stated(task="classify", layers=listed))
        assert len(fold(stages, x)[2]) == (narrower or bool(listed))


PLAIN = {
    "two convolutions": lambda: (
        conv(kernel_size=(3, 5), padding="same", bias=False),
        norm(),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        nn.Dropout2d(),
        conv(4, stride=(1, 2), padding=(1, 0)),
        nn.ReLU(),
    ),
    "a max pool before the norm": lambda: (conv(), nn.MaxPool2d(2), norm(least=0.1), nn.ReLU()),
    "a norm after the ReLU": lambda: (
        conv(),
        nn.ReLU(),
        norm(least=0.1),
        nn.MaxPool2d((1, 2), ceil_mode=True),
        conv(4),
        nn.ReLU(),
        norm(),
    ),
    "two pools": lambda: (conv(), nn.ReLU(), nn.AvgPool2d(2, 1, 1), nn.AdaptiveMaxPool2d(1)),
    "a global pool": lambda: (norm(3), conv(padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
    "a mean": lambda: (conv(), nn.ReLU(), lambda x: x.mean((2, -1))),
    "a flat mean": lambda: (conv(), nn.ReLU(), lambda x: x.flatten(2).mean(2)),
    "channels last again": lambda: (conv(), nn.ReLU(), lambda x: x.permute(0, 2, 3, 1)),
}


@pytest.mark.parametrize("name", PLAIN)
def test_plain_networks_are_folded_exactly(name, tmp_path):
    module, x = Chain(IMAGE, *PLAIN[name]()).eval(), rows(IMAGE)
    for source in module, exported(module, IMAGE, tmp_path / "net.onnx"):
        assert_same(read(source, x), x, module)


def test_a_signals_network_is_read_from_every_source(tmp_path):
    steps = nn.Conv1d(3, 4, 5, 2, 2), nn.ReLU(), nn.AvgPool1d(2), lambda x: x.amax(-1)
    module, x = Chain(SIGNAL, *steps), rows(SIGNAL)
    listed = {"layers": "m0:stride=2:padding=2,relu,avgpool:2,maxpool:global,out"}
    path = exported(module, SIGNAL, tmp_path / "net.onnx")
    for source, stated in (module, {}), (path, {}), (module.state_dict(), listed):
        assert_same(read(source, x, **stated), x, module)


def test_rows_may_have_their_channels_last_or_none(tmp_path):
    mean, std = np.array([0.1, 0.2, 0.3], np.float32), np.array([1, 20, 0.1], np.float32)
    for channels in 3, 1:
        shape = channels, 8, 10
        module, x = Chain(shape, conv(channels, padding=1), nn.ReLU()), rows(shape)
        raw = (np.moveaxis(x, 1, -1) * std[:channels] + mean[:channels]).squeeze()
        scaling = {"input_offset": mean[:channels], "input_scale": std[:channels]}
        for source, stated in [
            (module, {}),
            (exported(module, shape, tmp_path / "net.onnx"), {}),
            (module.state_dict(), {"layers": "m0:padding=1,relu,out"}),
        ]:
            assert_same(read(source, raw, **scaling, **stated), raw, module, x)


@pytest.mark.parametrize(
    ("shape", "arrange"),
    [((240,), lambda x: x.view(-1, *IMAGE)), ((8, 10, 3), lambda x: x.permute(0, 3, 1, 2))],
)
def test_a_module_may_arrange_its_own_input(shape, arrange):
    module, x = Chain(shape, arrange, norm(3), conv(padding=1), nn.ReLU()), rows(shape)
    assert_same(read(module, x), x, module)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda: [nn.Conv2d(3, 6, 3, groups=3)], "m0 .Conv2d., a convolution in 3 groups"),
        (lambda: [torchbnn.BayesConv2d(0, 1, 3, 6, 3, groups=3)], "in 3 groups"),
        (lambda: [conv(dilation=2)], "with a dilation of"),
        (lambda: [bayesian_torch.Conv2dReparameterization(3, 4, 3, dilation=2)], "dilation of 2"),
        (lambda: [bayesian_torch.ConvTranspose2dReparameterization(3, 3, 3)], "a transposed"),
        (lambda: [nn.ConvTranspose2d(3, 3, 3)], "conv_transpose2d"),
        (lambda: [conv(padding=1, padding_mode="reflect")], "pad in m0"),
        (lambda: [conv(kernel_size=1, padding=1)], "the padding of a kernel of 1"),
        (lambda: [conv(), lambda x: x + x.relu()], "joins two branches"),
        (lambda: [conv(), conv(4)], "no ReLU between them"),
        (lambda: [nn.MaxPool2d(2), conv()], "does not pool a convolution's map"),
        (lambda: [conv(), nn.AvgPool2d(2)], "an average that is taken before the ReLU"),
        (lambda: [conv(), nn.MaxPool2d(4, ceil_mode=True)], "ceil_mode"),
        (lambda: [conv(), nn.AdaptiveMaxPool2d(4)], "are uneven"),
        (lambda: [conv(), *[nn.MaxPool2d(2, 1)] * 3], "after 2 other pools"),
        (lambda: [conv(), nn.MaxPool2d(2), norm()], "negative scale follows a max pool"),
        (lambda: [conv(), nn.ReLU(), norm(), nn.MaxPool2d(2), conv(4)], "makes a minimum"),
        (lambda: [conv(), nn.ReLU(), nn.AvgPool2d(2, 1, 1, False, False)], "count its padding"),
        (lambda: [conv(), nn.ReLU(), norm(), conv(4, padding=1)], "padded or Bayesian"),
        (lambda: [conv(), lambda x: x * torch.arange(8)], "differs between the positions"),
        (lambda: [conv(), nn.ReLU(), lambda x: x.transpose(2, 3), conv(4)], "its axes moved"),
        (lambda: [conv(), nn.ReLU(), lambda x: x.mean(1)], "not taken over a map's positions"),
    ],
)
def test_the_rest_is_refused_by_name(steps, message):
    with pytest.raises(InputError, match=message):
        read(Chain(IMAGE, *steps(), functional.relu), rows(IMAGE))


def test_onnx_refuses_groups_and_a_last_convolution(tmp_path):
    for module, message in [
        (Chain(IMAGE, nn.Conv2d(3, 6, 3, groups=3), nn.ReLU()), "in 3 groups"),
        (nn.Sequential(conv(kernel_size=(8, 10)), nn.Flatten()), "must be dense"),
    ]:
        with pytest.raises(InputError, match=message):
            read(exported(module, IMAGE, tmp_path / "net.onnx"), rows(IMAGE))


@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        (None, IMAGE, "as in --layers m0:padding=0,relu,maxpool:2,out"),
        ("m0:padding=1,relu,out", IMAGE, "out takes 192 values, but gets 320"),
        ("m0,relu,avgpool:global,out", IMAGE, "as in m0:stride=1:padding=0"),
        ("m0:dilation=2,relu,out", IMAGE, "m0, with dilation=2, is not supported"),
        ("m0:pad=1,relu,out", IMAGE, "and not 'pad=1'"),
        ("m0,relu,maxpool,out", IMAGE, "give maxpool its size"),
        ("m0,relu,maxpool:9,out", IMAGE, "does not fit"),
        ("m0,relu,out:stride=1", IMAGE, "out takes no options"),
        ("m0,relu,out", (240,), "m0 takes rows of shape (3, height, width), not (240,)"),
    ],
)
def test_faults_in_a_state_dicts_layers_are_named(layers, shape, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(Chain(IMAGE, conv(), nn.ReLU()).state_dict(), rows(shape), layers=layers)


def test_a_plain_network_serves_raw_planes_images_and_firmware(bars, tmp_path):
    x, y = bars(400)
    module = Chain(IMAGE, conv(), nn.ReLU(), nn.AdaptiveMaxPool2d(1))
    optimizer, scaled = torch.optim.Adam(module.parameters(), 0.05), torch.tensor(x[:100]) / 255
    for _ in range(60):
        optimizer.zero_grad()
        functional.cross_entropy(module(scaled), torch.tensor(y[:100])).backward()
        optimizer.step()
    settings = training.Quantization(steps=20, least_bits=7, std_tolerance=0.3)
    model = training.import_model(module, (x, y), input_scale=255, settings=settings)
    assert [layer.spec.weight.coding for layer in model.network.layers] == ["none", "pow2"]
    assert re.search(r"layers: '[^']+', ReLU, max pool 6x8, '[^']+'\.$", model.notes[0])
    golden.save_model(model, tmp_path)
    model, (x, y) = golden.load_model(tmp_path), bars(12, seed=1)
    result = training.predict(model, x)
    assert result.index.tolist() == y.tolist()

    (tmp_path / "images").mkdir()
    for number, planes in enumerate(x):
        Image.fromarray(np.moveaxis(planes, 0, -1)).save(tmp_path / "images" / f"{number}.png")
    for source in tmp_path / "images", x.reshape(12, -1):
        assert np.array_equal(training.predict(model, source).probabilities, result.probabilities)
    with pytest.raises(InputError, match="takes inputs of shape"):
        training.predict(model, np.moveaxis(x, 1, -1))

    golden.export(model, tmp_path)
    told = json.loads((tmp_path / "mem" / "manifest.json").read_text())["input"]
    codes = np.floor((x[0].ravel() - told["offset"]) / told["scale"] / told["step"] + 0.5)
    sent = codes.clip(told["min"], told["max"]).reshape(told["shape"]).transpose(told["axes"])
    assert sent.ravel().tolist() == model.quantize(x[:1])[0].tolist()
