import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from bayesrtl import golden, sim, training
from bayesrtl.cli.main import app
from bayesrtl.training.heads.choice import new_classes

pytestmark = pytest.mark.xdist_group("add-class")  # they share one model

NAMES = np.array(["ant", "bee", "cat", "dog", "eel"])
MEANS = 5 * np.eye(5, 6)


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def examples(counts, seed=0):
    y = np.repeat(np.arange(len(counts)), counts)
    return MEANS[y] + np.random.default_rng(seed).normal(size=(len(y), 6)), y


def save(path, counts, seed=0):
    x, y = examples(counts, seed)
    np.savez(path, x=x, y=NAMES[y])
    return path


def contents(folder, pattern="**/*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def accuracy(model, classes):
    x, y = examples([300] * classes, seed=9)
    return np.mean(golden.GoldenBackend(model).predict(x).labels == NAMES[y])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("head")
    data = save(root / "old.npz", [200, 200, 20])
    assert run("train", data, "--hidden", "none", "-o", root / "out")[1]["head"] == "auto"
    assert run("generate", root / "out", "--spare-classes", 1)[0] == 0
    return root / "out"


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "out")


def test_a_class_is_added_as_memory_contents_alone(folder, tmp_path):
    verilog = contents(folder, "**/*.v")
    status, result = run("add-class", folder, save(tmp_path / "new.npz", [3, 0, 0, 20], seed=1))
    assert (status, result["added"], result["left_out"]) == (0, ["dog"], 3)
    assert (result["spare_classes"], result["generate_again"]) == (0, False)
    assert contents(folder, "**/*.v") == verilog
    model = golden.load_model(folder)
    assert model.head.counts.tolist() == [200, 200, 20, 20]
    assert accuracy(model, 4) > 0.985
    assert sim.verify(folder, inputs=2).passed


def test_beyond_the_spares_the_user_must_generate_again(folder, tmp_path):
    status, result = run("add-class", folder, save(tmp_path / "new.npz", [0, 0, 0, 20, 20]))
    assert (status, result["generate_again"]) == (0, True)
    assert accuracy(golden.load_model(folder), 5) > 0.98
    status, result = run("verify", folder)
    assert status == 2 and "bayesrtl generate" in result["error"]


def test_spares_change_no_prediction_in_float_and_can_be_taken_away(trained):
    model = golden.load_model(trained)
    plain = golden.with_spare_classes(model, 0)
    assert [m.network.layers[0].spec.outputs for m in (model, plain)] == [4, 3]
    assert np.array_equal(plain.network.layers[0].mu, model.network.layers[0].mu[:, :3])
    assert accuracy(model, 3) > 0.99


def test_the_saved_model_holds_no_example(trained):
    model = golden.load_model(trained)
    x, y = examples([200, 200, 20])
    scaled = model.preprocessing.normalize(x)
    means = np.stack([scaled[y == label].mean(0) for label in range(3)])
    np.testing.assert_allclose(model.head.means, means, atol=1e-4)
    residuals = scaled - means[y]
    np.testing.assert_allclose(model.head.covariance, residuals.T @ residuals / 417, atol=1e-4)
    grown = training.add_classes(model, examples([0, 0, 0, 2])[0], ["Dog ", "dog"])
    assert np.array_equal(grown.head.covariance, model.head.covariance)
    assert len(grown.classes) == 4


@pytest.mark.parametrize(
    ("counts", "cause"),
    [([0, 0, 0, 1], "only one example of 'dog'"), ([5, 5], "already has every class")],
)
def test_a_refusal_leaves_the_folder_as_it_was(folder, tmp_path, counts, cause):
    before = contents(folder)
    status, result = run("add-class", folder, save(tmp_path / "new.npz", counts))
    assert status == 2 and cause in result["error"]
    assert contents(folder) == before


def test_an_outlier_among_the_examples_is_not_trusted_but_the_class_is(trained):
    x, later = (examples([0, 0, 0, count], seed=count)[0] for count in (20, 500))
    x[0, 0] = 9999
    grown = training.add_classes(golden.load_model(trained), x, ["dog"] * 20)
    assert grown.far_outside([[30, 0, 0, 0, 0, 0]]).tolist() == [0]
    assert not len(grown.far_outside(later))


def test_a_class_that_the_inputs_cannot_show_is_refused(trained):
    model, x = golden.load_model(trained), examples([20])[0]
    with pytest.raises(golden.InputError, match="'dog', value 0 is far outside"):
        training.add_classes(model, x + 300 * np.eye(6)[0], ["dog"] * 20)

    numbers = (golden.Column(name, "number") for name in "abcd")
    columns = golden.Columns((*numbers, golden.Column("site", "category", ("n", "s"))), ("y",))
    model, x[:, 4:] = replace(model, columns=columns), 0
    with pytest.raises(golden.InputError, match="site is missing, or has a category"):
        training.add_classes(model, x, ["dog"] * 20)
    x[:15, 4] = 1
    assert new_classes(model, x, ["dog"] * 20)[0] == ("dog",)


def test_a_model_with_no_head_says_how_to_get_one(tmp_path):
    from factories import random_model

    golden.save_model(random_model([6, 3]), tmp_path)
    for arguments in (
        ["add-class", tmp_path, save(tmp_path / "new.npz", [0, 0, 0, 5])],
        ["generate", tmp_path, "--spare-classes", 2],
    ):
        status, result = run(*arguments)
        assert status == 2 and "--head auto" in result["error"]


def test_a_head_on_hidden_layers_takes_a_class_and_leaves_them_alone(tmp_path):
    recipe = training.Recipe(
        data={"npz": save(tmp_path / "old.npz", [200, 200, 20])},
        hidden=(24,),
        training={"epochs": 20},
        head={"method": "ge3"},
    )
    model = training.train(recipe)
    assert list(model.quality) == ["cross-validation", "training"]
    assert accuracy(model, 3) > 0.98
    grown = training.add_classes(model, examples([0, 0, 0, 20])[0], ["dog"] * 20)
    assert grown.network.layers[0] is model.network.layers[0]
    assert accuracy(grown, 4) > 0.85


def test_a_class_with_gaps_that_training_never_met_is_refused(tmp_path):
    x, y = examples([60, 60])
    table = {"a": x[:, 0], "b": x[:, 1]}
    estimator = training.BayesClassifier(hidden=(), head="discriminant").fit(table, NAMES[y])
    golden.save_model(estimator.model_, tmp_path)
    (target,) = estimator.model_.columns.targets
    new = {"a": x[:15, 0], "b": [None] * 5 + [*x[:10, 1]], target: ["cat"] * 5 + ["dog"] * 10}
    with pytest.raises(golden.InputError, match="most examples of 'cat', b is missing"):
        training.add_class(tmp_path, new)
