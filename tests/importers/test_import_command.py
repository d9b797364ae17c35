"""From a trained checkpoint to a saved model, through the command line and `import_model`."""

import json
import runpy
from pathlib import Path

import numpy as np
import pyarrow
import pytest
import torch
from sklearn.datasets import load_digits
from torch import nn
from typer.testing import CliRunner

from bayesrtl import golden, training
from bayesrtl.cli.main import app
from bayesrtl.golden import InputError
from bayesrtl.golden.prediction import softmax
from bayesrtl.golden.records import read_record
from bayesrtl.training.importers.rows import read_rows
from bayesrtl.training.importers.stated import Stated

DIGITS = load_digits()
ORDER = np.random.default_rng(0).permutation(len(DIGITS.target))
X, Y = DIGITS.images.astype(np.uint8)[ORDER], DIGITS.target[ORDER]
TRAIN, HELD, TEST = slice(700), slice(700, 1300), slice(1300, None)
BRIEF = training.Quantization(steps=50)
WIDE = training.Quantization(steps=10, least_bits=8, std_tolerance=0.3)  # spares the format search
NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


def run(*arguments, status=0):
    result = CliRunner().invoke(app, ["import", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def trained(module, x, y, steps=80):
    loss = nn.MSELoss() if y.dtype.kind == "f" else nn.CrossEntropyLoss()
    x, y = (torch.tensor(v, dtype=torch.float32 if v.dtype.kind == "f" else None) for v in (x, y))
    optimizer = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(module(x), y).backward()
        optimizer.step()
    return module


def curve(rows):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, 2))
    return x, np.abs(x[:, :1]) - x[:, 1:] + random.normal(0, 0.2, (rows, 1))


def test_a_checkpoint_keeps_accuracy_and_uncertainty(network, own_samples, tmp_path):
    """blitz's small sigmas are the hardest to keep."""
    module = trained(network("blitz", [64, 10]), X[TRAIN] / 16, Y[TRAIN])
    torch.save(module.state_dict(), tmp_path / "net.pt")
    np.savez(tmp_path / "rows.npz", x=X[HELD], y=NAMES[Y[HELD]])
    options = ["--no-bias=none", "--input-scale=16", "--classes", ",".join(NAMES)]
    text = run(
        tmp_path / "net.pt", "--calibration", tmp_path / "rows.npz", "-o", tmp_path, *options
    )
    assert all(words in text.stdout for words in ("64-10", "float accuracy", "deployed accuracy"))

    model = golden.load_model(tmp_path)
    ours = softmax(golden.GoldenBackend(model).outputs(X[TEST], samples=40, seed=0))
    theirs = softmax(own_samples(module, X[TEST] / 16, 200))
    assert model.classes == tuple(NAMES)
    right = [np.count_nonzero(p.mean(1).argmax(1) == Y[TEST]) for p in (ours, theirs)]
    assert right[0] >= right[1] - 3 > 440  # a row is 0.2 points: the benchmark has enough of them
    assert ours.std(1, ddof=1).mean() == pytest.approx(theirs.std(1, ddof=1).mean(), rel=0.05)


def test_inputs_that_calibration_never_saw_keep_their_doubt_and_are_not_flagged():
    layer, x = training.BayesLinear(20, 3), np.random.default_rng(0).uniform(size=(400, 20))
    layer.log_sigma.data[:, 12:] += 2
    quiet = np.where(np.arange(20) < 12, x, 0)
    quiet[:3, 12:] = 0.01
    model = training.import_model(layer, quiet, task="classify", settings=BRIEF)
    assert model.network.layers[0].spec.weight.coding == "linear"  # e^2 is no power of two
    ours = golden.GoldenBackend(model).outputs(x, samples=20, seed=0).std(1, ddof=1).mean()
    assert ours == pytest.approx(layer.moments(torch.tensor(x).float())[1].mean().item(), rel=0.1)
    assert not len(model.far_outside(x)) and len(model.far_outside(x + 2)) == len(x)


