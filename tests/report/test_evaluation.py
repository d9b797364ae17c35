"""The figures behind the report's charts, against values that can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from bayesrtl import golden
from bayesrtl.cli.report.layers import layer_views
from bayesrtl.cli.report.plots import wilson
from bayesrtl.golden.records import read_record, weights_digest
from bayesrtl.training.evaluation import curves, evaluated
from bayesrtl.training.splits import Split
from factories import random_model


def test_a_classifiers_curves():
    p = np.array([[0.95, 0.05], [0.05, 0.95], [0.75, 0.25], [0.55, 0.45]])
    result, truth = golden.Prediction(("a", "b"), p, np.zeros(4)), np.array([0, 1, 1, 1])
    (found,) = curves(result, truth)
    assert found == {
        "stated": [0.55, 0.75, 0.95],
        "observed": [0, 0, 1],
        "bin_rows": [1, 1, 2],
        "coverage": [0.5, 0.75, 1],  # no threshold parts the two equally sure rows
        "risk": [0, 0.33333, 0.5],
        "class_rows": [1, 3],
        "class_right": [1, 1],
        "taken_for": {"1": [0, 2]},
    }
    gaps = abs(np.subtract(found["stated"], found["observed"]))
    assert gaps @ found["bin_rows"] / 4 == pytest.approx(result.calibration_error(truth))
    (balanced,) = curves(result, truth, balanced=True)
    assert balanced["risk"][-1] == 0.33333
    assert balanced["bin_rows"] == [1, 1, 1.6]  # weights of 1 and 1/3 are worth less than two rows


def test_a_regressions_curves_show_intervals_that_are_too_narrow():
    rng = np.random.default_rng(0)
    std = rng.uniform(1, 3, (20_000, 1)).repeat(2, axis=1)
    truth = rng.normal(0, std * [1, 2])
    right, narrow = curves(golden.Regression(("a", "b"), 0 * std, std, std), truth)
    assert right["observed"] == pytest.approx(right["stated"], abs=0.01)
    assert narrow["observed"][narrow["stated"].index(0.95)] == pytest.approx(0.673, abs=0.01)
    assert right["risk"][49] == pytest.approx((7 / 3) ** 0.5, rel=0.02)  # of those with std < 2


def test_wilsons_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(20, 20) == pytest.approx((0.8389, 1), abs=1e-4)


@pytest.fixture
def measured():
    model, rng = random_model([6, 5, 3]), np.random.default_rng(0)
    x = rng.integers(0, 32, (200, 6))
    x[:30, 0] = 40
    split = Split(x, rng.integers(0, 3, 200), np.arange(200) + 2)
    result = golden.GoldenBackend(model).predict(x)
    return evaluated(model, split, result, result), split, result


def test_the_least_sure_rows_and_the_clipped_inputs(measured):
    model, split, result = measured
    least, rows = model.evaluation["least_sure"], np.argsort(result.confidence)[:12]
    assert [k["origin"] for k in least] == [f"row {k + 2}" for k in rows]
    assert [value for _, value in least[0]["cells"]] == list(map(str, split.x[rows[0]]))
    assert model.evaluation["saturation"][0] == 30 / 1200


def test_saturation_counts_only_what_overflows(measured):
    model, split, result = measured
    first, last = model.network.layers
    top, bottom = first.spec.bias.max // 2, first.spec.bias.min // 2
    bias = np.array([top, top, bottom, bottom, bottom])
    first = replace(first, mu=0 * first.mu, bias_mu=bias, shift=0)
    model = replace(model, network=replace(model.network, layers=(first, last)))
    assert evaluated(model, split, result, result).evaluation["saturation"][1:] == [0.4, 0]


def test_the_record_goes_with_the_weights_and_not_with_their_lanes(measured, tmp_path):
    model = measured[0]
    golden.save_model(model.remap([golden.Mapping(1)] * 2), tmp_path / "a")
    recorded = read_record(tmp_path / "a", "evaluation")["weights"]
    assert recorded == weights_digest(golden.load_model(tmp_path / "a"))
    golden.save_model(replace(model, classes=model.classes[::-1]), tmp_path / "b")
    assert read_record(tmp_path / "b", "evaluation") is None


def test_weights_are_shown_in_the_float_networks_units():
    model = random_model([40, 9, 3])
    first, last = model.network.layers
    unit, weight = last.scale / first.output_scale, last.spec.weight
    view = layer_views(model)[1]
    assert view.mu.rms == pytest.approx(np.mean((last.mu * 4.0 * unit) ** 2) ** 0.5)
    assert view.mu.at_limit == np.isin(last.mu, (weight.mu.min, weight.mu.max)).mean()
    assert view.sigma.ends == pytest.approx((unit, 8 * unit))
    assert view.sigma.at_limit == np.mean(last.sigma == 3)
