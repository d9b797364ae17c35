"""From a user's table, texts or images to predictions, by the command line and in Python."""

import csv
import json
import re
import signal
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from bayesrtl import golden, training
from bayesrtl.cli.main import app
from bayesrtl.golden import InputError
from bayesrtl.training import encoder
from bayesrtl.training.tables import table

pytestmark = pytest.mark.xdist_group("tables")  # they share one model

QUICK = {
    "training": {"epochs": 60, "kl_weight": 0.1},
    "quantization": {"steps": 10, "least_bits": 7, "std_tolerance": 0.3},
}


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout if status == 0 else result.stderr


def sensors(rows, seed=0):
    random, state = np.random.default_rng(seed), np.arange(rows) % 2
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "temp": np.where(np.arange(rows) % 11, random.normal(20 + 5 * state).round(2), np.nan),
            "load": random.normal(1000 + 400 * state, 100).round(1),
            "site": random.choice(["north", "south"], rows),
            "state": np.array(["idle", "busy"])[state],
        }
    )


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, frame = tmp_path_factory.mktemp("tables"), sensors(200)
    frame.loc[frame.index[frame.state == "busy"][5], "load"] = 1e9
    frame.to_csv(root / "t.csv", index=False)
    sensors(100, 1).to_parquet(root / "test.parquet")
    options = "--target", "state", "--test", root / "test.parquet", "--hidden", "8"
    (root / "said.txt").write_text(run("train", root / "t.csv", *options, "-o", root / "out"))
    return root


@pytest.fixture(scope="module")
def model(root):
    return golden.load_model(root / "out")


def test_training_tells_what_it_did_and_an_outlier_does_no_harm(root, model):
    said = (root / "said.txt").read_text()
    for words in ("Numbers: 'temp', 'load'", "Left out (identifiers): 'id'", "deployed accuracy"):
        assert words in said
    assert model.quality["test"]["accuracy"] > 0.96
    loads = model.quantize(training.read_rows(sensors(100), model))[:, 2]
    assert np.ptp(loads) > model.network.layers[0].spec.x.max
    assert training.predict(model, sensors(2).assign(load=[1e5, 1400])).flagged.tolist() == [1, 0]


def test_columns_are_matched_by_name_in_every_form(root, model, tmp_path, monkeypatch):
    frame = sensors(40, 2)
    expected = training.predict(model, frame)
    assert expected.labels == frame.state.tolist() and not expected.flagged.any()
    shuffled = frame[["site", "load", "temp"]].rename(columns=str.upper).assign(extra="x")
    shuffled.to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    frame.to_excel(tmp_path / "a.xlsx")
    frame.drop(columns="state").to_csv(tmp_path / "bare.csv", header=False, index=False)
    monkeypatch.setattr(table, "_ROWS_AT_ONCE", 16)
    files = (tmp_path / name for name in ("a.csv", "a.xlsx", "bare.csv"))
    in_memory = frame.to_dict("list"), frame.to_dict("records"), frame.to_numpy()[:, 1:4]
    for source in (*files, *in_memory):
        assert np.array_equal(training.predict(model, source).probabilities, expected.probabilities)
    run("predict", root / "out", tmp_path / "a.csv", "-o", tmp_path / "p.csv")
    expected.write_csv(tmp_path / "q.csv")
    assert (tmp_path / "p.csv").read_bytes() == (tmp_path / "q.csv").read_bytes()
    with pytest.raises(InputError, match=r"training\.predict"):
        golden.GoldenBackend(model).predict(frame)


def test_strange_rows_are_flagged_and_not_confident(root, tmp_path):
    rows = [
        "25,1400,north",
        ",1400,north",
        "900,1400,north",
        "25,,north",
        "25,1400,east",
        "inf,1400,",
    ]
    (tmp_path / "a.csv").write_text("\n".join(["temp,load,site", *rows]))
    said = run("predict", root / "out", tmp_path / "a.csv", "-o", tmp_path / "p.csv", "--json")
    assert json.loads(said)["flagged"] == {
        "temp is far outside the training range": [2],
        "load is missing": [3],
        "site has a category that training never met": [4],
        "temp is infinite": [5],
        "site is missing": [5],
    }
    result = pd.read_csv(tmp_path / "p.csv")
    assert result.flagged.tolist() == [0, 0, 1, 1, 1, 1] and result.prediction[2] == "busy"
    assert result.confidence[:2].min() > 0.8 and result.confidence[2:].max() < 0.51
    assert result.mutual_information[2] > 0.5


