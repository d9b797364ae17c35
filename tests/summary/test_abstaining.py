"""`predict` with a summary, and `threshold`, on the host."""

import csv
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from bayesrtl import golden, training
from bayesrtl.cli.main import app
from bayesrtl.golden import FloatBackend, GoldenBackend, InputError, Mapping, Summary
from bayesrtl.golden.records import weights_digest
from bayesrtl.golden.threshold import choose_threshold
from bayesrtl.training.held_out import with_rows
from factories import random_model, sparse


def command(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"])
    return result.exit_code, json.loads(result.stdout)


def rows_for(model, count, seed=0):
    fmt = model.network.layers[0].spec.x
    return sparse(np.random.default_rng(seed), fmt, (count, model.network.inputs))


def blobs(count, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=count)
    return (rng.normal(size=(count, 4)) + 2.5 * np.eye(4)[y]).round(3), y


def write_table(path, x, y):
    lines = [",".join(map(str, [*row, "abc"[k]])) for row, k in zip(x, y, strict=True)]
    path.write_text("\n".join(["p,q,r,s,label", *lines]))
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("abstaining")
    write_table(root / "train.csv", *blobs(2000, 0))
    write_table(root / "new.csv", *blobs(3000, 1))
    settings = "training: {epochs: 10, kl_weight: 1, learning_rate: 0.05}"
    (root / "recipe.yaml").write_text("data: {table: train.csv}\nhidden: []\n" + settings)
    golden.save_model(
        training.train(training.load_recipe(root / "recipe.yaml", seed=4)), root / "m"
    )
    return root


@pytest.fixture
def root(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def predicted(root, *options):
    status, fields = command(
        "predict", root / "m", root / "new.csv", "-o", root / "p.csv", *options
    )
    if status:
        return status, fields["error"]
    with (root / "p.csv").open() as file:
        return fields, list(csv.DictReader(file))


def test_a_threshold_gives_the_wanted_error_and_predict_uses_it(root):
    assert predicted(root, "--abstain") == (
        2,
        f"{root / 'm'} has no threshold: run `bayesrtl threshold`",
    )
    status, picked = command(
        "threshold", root / "m", root / "new.csv", "--error", 0.02, "--least", 3
    )
    assert (status, picked["rows"], picked["samples"], picked["least"]) == (0, 3000, 32, 3)
    fields, rows = predicted(root, "--abstain")
    truth = ["abc"[k] for k in blobs(3000, 1)[1]]
    wrong = [
        k["prediction"] != y for k, y in zip(rows, truth, strict=True) if k["abstained"] == "0"
    ]
    assert len(wrong) == picked["answered"] == 3000 - fields["abstained"] > 1500
    assert 0.01 < np.mean(wrong) == pytest.approx(picked["error"][0]) and np.mean(wrong) < 0.02
    assert np.mean([int(k["samples"]) for k in rows]) == fields["mean_samples"] > 3
    assert picked["ports"]["threshold"] == picked["threshold"] * 65536
    assert "picked for 3 to 32 samples" in predicted(root, "--abstain", "--samples", 10)[1]
    assert list(predicted(root)[1][0])[-2:] == ["p_c", "flagged"]  # and it replaced that table


def test_a_threshold_outlives_other_lanes_but_not_other_weights(root):
    picked, model = (
        training.pick_threshold(root / "m", root / "new.csv", 0.05),
        golden.load_model(root / "m"),
    )
    assert golden.load_threshold(root / "m", model.remap([Mapping(1, shared=True)])) == picked
    (layer,) = model.network.layers
    network = replace(model.network, layers=(replace(layer, mu=layer.mu // 2),))
    golden.save_model(replace(model, network=network), root / "m")
    assert "has changed since its threshold" in predicted(root, "--abstain")[1]
    with pytest.raises(InputError, match="none was held out"):
        training.pick_threshold(root / "m", root / "train.csv", 0.05)


def test_of_the_training_data_only_the_validation_rows_are_used(root):
    model = golden.load_model(root / "m")
    held = training.load_dataset(training.load_recipe(root / "recipe.yaml", seed=4)).validation
    expected = choose_threshold(model, held.x, held.y, 0.08)
    for source in ("train.csv", "recipe.yaml"):
        picked = training.pick_threshold(root / "m", root / source, 0.08)
        assert picked == replace(expected, rows=300, left_out=1700)
    x, y = (k[:700] for k in blobs(2000, 0))
    part = training.pick_threshold(root / "m", write_table(root / "part.csv", x, y), 0.2)
    assert (
        part.rows
        == np.isin(x[:, :2] @ [1, 1j], held.x[:, :2] @ [1, 1j]).sum()
        == 700 - part.left_out
    )
    write_table(root / "train.csv", *blobs(500, 2))
    with pytest.raises(InputError, match="no record of being trained on this recipe's data"):
        training.pick_threshold(root / "m", root / "recipe.yaml", 0.08)


def remembered(model, folder, x, y, task):
    """Saves `model` as if it were trained on these rows. Returns those that were held out."""
    dataset = training.Dataset.from_arrays(x, y, task=task)
    model = replace(
        model, quality={"validation": {}}, evaluation={"weights": weights_digest(model)}
    )
    golden.save_model(with_rows(model, dataset), folder)
    return dataset.validation


def test_inputs_that_repeat_are_told_apart_by_their_labels(tmp_path):
    model, rng = replace(random_model([2, 2]), classes=("0", "1")), np.random.default_rng(0)
    x, y = rng.integers(3, size=(1500, 2)), np.sort(rng.integers(2, size=1500))
    held = remembered(model, tmp_path, x[:1000], y[250:-250], "classify")
    np.savez(tmp_path / "same.npz", x=x[:1000], y=y[250:-250])
    np.savez(tmp_path / "new.npz", x=x[::-1], y=y)
    same, new = (
        training.pick_threshold(tmp_path, tmp_path / name, 0.9) for name in ("same.npz", "new.npz")
    )
    answers = GoldenBackend(model).predict(held.x)
    assert (same.rows, new.rows) == (150, 1500)
    assert same.error[0] == pytest.approx(1 - answers.accuracy(held.y), abs=0.05)


def test_new_rows_of_one_input_are_not_taken_for_the_training_rows(tmp_path, as_regression):
    model, rng = as_regression(random_model([1, 1])), np.random.default_rng(0)
    x, y = rng.integers(8, size=(400, 1)), rng.normal(100, 3, 400)
    remembered(model, tmp_path, x[:200], y[:200], "regress")
    np.savez(tmp_path / "new.npz", x=x[200:], y=y[200:])
    assert training.pick_threshold(tmp_path, tmp_path / "new.npz", 1e6).rows == 200


def test_a_head_still_knows_its_training_rows_after_a_new_class(tmp_path):
    x, y = blobs(300, 0)
    table = write_table(tmp_path / "train.csv", x[y < 2], y[y < 2])
    (tmp_path / "r.yaml").write_text("data: {table: train.csv}\nhidden: []\n")
    golden.save_model(
        training.train(training.load_recipe(tmp_path / "r.yaml", head="ge3")), tmp_path
    )
    training.add_class(tmp_path, write_table(tmp_path / "c.csv", x[y == 2], y[y == 2]))
    with pytest.raises(InputError, match="none was held out"):
        training.pick_threshold(tmp_path, table, 0.5)


def test_the_truth_is_taken_in_any_plain_shape_or_refused(as_regression):
    model = random_model([6, 2])
    x, one = rows_for(model, 40), as_regression(random_model([6, 1]))
    y = GoldenBackend(model).predict(x, summary=Summary()).index
    assert choose_threshold(model, x, y[:, None], 0.1).error == (0,)
    targets = GoldenBackend(one).predict(x, summary=Summary()).prediction[:, 0] + 2
    assert choose_threshold(one, x, targets, 3).error == pytest.approx((2,))
    for truth, message in (y[1:], "shape"), (y + 2, "from 0 to 1"), (y.astype(str), "numbers"):
        with pytest.raises(InputError, match=message):
            choose_threshold(model, x, truth, 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--error", 1e-5], "cannot show an error that low.*the least is 0.00"),
        (["--error", 5], "such as 0.01 for 1%"),
        (["--error", 0.1, "--assurance", 1], "assurance must be"),
        (["--error", 0.1, "--least", 40], "40, exceeds the most, 32"),
        (["--error", 0.1, "--margin", "nan"], "margin must be"),
    ],
)
def test_what_cannot_be_picked_is_refused(root, options, message):
    status, fields = command("threshold", root / "m", root / "new.csv", *options)
    assert status == 2 and re.search(message, fields["error"])
    assert not (root / "m/records/threshold.json").exists()


def test_float_and_golden_agree_on_the_same_logits(trained):
    model, summary = golden.load_model(trained / "m"), Summary(least=3, threshold=0.8)
    x, floats = blobs(400, 3)[0], FloatBackend(model)
    floats.outputs = GoldenBackend(model).outputs
    exact, ideal = (
        k.predict(x, samples=20, summary=summary) for k in (GoldenBackend(model), floats)
    )
    same = exact.decisions.samples == ideal.decisions.samples
    assert same.mean() > 0.95
    for name in ("probabilities", "entropy", "mutual_information"):
        assert abs(getattr(exact, name) - getattr(ideal, name))[same].max() < 0.005
    for result in exact, ideal:
        assert np.array_equal(
            result.decisions.abstained, (result.confidence < 0.8) | result.flagged
        )
        assert {3, 20} < set(result.decisions.samples)


@pytest.mark.parametrize("backend", [GoldenBackend, FloatBackend])
@pytest.mark.parametrize("regression", [False, True])
def test_flagged_rows_abstain_and_look_unsure(backend, regression, as_regression):
    model = random_model([6, 3])
    model = as_regression(model) if regression else model
    x = rows_for(model, 3)
    x[1, 0] = 1000
    result = backend(model).predict(x, summary=Summary(), flags=["", "", "a new category"])
    assert result.decisions.abstained.tolist() == [False, True, True]
    if regression:
        assert (result.model_std[1:] > 3).all()
    else:
        assert (result.confidence[1:] < 0.35).all() and (result.entropy[1:] > 1.09).all()


def test_a_regressions_summary_is_that_of_its_samples(as_regression):
    model = as_regression(random_model([6, 2]))
    backend, x = GoldenBackend(model), rows_for(model, 400)
    raw, summarised = backend.predict(x), backend.predict(x, summary=Summary())
    for name in ("prediction", "model_std", "std"):
        assert np.allclose(getattr(summarised, name), getattr(raw, name), rtol=1e-5)
    with pytest.raises(InputError, match="cannot stop early"):
        backend.predict(x, summary=Summary(least=2))

    truth = raw.prediction + np.random.default_rng(0).normal(size=(400, 2)) * raw.model_std**2
    wanted = 0.8 * raw.rmse(truth)
    picked = choose_threshold(model, x, truth, wanted)
    kept = ~backend.predict(x, summary=picked.summary).decisions.abstained
    assert 20 < kept.sum() == picked.answered < 400
    assert np.sqrt(np.mean((raw.prediction - truth)[kept] ** 2, axis=0)) == pytest.approx(
        picked.error, 1e-3
    )
    assert (picked.error < wanted).all()
