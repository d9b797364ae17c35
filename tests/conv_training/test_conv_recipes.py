"""Convolutions from a recipe or from a user's own loop, to a bit-exact model."""

import re

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from bayesrtl import training
from bayesrtl.golden import InputError, Mapping, Preprocessing
from bayesrtl.training import ConvLayer, Recipe, Training, load_recipe, vibration
from bayesrtl.training.classification import ClassificationTask
from bayesrtl.training.datasets import dataset_of
from bayesrtl.training.heads.scaling import ClassScaling
from bayesrtl.training.maps import Layout
from bayesrtl.training.modules import read_module
from bayesrtl.training.pipeline import train_on
from bayesrtl.training.scaling import fit_scaling, normalized

QUICK = {"steps": 10, "least_bits": 7, "std_tolerance": 0.5, "accuracy_tolerance": 0.1}
FRONT = [{"channels": 6, "batch_norm": True, "pool": {"kind": "max"}}]


@pytest.fixture(autouse=True)
def _fewer_passes(monkeypatch):
    monkeypatch.setattr(ClassificationTask, "least_passes", 2000)


def recipe(steps=80, rows=170, **fields):
    settings = {"epochs": steps * 32 / rows, "batch_size": 32, "learning_rate": 0.03}
    fields = {"data": {"npz": "d.npz"}, "convolutions": FRONT, "hidden": []} | fields
    return Recipe(**{"training": settings | {"kl_weight": 0.1}, "quantization": QUICK} | fields)


def trained(x, y, source):
    return train_on(dataset_of(x, y, source), source)


def test_the_signal_recipe_runs_with_no_download(monkeypatch):
    monkeypatch.setattr(vibration, "_ROWS", 1000)
    monkeypatch.setattr(vibration, "_TEST_ROWS", 200)
    source = load_recipe("vibration")
    quick = source.training.model_copy(update={"epochs": 6, "batch_size": 32})
    quantization = training.Quantization(**QUICK)
    state = torch.get_rng_state()
    model = training.train(
        source.model_copy(update={"training": quick, "quantization": quantization})
    )
    assert torch.equal(state, torch.get_rng_state())
    assert "The convolutions take signals of 256 samples and 2 channels." in model.notes
    assert model.quality["test"]["accuracy"] > 0.75
    assert model.quality["test"]["std_ratio"] == pytest.approx(1, abs=0.15)


def test_the_channels_place_changes_nothing(bars):
    (x, y), source = bars(200), recipe(hidden=[8], deterministic=[0, 2])
    first, last = trained(x, y, source), trained(np.moveaxis(x, 1, -1), y, source)
    assert [k.spec.weight.bayesian for k in first.network.layers] == [False, True, False]
    x, y = bars(40, seed=1)
    results = training.predict(first, x), training.predict(last, np.moveaxis(x, 1, -1))
    assert np.array_equal(results[0].probabilities, results[1].probabilities)
    assert results[0].accuracy(y) > 0.9


