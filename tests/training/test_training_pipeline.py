"""`train`, from a recipe to a saved model."""

import numpy as np
import pytest
import torch

from bayesrtl.golden import GoldenBackend, InputError, Mapping, load_model, save_model
from bayesrtl.training import load_dataset, load_recipe, train

QUICK = "data: {npz: d.npz}\nhidden: [6]\ntraining: {epochs: 150}\nquantization: {steps: 30}"


@pytest.fixture
def recipe(tmp_path):
    """100 training rows of signed columns on very different scales, with named classes."""
    y = np.arange(300) % 3
    x = np.random.default_rng(0).normal(4 * np.eye(4)[y]) * [1e-3, 1, 1e4, 0] + [0, -50, 1e6, 2]
    names = np.array(["low", "mid", "high"])[y]
    np.savez(tmp_path / "d.npz", x=x[:100], y=names[:100], x_test=x[100:], y_test=names[100:])
    (tmp_path / "r.yaml").write_text(QUICK)
    return tmp_path / "r.yaml"


def test_digits_quality_is_that_of_the_placed_and_saved_model(tmp_path):
    mappings, finished = [Mapping(4, rows=2), Mapping(3)], set()

    def progress(task, done, total):
        if done == total:
            finished.add(task)

    save_model(train("digits", place=lambda m: m.remap(mappings), progress=progress), tmp_path)
    model, test = load_model(tmp_path), load_dataset(load_recipe("digits")).test
    quality, prediction = model.quality["test"], GoldenBackend(model).predict(test.x)
    assert [layer.mapping for layer in model.network.layers] == mappings
    assert quality["accuracy"] == prediction.accuracy(test.y) > 0.95
    assert quality["ece"] == pytest.approx(prediction.calibration_error(test.y))
    assert quality["accuracy"] == pytest.approx(quality["float_accuracy"], abs=0.015)
    assert quality["std_ratio"] == pytest.approx(1, abs=0.1)
    assert quality["rows"] == 360 and model.activity.shape[1] == 1000
    assert not model.quantize(test.x)[test.x.reshape(360, -1) == 0].any()
    assert finished == {"Training", "Fine-tuning", "Evaluating"}


@pytest.mark.parametrize("hidden", [[], [7, 5]])
def test_small_tables(recipe, hidden):
    model = train(load_recipe(recipe, hidden=hidden))
    assert model.classes == ("high", "low", "mid")
    assert [layer.spec.outputs for layer in model.network.layers] == [*hidden, 3]
    assert model.quality["test"]["accuracy"] > 0.9
    assert model.quality["test"]["std_ratio"] == pytest.approx(1, abs=0.1)


def test_random_labels_do_not_give_a_confident_model(recipe):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 30))
    np.savez(recipe.with_name("d.npz"), x=x[:200], y=random.integers(2, size=200))
    assert GoldenBackend(train(recipe)).predict(x[200:], samples=100).confidence.mean() < 0.7


def test_only_the_seed_decides_the_bytes(recipe, tmp_path):
    saved = []
    for global_seed, seed in ((1, 0), (2, 0), (1, 1)):
        state = torch.manual_seed(global_seed).get_state()
        save_model(train(load_recipe(recipe, seed=seed)), tmp_path)
        assert torch.equal(torch.get_rng_state(), state)
        saved.append((tmp_path / "model.safetensors").read_bytes())
    assert saved[0] == saved[1] != saved[2]


def test_jitter_needs_images(recipe):
    recipe.write_text("data: {npz: d.npz}\ntraining: {jitter: 1}")
    with pytest.raises(InputError, match="jitter needs uint8 images"):
        train(recipe)
