"""The page, for folders of every kind. tests/cli has it after a whole build."""

import base64
import html
import io
import re
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from amaranth.hdl import Fragment, Shape
from PIL import Image

from bayesrtl import golden, rtl_gen
from bayesrtl.cli.report import write_report
from bayesrtl.cli.report.interface import beats, terms
from bayesrtl.cli.report.speed import evaluation_of
from bayesrtl.golden.records import weights_digest
from bayesrtl.rtl_gen.verilog import LayerInstance
from bayesrtl.training.evaluation import curves, evaluated, with_folds
from bayesrtl.training.splits import Split
from conv_factories import random_conv_model
from factories import project_for, random_model

pytestmark = pytest.mark.xdist_group("page")  # they share one project

CLASS_FIGURES = {"accuracy": 0.5, "float_accuracy": 0.625, "ece": 0.1, "float_ece": 0.2, "rows": 40}


def measured(model, split="test", figures=CLASS_FIGURES):
    rng = np.random.default_rng(0)
    x, live = rng.integers(0, 16, (40, *model.preprocessing.shape)), model.network.live
    y = rng.normal(size=(40, live)) if model.targets else np.arange(40) % live
    result = golden.GoldenBackend(model).predict(x)
    origins = np.array([f"secret {k}" for k in range(40)], object)
    model = replace(model, quality=model.quality | {split: figures})
    return evaluated(model, Split(x, y, origins), result, result), curves(result, y)


def read(report):
    page = report.path.read_text()
    assert not re.search(r"""(src|href)=["'](?!#|data:)|url\((?!#)|@import|<script""", page)
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", page)).split())


def test_a_model_of_the_last_release_gets_a_page_that_says_what_is_missing(tmp_path):
    released = Path(__file__).parent.parent / "golden/released/version2"
    golden.save_model(golden.load_model(released), tmp_path)
    report = write_report(tmp_path)
    assert [report.verdict[k].state for k in ("fits", "verified", "speed")] == ["not run"] * 3
    text = read(report)
    assert "no evaluation of this model" in text and "Outputs saturated not measured" in text


@pytest.mark.parametrize("lanes", [2, 1])
def test_an_evaluation_of_format_3_is_of_other_lanes_only_if_they_differ(tmp_path, lanes):
    model = measured(random_model([3, 2]))[0]
    older = model.evaluation | {"mappings": [{"lanes": lanes, "rows": 1, "drain": 1}]}
    golden.save_model(replace(model, evaluation=older), tmp_path)
    assert ("other lanes" in read(write_report(tmp_path))) == (lanes != 2)


def test_a_convolutional_network_shows_pictures_unless_told_not_to(tmp_path):
    project_for(measured(random_conv_model())[0], tmp_path, width=4)
    report = write_report(tmp_path, simulate=False)
    assert report.verdict["quality"].headline == "50.00% accurate"
    assert report.verdict["speed"].state == "estimated"
    text = read(report)
    assert "Convolution 3×3" in text and "secret" in text  # noqa: RUF001
    assert report.path.read_text().count("data:image/png") == 12
    write_report(tmp_path, simulate=False, examples=False)
    assert not re.search("secret|data:image/png", report.path.read_text())


def test_a_signal_is_drawn_as_a_trace():
    model = random_conv_model((1, 12, 2), [(2, golden.Window((1, 3)))])
    png = base64.b64decode(measured(model)[0].evaluation["least_sure"][0]["image"])
    assert len(Image.open(io.BytesIO(png)).getcolors()) == 3  # the paper, and two channels


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    dealt = golden.Mapping(1, 2, dealt=True)
    model = random_model([9, 3], [dealt], activations=[golden.IntFormat(12)], live=2)
    return project_for(measured(model, "new examples")[0], tmp_path_factory.mktemp("page"), width=4)


def test_new_examples_are_no_evidence_and_only_this_models_threshold_is_shown(project):
    folder, summary = project.folder, golden.Summary(threshold=0.75)
    weights = weights_digest(project.model)
    picked = golden.Threshold(summary, 10, (0.05,), 0.9, 200, 150, (0.02,), weights)
    golden.save_threshold(picked, folder)
    report = write_report(folder, simulate=False)
    assert "18 weights 1 spare output" in read(report) and "multipliers, dealt" in read(report)
    assert report.verdict["quality"].state == "not run"
    assert "answers 75.0% of the rows. Of those answers 2.00% are wrong" in read(report)
    golden.save_threshold(replace(picked, weights="other"), folder)
    assert "Abstaining" not in read(write_report(folder, simulate=False))


def test_a_regression_that_learned_from_every_row_is_judged_by_cross_validation(tmp_path):
    model = random_model([3, 2])
    targets = golden.Targets(("<i>", "b"), np.zeros(2), np.ones(2), np.ones(2))
    folds = {f"float_{k}{s}": 0.75 for k in ("rmse", "coverage") for s in targets.suffixes}
    seen = {k: 0.01 for key in folds for k in (key, key.removeprefix("float_"))}
    quality = {"cross-validation": folds | {"rows": 40}}
    network = replace(model.network, regression=True)
    model = replace(model, network=network, classes=(), targets=targets, quality=quality)
    golden.save_model(with_folds(*measured(model, "training", seen | {"rows": 40})), tmp_path)
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "#123456"}):
        report = write_report(tmp_path)
    assert "#123456" not in report.path.read_text()
    answer = report.verdict["quality"]
    assert answer.headline == "RMSE 0.75; 0.75"
    assert answer.method == "Float model on 40 cross-validation rows"
    text = read(report)
    assert text.count("Against the truth") == 2 and "<i>: the 95% interval covers 75.0%" in text
    assert "the noise was calibrated on them" in text


def test_every_port_is_described_and_the_last_beat_is_part_filled(project):
    Fragment.get(core := rtl_gen.Core(project.design, layer=LayerInstance), None)  # or it warns
    members = core.signature.members
    shown = {port.name: port.bits for term in terms(project) if term.text for port in term.ports}
    assert shown == {name: Shape.cast(member.shape).width for name, member in members.items()}
    last = beats(project)[-1]
    assert (last.number, last.values, last.keep) == (2, [None, None, None, 8], "00000011")


def test_the_same_weights_on_other_rows_do_not_take_the_old_charts(tmp_path):
    model = measured(random_model([3, 2]))[0]
    golden.save_model(model, tmp_path)
    assert evaluation_of(golden.load_model(tmp_path), tmp_path)["flagged"] == 0
    for quality in {"validation": CLASS_FIGURES | {"rows": 9}}, {}:
        golden.save_model(replace(model, quality=quality, evaluation=None), tmp_path)
        assert "no evaluation of this model" in read(write_report(tmp_path))


def test_a_page_of_the_users_own_is_kept(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    golden.save_model(random_model([3, 2]), tmp_path)
    with pytest.raises(golden.InputError, match="did not write it"):
        write_report(tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"