def test_a_folder_of_images_comes_in_the_size_asked_for(bars, tmp_path):
    for number, (planes, label) in enumerate(zip(*bars(100), strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        image = Image.fromarray(np.moveaxis(planes, 0, -1)).resize((20, 16))
        image.save(tmp_path / str(label) / f"{number}.png")
    model = training.train(recipe(rows=85, data={"images": tmp_path, "image_size": [8, 10]}))
    assert model.preprocessing.shape == (8, 10, 3)
    assert training.predict(model, tmp_path / "3").index.tolist() == [3] * 25


def test_a_tables_rows_are_signals_for_a_regression():
    """The target is the height of one pulse, wherever it lies."""
    random = np.random.default_rng(0)
    x, y = random.normal(0, 0.05, (400, 16)), random.uniform(1, 3, 400)
    x[np.arange(400), random.integers(1, 12, 400)] += y
    front = [{"channels": 4, "pool": {"kind": "max"}}]
    source = recipe(200, 320, convolutions=front, data={"table": "d.csv", "validation": 0.2})
    model = trained({f"t{index}": column for index, column in enumerate(x.T)}, y, source)
    assert model.quality["validation"]["rmse"] < 0.15
    late = {f"t{index}": [2.0 * (index == 13)] for index in range(16)}
    result = training.predict(model, late)
    assert not result.flagged.any() and result.prediction[0, 0] == pytest.approx(2, abs=0.25)

    with pytest.raises(InputError, match="no numbers, in 'site'"):
        trained({"t0": x[:, 0], "site": ["a", "b"] * 200}, y, source)


def test_a_head_on_convolutions_takes_a_new_class_and_keeps_its_lanes(bars):
    front = [FRONT[0] | {"channels": 12}]
    source = recipe(40, convolutions=front, deterministic=[0], head={"method": "ge3"})
    model = trained(*bars(200, classes=5), source)
    mappings = [Mapping(4, tiled=True), Mapping(2, drain=4, shared=True)]
    x, y = bars(120, classes=6, seed=1)
    grown = training.add_classes(model.remap(mappings), x[:60], list(map(str, y[:60])))
    assert [layer.mapping for layer in grown.network.layers] == mappings
    assert grown.network.layers[0].mu is model.network.layers[0].mu
    assert training.predict(grown, x[60:]).accuracy(y[60:]) > 0.9


def test_quantize_takes_a_users_own_module(bars):
    data = training.Dataset.from_arrays(*bars(200))
    network = nn.Sequential(
        training.BayesConv2d(3, 6, 3, padding=1),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.MaxPool2d((8, 5)),
        nn.Flatten(),
        nn.Linear(12, 4),
    )
    scaling = training.fit_preprocessing(data.train.x)
    x = torch.tensor(scaling.normalize(data.train.x), dtype=torch.float32).view(-1, 3, 8, 10)
    optimizer = torch.optim.Adam(network.parameters(), 0.05)
    for _ in range(30):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x), torch.tensor(data.train.y)).backward()
        optimizer.step()
    settings = training.Quantization(**QUICK)
    model = training.quantize(network, data, preprocessing=scaling, settings=settings)
    assert network.training and model.preprocessing.channels_first
    assert model.quality["validation"]["accuracy"] > 0.9
    fixed = settings.model_copy(update={"layers": [training.LayerFormat(coding="none")] * 2})
    with pytest.raises(InputError, match="layer 0 is Bayesian"):
        training.quantize(network, data, preprocessing=scaling, settings=fixed)


def test_a_channel_has_one_scale_at_every_position():
    x = np.random.default_rng(0).normal([[5], [0]], [[100], [0.1]], (300, 2, 32))
    scaled = fit_scaling(x, Layout.guess(x)).normalize(x).reshape(300, 32, 2)
    wanted = (x - x.mean((0, 2), keepdims=True)) / x.std((0, 2), keepdims=True)
    np.testing.assert_allclose(scaled, wanted.swapaxes(1, 2))


def pulses(rows, height):
    """Noise in two channels, and in the second a pulse of one sample, anywhere."""
    random = np.random.default_rng(0)
    x = random.normal(0, 0.02, (rows, 2, 64))
    x[np.arange(rows), 1, random.integers(0, 64, rows)] = height
    return x


