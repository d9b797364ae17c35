"""The scikit-learn estimators, and the examples."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from bayesrtl.golden import GoldenBackend, InputError
from bayesrtl.training import BayesClassifier, BayesRegressor, predict

EXAMPLES = Path(__file__).parents[2] / "examples"
BRIEF = {"epochs": 100, "kl_weight": 0.1, "learning_rate": 0.03}
QUICK = {"training": BRIEF, "quantization": {"steps": 10, "least_bits": 7, "std_tolerance": 0.3}}
INDEX = np.arange(150) % 3
X = np.random.default_rng(0).normal(5 * np.eye(3)[INDEX])


def test_a_classifier_gives_the_users_labels_and_the_cores_probabilities(tmp_path):
    y, classifier = np.array([10, 9, -1])[INDEX], BayesClassifier(8, **QUICK)
    with pytest.raises(NotFittedError):
        classifier.predict(X)
    fitted = pickle.loads(pickle.dumps(clone(classifier).fit(X, y)))
    assert is_classifier(fitted) and fitted.classes_.tolist() == [-1, 9, 10]
    assert fitted.score(X, y) > 0.97 and fitted.n_features_in_ == 3
    expected = GoldenBackend(fitted.model_).predict(X).probabilities
    assert np.array_equal(fitted.predict_proba(X), expected)
    for header in (True, False):  # a model of arrays takes a table's columns in their order
        pd.DataFrame(X).to_csv(tmp_path / "x.csv", header=header, index=False)
        assert np.array_equal(predict(fitted.model_, tmp_path / "x.csv").probabilities, expected)


def test_a_classifier_of_a_data_frame_in_cross_validation():
    frame = pd.DataFrame(
        {"v": np.where(X[:, 0] > 6, np.nan, X[:, 0]), "c": np.array(list("ppq"))[INDEX]}
    )
    pipeline = make_pipeline(BayesClassifier([6], **QUICK))
    y = pd.Series(np.array(["b", "C", "a"])[INDEX])
    assert cross_val_score(pipeline, frame, y, cv=2, scoring="neg_log_loss").min() > -0.3


def test_a_regressor_is_unsure_far_from_its_data():
    y = np.random.default_rng(1).normal(100 + 10 * X[:, 0], 2)
    regressor = BayesRegressor([], training=BRIEF | {"epochs": 200}, quantization={"steps": 20})
    regressor.fit(X, y)
    rows = np.array([[1, 0, 5], [30, 0, 5], [3000, 0, 5], [1e300, 0, 5]])
    mean, std = regressor.predict(rows, return_std=True)
    assert mean[0] == pytest.approx(110, abs=1.5) and std[0] == pytest.approx(2.3, rel=0.25)
    assert regressor.predict_result(rows).flagged.tolist() == [False, True, True, True]
    assert (abs(mean - (100 + 10 * rows[:, 0])) < 2 * std)[:3].all() and np.isfinite(std).all()


@pytest.mark.parametrize(
    ("estimator", "x", "message"),
    [
        (BayesClassifier(training={"epoch": 1}), X, "Did you mean 'epochs'"),
        (BayesClassifier(), pd.DataFrame(X[1:]), "149 rows, but y"),
        (BayesRegressor(), X[:, 0], "one row for each example"),
    ],
)
def test_bad_arguments(estimator, x, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(x, INDEX)


@pytest.mark.parametrize(
    ("name", "printed"), [("own_loop", "bayesrtl_core.v"), ("estimator", "far outside")]
)
def test_examples(name, printed, tmp_path, capsys):
    accuracy = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](tmp_path)
    assert accuracy > 0.9 and printed in capsys.readouterr().out