def test_a_mixed_regression_without_labels(network, own_samples, tmp_path):
    module, (x, _) = trained(network(["plain", "torchbnn"], [2, 8, 1]), *curve(300)), curve(200)
    torch.save(module.state_dict(), tmp_path / "net.pt")
    np.save(tmp_path / "rows.npy", raw := x * [10, 0.1] + [-5, 3])
    options = ["--input-offset=-5,3", "--input-scale=10,0.1", "--target=heat", "--noise-std=8"]
    options += ["--target-offset=500", "--target-scale=40", "--activation=relu", "--json"]
    done = run(
        tmp_path / "net.pt", "--calibration", tmp_path / "rows.npy", "-o", tmp_path, *options
    )
    fields = json.loads(done.stdout)
    assert fields["targets"] == ["heat"] and "rmse" not in fields["quality"]["validation"]

    model = golden.load_model(tmp_path)
    assert not model.network.layers[0].sigma.any() and model.targets.noise_std == 8
    ours = golden.GoldenBackend(model).predict(raw, samples=100)
    theirs = own_samples(module, x, 1000) * 40 + 500
    np.testing.assert_allclose(ours.prediction, theirs.mean(1), atol=4)
    assert ours.model_std.mean() == pytest.approx(theirs.std(1).mean(), rel=0.05)


def test_a_table_calibrates_and_its_columns_are_found_by_name(network, tmp_path):
    x, _ = curve(300)
    module = trained(network("flipout", [2, 1]), x, np.where(x[:, 1:] < 0, 4.0, -4.0))
    torch.save(module.state_dict(), tmp_path / "net.pt")
    states = np.where(x[:, 1] < 0, " Worn", "good")
    lines = [f"{a:.3f};{state};{b:.3f}" for (a, b), state in zip(x, states, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["a;state;b", *lines, "1;;2"]).replace(".", ","))
    lines = [f"{state},{b:.3f},{a:.3f}" for (a, b), state in zip(x, states, strict=True)]
    (tmp_path / "b.csv").write_text("\n".join(["state,b,a", *lines]))

    options = tmp_path / "net.pt", "--calibration", tmp_path / "a.csv", "-o", tmp_path
    options += "--target=state", "--test", tmp_path / "b.csv", "--json"
    assert "--classes good,Worn" in run(*options, status=2).stderr
    fields = json.loads(run(*options, "--classes=good,worn").stdout)
    assert fields["columns"] == {"a": "number", "b": "number"}
    assert fields["quality"]["test"]["accuracy"] > 0.9 and "1 of 301 rows" in fields["notes"][1]
    least_sure = read_record(tmp_path, "evaluation")["least_sure"][0]
    _, b, a = lines[int(least_sure["origin"].removeprefix("row ")) - 2].split(",")
    assert least_sure["cells"] == [["a", f"{float(a):g}"], ["b", f"{float(b):g}"]]


def test_a_plain_classifier_keeps_its_accuracy_and_doubts_noise(network):
    module = trained(network("plain", [64, 16, 10]), X[TRAIN] / 16, Y[TRAIN])
    model = training.import_model(
        module, X[HELD], test=(X[TEST], Y[TEST]), input_scale=16, task="classify", settings=BRIEF
    )
    test, backend = model.quality["test"], golden.GoldenBackend(model)
    assert test["accuracy"] >= test["plain_accuracy"] - 0.01 > 0.9
    noise = np.random.default_rng(0).integers(17, size=(200, 8, 8))
    seen, unseen = (backend.predict(rows).mutual_information for rows in (X[TEST], noise))
    assert np.median(unseen) > np.quantile(seen, 0.8)


def test_an_underconfident_classifier_keeps_its_accuracy(network):
    module = trained(network("plain", [64, 16, 10]), X[TRAIN] / 16, Y[TRAIN])
    module.fc2.weight.data /= 30
    module.fc2.bias.data /= 30
    model = training.import_model(
        module, (X[HELD], Y[HELD]), test=(X[TEST], Y[TEST]), input_scale=16, settings=WIDE
    )
    test = model.quality["test"]
    assert test["float_accuracy"] >= test["plain_accuracy"] - 0.007


