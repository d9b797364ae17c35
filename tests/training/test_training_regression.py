"""Regression: its intervals, its formats' headroom, and `train` from a recipe."""

import numpy as np
import pytest
import torch

from bayesrtl.golden import FloatBackend, GoldenBackend, InputError, Regression, Targets
from bayesrtl.golden.aliases import no_progress
from bayesrtl.training import (
    Dataset,
    Quantization,
    Recipe,
    Training,
    fit,
    fit_targets,
    quantize,
    train,
)
from bayesrtl.training.fitting import fit_regression
from bayesrtl.training.intervals import calibrate_noise
from bayesrtl.training.layers import dense_layers
from bayesrtl.training.likelihoods import Gaussian
from bayesrtl.training.twin import seeded_logits

NOISE = np.array([200, 0.0002])
UNIT = Targets(("y",), np.zeros(1), np.ones(1), np.zeros(1))


def table(rows, seed):
    """Two targets on very different scales, from inputs that are mostly zeros and never less."""
    random = np.random.default_rng(seed)
    x = random.uniform(-0.5, 1, (rows, 2)).clip(min=0)
    y = np.c_[1e9 + 2000 * abs(x[:, 0] - 0.5), (x[:, 1] - x[:, 0]) / 1000]
    return x, y + random.normal(0, NOISE, y.shape)


def trained(folder, rows, data=None, **training):
    (x, y), (x_test, y_test) = table(rows, 0), table(2000, 1)
    np.savez(folder / "d.npz", x=x, y=y, x_test=x_test, y_test=y_test)
    recipe = Recipe(
        data={"npz": folder / "d.npz", **(data or {})},
        hidden=[12],
        training={"epochs": 250} | training,
        quantization={"steps": 50},
    )
    return train(recipe)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("regression"), 300, {"targets": ["mass", "drift"]})


def test_few_rows_are_cross_validated_and_then_all_trained_on(model):
    rows = {split: figures["rows"] for split, figures in model.quality.items()}
    assert rows == {"cross-validation": 300, "training": 300, "test": 2000}
    assert model.targets.noise_std == pytest.approx(NOISE, rel=0.15)


def test_quality_is_that_of_predict_in_the_targets_units(model):
    (x, y), quality = table(2000, 1), model.quality["test"]
    result = GoldenBackend(model).predict(x)
    assert result.rmse(y) == pytest.approx([quality["rmse_mass"], quality["rmse_drift"]])
    assert result.rmse(y) == pytest.approx(NOISE, rel=0.15)
    assert result.coverage(y) == pytest.approx(0.95, abs=0.03)
    assert quality["rmse_mass"] == pytest.approx(quality["float_rmse_mass"], rel=0.03)
    assert quality["std_ratio_drift"] == pytest.approx(1, abs=0.1)


def test_extrapolation_widens_the_bands_and_is_not_clipped(model):
    x = np.array([[0.4, 0.4], [1.9, 1.9], [-0.9, 1.9], [1.9, -0.9], [-0.9, -0.9]])
    ours, real = (b(model).predict(x, samples=2000) for b in (GoldenBackend, FloatBackend))
    assert (abs(ours.prediction - real.prediction) < 1.5 * real.std).all()
    assert ours.model_std == pytest.approx(real.model_std, rel=0.25)
    assert (ours.model_std[1:] > 1.5 * ours.model_std[0]).all()


@pytest.mark.parametrize(
    ("rows", "data", "held"), [(400, {"validation": 0.5}, 200), (4000, {}, 600)]
)
def test_one_hold_out_serves_when_it_is_large_or_asked_for(tmp_path, rows, data, held):
    model = trained(tmp_path, rows, data, kl_weight=0.3, epochs=120_000 / rows)
    assert list(model.quality) == ["validation", "test"]
    assert model.quality["validation"]["rows"] == held
    assert model.quality["test"]["coverage_y1"] == pytest.approx(0.95, abs=0.04)


def test_noise_is_not_learned_by_heart():
    random = np.random.default_rng(0)
    x = random.normal(size=(1300, 10))
    y = x[:, 0] + random.normal(size=1300)
    recipe = Recipe(data={"name": "digits", "validation": 0.4}, training={"epochs": 900})
    data = Dataset.from_arrays(x[:300], y[:300], validation=0.4)
    fitted = fit_regression(recipe, data, no_progress)
    rows = torch.tensor(fitted.preprocessing.normalize(x[300:]), dtype=torch.float32)
    outputs = seeded_logits(dense_layers(fitted.trained.network), rows, samples=20, seed=0).numpy()
    assert Regression.from_outputs(fitted.targets, outputs).rmse(y[300:]) < 1.15


def test_a_known_noise_is_kept(tmp_path):
    model = trained(tmp_path, 50, {"noise_std": NOISE.tolist()}, kl_weight=1)
    assert model.targets.noise_std.tolist() == NOISE.tolist()
    assert list(model.quality) == ["training", "test"]


def test_exact_data_and_a_network_of_ones_own():
    x = np.random.default_rng(0).normal(size=(200, 3))
    data = Dataset.from_arrays(x, x @ [1, -2, 0.5])
    network = fit(data.train.x, data.train.y, hidden=(), settings=Training(epochs=600))
    model = quantize(network, data, settings=Quantization(steps=30))
    assert model.quality["validation"]["rmse"] < 0.05
    assert model.quality["validation"]["coverage"] > 0.9


def test_one_wild_input_does_not_fail_quantization():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 2))
    data = Dataset.from_arrays(x, random.normal(x[:, 0], 0.3))
    data.validation.x[0, 1] = 1e9
    network = fit(data.train.x, data.train.y, hidden=(), settings=Training(epochs=200))
    model = quantize(network, data, settings=Quantization(steps=30))
    assert model.quality["validation"]["std_ratio"] == pytest.approx(1, abs=0.1)
    with pytest.raises(InputError, match="has 1 targets, not 2"):
        quantize(network, data, targets=fit_targets(("a", "b"), x))


def test_heavy_tails_and_the_models_own_spread_are_allowed_for():
    random = np.random.default_rng(0)
    held, new = (random.standard_t(3, (20_000, 1)) for _ in range(2))
    outputs = random.normal(0, 0.8, (20_000, 10, 1))
    targets = calibrate_noise(UNIT, outputs, held)
    assert Regression.from_outputs(targets, outputs).coverage(new) == pytest.approx(0.95, abs=0.006)


def test_an_unsure_model_does_not_make_the_data_exact():
    random = np.random.default_rng(0)
    outputs, truth = random.normal(0, 3, (200, 10, 1)), random.normal(size=(200, 1))
    assert calibrate_noise(UNIT, outputs, truth).noise_std > 0


def test_the_likelihood_learns_each_targets_noise():
    y = torch.tensor([[5.0, 5], [-5, -5]])
    likelihood = Gaussian(y)
    for _ in range(1000):
        likelihood.gradient(y + torch.tensor([0.1, 2]), y)
    assert likelihood.variance.tolist() == pytest.approx([0.01, 4], rel=0.01)


@pytest.mark.parametrize("y", [np.zeros(4), np.full((4, 1), np.nan), np.arange(4) - 1])
def test_fit_refuses_what_is_neither_classes_nor_targets(y):
    with pytest.raises(InputError, match="y must hold"):
        fit(np.eye(4), y, hidden=())