def test_firmware_can_follow_the_manifest(model, tmp_path):
    golden.export(model, tmp_path)
    spec = json.loads((tmp_path / "mem/manifest.json").read_text())["input"]
    row = {"temp": None, "load": 1234.5, "site": "south"}

    def value(source):
        cell = row[source["column"]]
        if "value" in source:
            return source["if_missing"] if cell is None else cell
        return cell is None if source["one_if"] == "missing" else cell == source["to"]

    raw = np.array([value(source) for source in spec["raw"]], float)
    codes = np.floor((raw - spec["offset"]) / spec["scale"] / spec["step"] + 0.5)
    expected = model.quantize(training.read_rows([row], model))[0]
    assert codes.clip(spec["min"], spec["max"]).tolist() == expected.tolist()
    assert (spec["trusted_min"] < raw).all() and (raw < spec["trusted_max"]).all()


def test_examples_come_in_the_models_spelling(model, tmp_path):
    labels = ["BUSY", "off ", "Off", "off", ""]
    sensors(5).assign(state=labels).to_csv(tmp_path / "a.csv")
    rows, labels = training.read_examples(tmp_path / "a.csv", model)
    assert labels == ["busy", "off", "off", "off"]
    assert np.array_equal(rows, training.read_rows(sensors(5), model)[:4])


@pytest.mark.parametrize(
    ("arguments", "content", "named"),
    [
        ("train {file} --target state -o {out}", "", "is empty"),
        ("train {root}/t.csv --target stat -o {out}", "", "Did you mean 'state'"),
        ("train {root}/t.csv --target state --column id -o {out}", "", "NAME=KIND"),
        ("train {root}/t.csv --target state --ge3 --head none -o {out}", "", "--ge3 means"),
        ("train {root}/t.csv --target state --test {file} -o {out}", "a,state\n1,2", "'temp'"),
        ("predict {out} {file} -o {table}", "temp,lode,site\n1,2,x", "'load', which.*'lode'"),
        (
            "predict {out} {file} -o {table}",
            "temp,load,site" + "\n1,2,x" * 40 + "\n1,b,x",
            "row 42",
        ),
        ("predict {out} {root}/t.csv -o {table} --encoder here", "", "takes no text"),
        ("predict {out} {root}/t.csv -o {root}/t.csv", "", "is the input"),
    ],
    ids=range(9),
)
def test_bad_input_exits_2_and_loses_nothing(
    root, tmp_path, monkeypatch, arguments, content, named
):
    monkeypatch.setattr(table, "_ROWS_AT_ONCE", 16)
    (tmp_path / "a.csv").write_text(content)
    run("predict", root / "out", root / "test.parquet", "-o", root / "p.csv")
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    names = {"root": root, "out": root / "out", "file": tmp_path / "a.csv", "table": root / "p.csv"}
    errors = run(*(word.format(**names) for word in arguments.split()), status=2)
    assert re.search(named, errors)
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("count", [2, 300])
def test_predictions_with_a_users_column_are_not_replaced(tmp_path, count):
    names, path = tuple(f'a "{i}", b' for i in range(count)), tmp_path / "p.csv"
    ones = np.ones((1, count))
    for result in golden.Prediction(names, ones, ones[:, 0]), golden.Regression(names, *[ones] * 3):
        result.write_csv(path)
        result.write_csv(path)
        path.write_text(path.read_text().replace("\n", ",checked\n"))
        with pytest.raises(InputError, match="did not write it"):
            result.write_csv(path)
        path.unlink()


def test_rows_without_a_prediction_are_counted(root, tmp_path):
    (tmp_path / "a.csv").write_text("temp,load,site\n25,1400,north\n,,\n25,1400,north\n\n")
    said = run("predict", root / "out", tmp_path / "a.csv", "-o", tmp_path / "p.csv")
    assert "Wrote 2 predictions" in said and "1 empty rows" in said