def test_rows_come_as_frames_tensors_or_a_loader_s_batch():
    (x, y), stated = curve(30), Stated(input_scale=torch.ones(2, requires_grad=True))
    assert stated.numbers("input_scale", (2,), 0).tolist() == [1, 1]
    tensors = [torch.tensor(x, requires_grad=True), torch.tensor(y)]
    frame = pyarrow.table({"a": x[:, 0], "b": x[:, 1]})
    for data in (tensors, (frame, y)):
        rows = read_rows(data, "calibration", stated)
        assert np.array_equal(rows.x, x) and np.array_equal(rows.y, y)
    swapped = frame.select(["b", "a"]).append_column("y", [y[:, 0]])
    test = read_rows(swapped, "test", Stated(target="y"), rows.columns)
    assert np.array_equal(test.x, x) and np.array_equal(test.y, y)
    with pytest.raises(InputError, match="an array or tensor x"):
        read_rows(torch.utils.data.TensorDataset(*map(torch.tensor, (x, y))), "test", stated)


def test_a_plain_regression_gets_intervals_that_cover(network):
    module = trained(network("plain", [2, 12, 1]), *curve(300), steps=150)
    model = training.import_model(module, curve(400), test=curve(1000), settings=WIDE)
    test, backend, (x, _) = model.quality["test"], golden.GoldenBackend(model), curve(100)
    assert test["rmse"] < 1.03 * test["plain_rmse"] and 0.92 < test["coverage"] < 0.98
    near, far = (backend.predict(factor * x).model_std.mean() for factor in (1, 3))
    assert far > 1.5 * near > 0.02


def test_labels_expose_what_was_stated_wrongly(network):
    def refused(module, x, y, words, **statements):
        with pytest.raises(InputError, match=words):
            training.import_model(module.state_dict(), (x, y), activation="relu", **statements)

    x, y = X[HELD] / 16, Y[HELD]
    tanh = nn.Sequential(nn.Flatten(), nn.Linear(64, 12), nn.Tanh(), nn.Linear(12, 10))
    refused(trained(tanh, X[TRAIN] / 16, Y[TRAIN]), x, y, "with tanh in place of the ReLU")
    relu = trained(network("plain", [64, 12, 10]), X[TRAIN] / 16, Y[TRAIN])
    refused(relu, x, NAMES[y], f"another order: --classes {','.join(NAMES)}")
    refused(relu, x, np.roll(y, 1), "what chance gives")
    refused(relu, x + 9, y, "scaled to 0..1: give --input-offset")
    refused(relu, X[HELD], y, "--input-scale 255")
    unbiased = trained(nn.Linear(64, 10, bias=False), X[TRAIN].reshape(-1, 64) / 16, Y[TRAIN])
    refused(unbiased, x * 255, y, "far too sure.*--input-scale 255")
    refused(relu, x, y + 5, "neither classes", classes=NAMES)
    refused(relu, x[:5], y[:5], "20 rows or more")
    x, y = curve(200)
    refused(trained(network("plain", [2, 8, 1]), x, y), x, 3 * y, "--target-scale")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("nan", "weight_mu of layer fc1 holds NaN or infinite values"),
        ("inf", "weight_mu of layer fc1 holds NaN or infinite values"),
        ("cut", "truncated"),
        ("empty", "is empty"),
        ("large", "bits of weight memory"),
    ],
)
def test_a_bad_checkpoint_leaves_the_model_untouched(damage, words, network, tmp_path):
    model = Path(__file__).parents[1] / "golden/released/version1/model.safetensors"
    (tmp_path / model.name).write_bytes(model.read_bytes())
    np.savez(tmp_path / "rows.npz", x=X[HELD], y=Y[HELD])
    state = network("torchbnn", [64, 5000 if damage == "large" else 8, 10]).state_dict()
    state["fc1.weight_mu"][3, 4] = {"nan": np.nan, "inf": np.inf}.get(damage, 0)
    torch.save(state, path := tmp_path / "net.pt")
    path.write_bytes(path.read_bytes()[: {"cut": -900, "empty": 0}.get(damage)])
    options = "--calibration", tmp_path / "rows.npz", "-o", tmp_path
    options += ("--activation=relu", "--input-scale=16") if damage == "large" else ()
    assert words in run(path, *options, status=2).stderr
    assert (tmp_path / model.name).read_bytes() == model.read_bytes()


def test_the_example_makes_a_model(tmp_path, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/import_module.py")["main"](tmp_path)
    assert "13-16-3" in capsys.readouterr().out
    assert golden.load_model(tmp_path).quality["validation"]["accuracy"] > 0.9
