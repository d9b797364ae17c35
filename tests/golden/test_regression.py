import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from bayesrtl.golden import (
    GoldenBackend,
    InputError,
    Regression,
    Targets,
    export,
    load_model,
    save_model,
)
from factories import random_model

TWO = Targets(("heat", "cost"), np.array([1e6, 0]), np.array([10.0, 1]), np.array([3.0, 0.5]))


def test_model_uncertainty_and_data_noise_are_told_apart_in_the_targets_units():
    result = Regression.from_outputs(TWO, np.array([[[1.0, 7], [3, 7]]]))
    assert result.prediction.tolist() == [[1e6 + 20, 7]]
    assert result.model_std[0] == pytest.approx([np.sqrt(200), 0])
    assert result.std[0] == pytest.approx([np.sqrt((12.7062 / 1.959964) ** 2 * 200 * 1.5 + 9), 0.5])
    assert (result.lower[0, 1], result.upper[0, 1]) == pytest.approx((7 - 0.98, 7 + 0.98), abs=1e-4)
    truth = np.array([[1e6 + 24, 8]])
    assert result.rmse(truth).tolist() == [4, 1]
    assert result.coverage(truth).tolist() == [1, 0]


@pytest.mark.parametrize("samples", [2, 10, 50])
def test_intervals_cover_where_the_models_uncertainty_is_all_there_is(samples):
    draws = np.random.default_rng(0).normal(size=(40_000, samples + 1, 1))
    exact = Targets(("y",), np.zeros(1), np.ones(1), np.zeros(1))
    result = Regression.from_outputs(exact, draws[:, 1:])
    assert result.coverage(draws[:, 0]) == pytest.approx(0.95, abs=0.005)


def test_one_sample_cannot_show_uncertainty():
    with pytest.raises(InputError, match="2 samples or more"):
        Regression.from_outputs(TWO, np.zeros((1, 1, 2)))


def test_a_regression_is_saved_exported_and_tabulated(tmp_path):
    save_model(replace(random_model([4, 3, 2]), classes=(), targets=TWO), tmp_path)
    model, x = load_model(tmp_path), np.arange(12).reshape(3, 4)
    result = GoldenBackend(model).predict(x)
    for _ in range(2):
        result.write_csv(tmp_path / "p.csv")
    with (tmp_path / "p.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:6] == [
        "prediction_heat",
        "std_heat",
        "model_std_heat",
        "lower_heat",
        "upper_heat",
        "prediction_cost",
    ]
    assert [float(row["upper_heat"]) for row in rows] == pytest.approx(result.upper[:, 0], abs=1e-4)

    export(model, tmp_path)
    output = json.loads((tmp_path / "mem/manifest.json").read_text())["output"]
    by_manifest = model.network.run(x).mean(axis=1) * output["scale"] + output["offset"]
    assert by_manifest == pytest.approx(result.prediction, abs=1e-6)