def test_a_narrow_peak_keeps_its_height():
    """It is 100 times the noise, which a scale by the usual values would clip at 16."""
    x = pulses(200, 2.0)
    x[0, 0, 0] = 1e6  # a glitch is still an outlier
    network = nn.Sequential(
        training.BayesConv1d(2, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(128, 2)
    )
    unscaled = Preprocessing((2, 64), np.zeros(128), np.full(128, 0.02), 1.0)
    imported = read_module(network, unscaled, x, regression=False)[1]
    for scaling in fit_scaling(x, Layout.guess(x)), imported:
        noise, peaks = normalized(scaling, x[1:]).reshape(-1, 64, 2).transpose(2, 0, 1)
        assert peaks.max(1) * scaling.scale[-1] + scaling.offset[-1] == pytest.approx(2)
        assert noise.std() > 0.1


def test_a_rare_classs_peak_is_trusted_at_every_position():
    usual, rare = pulses(300, 1.0), pulses(3, 20.0)
    balanced = np.concatenate([usual, rare.repeat(100, 0)])
    scaling = ClassScaling.fit(balanced, np.concatenate([usual, rare]), Layout.guess(usual))
    assert scaling.reached[1, 64:] == pytest.approx(30, abs=0.1)


def test_a_new_class_is_judged_by_its_peaks(monkeypatch):
    monkeypatch.setattr("bayesrtl.training.heads.adding._FINE_TUNING_STEPS", 1)
    x, y = np.concatenate([pulses(30, 1.0), pulses(30, -1.0)]), np.arange(60) // 30
    front = [{"channels": 4, "pool": {"kind": "max"}}]
    source = recipe(5, 60, convolutions=front, deterministic=[0], head={"method": "ge3"})
    model = trained(x, y, source)
    with pytest.raises(InputError, match="a peak of channel 1 is far outside"):
        training.add_classes(model, pulses(10, 5.0), ["2"] * 10)
    grown = training.add_classes(model, pulses(10, [1.5, 1.9] * 5), ["2"] * 10)
    assert grown.trusted[1, 64:] == pytest.approx(2.3)


@pytest.mark.parametrize(("y", "task"), [(np.arange(60) % 2, "classifier"), (None, "regression")])
def test_quantize_does_not_drop_a_last_sigmoid(y, task):
    x = np.random.default_rng(0).random((60, 4))
    data = training.Dataset.from_arrays(x, x[:, :2] if y is None else y)
    with pytest.raises(InputError, match=f"at the end of a {task}"):
        training.quantize(nn.Sequential(training.BayesLinear(4, 2), nn.Sigmoid()), data)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((100,), "none"),
        ((28, 28), "none"),
        ((6, 128), "first"),
        ((128, 6), "last"),
        ((1, 28, 28), "first"),
        ((32, 32, 3), "last"),
        ((13, 50), None),
        ((8, 8, 8), None),
    ],
)
def test_the_channels_axis_is_guessed_only_where_it_is_plain(shape, axis):
    if axis:
        assert Layout.guess(np.zeros((1, *shape))).axis == axis
    else:
        with pytest.raises(InputError, match=r"set data\.channel_axis"):
            Layout.guess(np.zeros((1, *shape)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("convolutions: [{channels: 4, groups: 2}]", "unknown key 'groups'"),
        ("convolutions: [{channels: 4, pool: [2, 2]}]", "write a pool as {size: 2}"),
        ("convolutions: [{channels: 4}, {channels: 4, kernel: 7}]", "convolution 1: a window of"),
        ("convolutions: [{channels: 4, stride: 0}]", "convolution 0: a stride"),
        ("convolutions: [{channels: 4, pool: {size: 2, padding: 2}}]", "convolution 0: "),
        ("convolutions: [{channels: 60000}]", "the number of values in a map"),
        ("convolutions: [{channels: 900}, {channels: 900}]", "fewer channels, more pooling"),
        ("convolutions: [{channels: 4}]\ndeterministic: [3]", "a deterministic layer's number"),
        ("convolutions: [{channels: 4, batch_norm: true}]\ntraining: {batch_size: 1}", "two rows"),
        ("hidden: []\ndeterministic: [0]", "at least one must be Bayesian"),
        ("deterministic: [1]\nhead: {method: ge3}", "a head is a Bayesian last layer"),
    ],
)
def test_a_network_that_cannot_be_is_refused_before_training(text, message, tmp_path):
    (tmp_path / "r.yaml").write_text("data: {name: digits}\n" + text)
    with pytest.raises(InputError, match=re.escape(message)):
        training.train(tmp_path / "r.yaml", progress=pytest.fail)


def test_fit_refuses_flat_rows_and_divergence(bars):
    (x, y), front = bars(64), [ConvLayer(channels=2)]
    with pytest.raises(InputError, match="convolutions need rows of shape"):
        training.fit(x.reshape(64, -1), y, hidden=(), convolutions=front)
    wild = Training(epochs=5, learning_rate=1e9)
    with pytest.raises(InputError, match="diverged"):
        training.fit(x, y, hidden=(), convolutions=front, settings=wild)


def test_an_estimator_takes_convolutions(bars):
    settings = recipe().model_dump(include={"training", "quantization"}, exclude_unset=True)
    classifier = training.BayesClassifier([], convolutions=FRONT, channel_axis="first", **settings)
    assert classifier.fit(*bars(200)).score(*bars(40, seed=1)) > 0.9