def test_a_terminated_predict_leaves_no_file(root, tmp_path, monkeypatch):
    def terminate(*_, **__):
        assert list(tmp_path.iterdir()) and callable(signal.getsignal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(golden.GoldenBackend, "outputs", terminate)
    run("predict", root / "out", root / "t.csv", "-o", tmp_path / "p.csv", status=143)
    assert not list(tmp_path.iterdir())


def test_predicting_takes_no_more_memory_for_more_rows(model, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_ROWS_AT_ONCE", 500)
    peaks = []
    for rows in (1500, 1500, 9000):  # the first run fills the caches
        sensors(rows).to_csv(tmp_path / "a.csv")
        tracemalloc.start()
        written = training.write_predictions(
            model, tmp_path / "a.csv", tmp_path / "p.csv", samples=1
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert written.inputs == rows == len(pd.read_csv(tmp_path / "p.csv"))
    assert peaks[2] < 1.1 * peaks[1]


def test_predicting_a_table_loads_nothing_heavy(root):
    program = """
import sys
from bayesrtl import golden, training
training.predict(golden.load_model("out"), "t.csv")
print({"torch", "sklearn", "pyarrow", "pandas", "PIL"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root) == b"set()\n"


@pytest.fixture
def encoders_used(monkeypatch):
    """Replaces the encoder by a bag of hashed words."""
    used = []

    def embed(texts, record, progress):
        used.append(record.name)
        words = [[zlib.crc32(word.encode()) % 32 for word in text.split()] for text in texts]
        return np.array([np.bincount(np.array(each, int), minlength=32) for each in words])

    monkeypatch.setattr(encoder, "embed", embed)
    monkeypatch.setattr(encoder, "open_encoder", lambda name: golden.Encoder(name, 32, (1.0,)))
    return used


def remarks(rows):
    words = np.random.default_rng(0).choice(list("abcdefghij"), (rows, 3))
    return [f"{' '.join(each)} {'rests' if i % 2 == 0 else 'runs'}" for i, each in enumerate(words)]


def test_text_alone(tmp_path, encoders_used):
    frame = sensors(120)[["id", "state"]].assign(remark=[*remarks(119), " "])
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = training.train(
        training.Recipe(data={"table": tmp_path / "t.csv", "target": "state"}, **QUICK)
    )
    assert model.encoder.name == encoder.DEFAULT_ENCODER and len(model.network.layers) == 1
    assert "rows with no text, first row 121" in model.notes[0] and "embedded by" in model.notes[1]
    texts = ["a b, c runs", "", "d e rests"]
    result = training.predict(model, texts)
    assert result.labels[::2] == ["busy", "idle"] and result.flags == ("", "remark is missing", "")
    golden.save_model(model, tmp_path)
    (tmp_path / "a.txt").write_text("\n".join(texts) + "\n")
    (tmp_path / "a.csv").write_text("\n".join(["Remark", *texts]) + "\n\n")
    for name in ("a.txt", "a.csv"):
        run("predict", tmp_path, tmp_path / name, "-o", tmp_path / "p.csv", "--encoder", "moved")
        written = pd.read_csv(tmp_path / "p.csv")
        assert written.confidence.tolist() == pytest.approx(result.confidence, abs=1e-5)
    assert encoders_used[-1] == "moved"


def test_text_beside_other_columns_and_short_texts(tmp_path, encoders_used):
    sensors(60).assign(remark=remarks(60)).to_csv(tmp_path / "t.csv", index=False)
    sensors(60)[["site", "state"]].to_csv(tmp_path / "short.csv", index=False)
    for name, inputs in (("t.csv", 5 + 32), ("short.csv", 32)):
        dataset = training.load_dataset(
            training.load_recipe(tmp_path / name, target="state", encoder="e")
        )
        assert (dataset.inputs, dataset.encoder.name) == (inputs, "e")


def test_a_folder_of_images(tmp_path):
    random = np.random.default_rng(0)
    for number in range(40):
        pixels = random.integers(60, size=(6, 8), dtype=np.uint8)
        pixels[:, 4 * (number % 2) :][:, :4] += 150
        path = tmp_path / "images" / ("left", "right")[number % 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    (tmp_path / "images/left/._0.png").write_text("what macOS leaves")
    (tmp_path / "images/up").mkdir()
    (tmp_path / "images/up/1.heic").touch()
    model = training.train(
        training.Recipe(data={"images": tmp_path / "images"}, hidden=[], **QUICK)
    )
    assert (model.classes, model.preprocessing.shape) == (("left", "right"), (6, 8))
    assert "Left out (not of an image format that is read): 'up/1.heic'." in model.notes
    with pytest.raises(InputError, match="differ in length"):
        training.predict(model, [[1, 2], [3]])

    new, turned = tmp_path / "new", Image.Exif()
    new.mkdir()
    turned[0x0112] = 3  # upside down
    Image.fromarray(pixels).convert("RGB").resize((80, 60)).save(new / "2.jpg", exif=turned)
    Image.fromarray(pixels.astype(np.uint16) * 257).save(new / "10.png")
    assert np.array_equal(training.read_rows(new / "10.png", model)[0], pixels)
    training.write_predictions(model, new, tmp_path / "p.csv")
    with (tmp_path / "p.csv").open() as file:
        found = [(row["file"], row["prediction"]) for row in csv.DictReader(file)]
    assert found == [("2.jpg", "left"), ("10.png", "right")]
    with pytest.raises(InputError, match=r"2\.jpg has no class"):
        training.train(new)
    (new / "3.png").write_text("cut short")
    with pytest.raises(InputError, match=r"cannot read the image .*3\.png"):
        training.predict(model, new)
