"""scikit-learn estimators whose predictions are the core's, bit for bit."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ..golden import Prediction, Regression
from ..golden.aliases import Floats
from ..golden.documents import validate
from .budget import DEFAULT_MEMORY_BITS
from .datasets import dataset_of
from .labels import TaskName
from .maps import ChannelAxis
from .pipeline import train_on
from .predicting import predict
from .recipe import Recipe
from .recipe_files import load_recipe
from .spelling import tidy
from .tables.table import as_texts


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[TaskName]

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        convolutions: Sequence[Mapping[str, Any]] = (),
        deterministic: Sequence[int] = (),
        channel_axis: ChannelAxis | None = None,
        columns: Mapping[str, str] | None = None,
        encoder: str | None = None,
        head: str | None = None,
        training: Mapping[str, Any] | None = None,
        quantization: Mapping[str, Any] | None = None,
        memory_bits: int = DEFAULT_MEMORY_BITS,
        samples: int = 10,
        seed: int = 0,
    ) -> None:
        """All but `memory_bits` and `samples` are a recipe's keys, with the same defaults."""
        self.hidden, self.columns, self.encoder, self.head = hidden, columns, encoder, head
        self.convolutions, self.deterministic = convolutions, deterministic
        self.channel_axis = channel_axis
        self.training, self.quantization = training, quantization
        self.memory_bits, self.samples, self.seed = memory_bits, samples, seed

    def fit(self, X: Any, y: Any) -> Self:
        """`X` is an array, a data frame, a dict of columns or a list of texts. Sets `model_`."""
        fields = {
            "data": {"table": "X", "keep_case": True, "channel_axis": self.channel_axis},
            "convolutions": self.convolutions,
            "deterministic": self.deterministic,
            "training": self.training or {},
            "quantization": self.quantization or {},
        }
        if self.hidden is not None:
            fields["hidden"] = np.atleast_1d(self.hidden).tolist()
        recipe = load_recipe(
            validate(Recipe, fields, type(self).__name__),
            task=self._task,
            seed=self.seed,
            columns=self.columns,
            encoder=self.encoder,
            head=self.head,
        )
        self.model_ = train_on(dataset_of(X, y, recipe), recipe, memory_bits=self.memory_bits)
        columns = self.model_.columns
        self.n_features_in_ = len(columns.inputs) if columns else self.model_.network.inputs
        return self

    def _predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return predict(self.model_, X, samples=self.samples, seed=self.seed)


class BayesClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    _task = "classify"

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        labels = np.asarray(y).ravel()
        found = dict(zip(map(tidy, as_texts(labels)), labels, strict=True))
        own = np.array([found[name] for name in self.model_.classes])
        self._order = np.argsort(own)  # scikit-learn's scorers count on it
        self.classes_ = own[self._order]
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Floats:
        """`[row, class]`, in the order of `classes_`."""
        return np.asarray(self.predict_result(X).probabilities[:, self._order])

    def predict_result(self, X: Any) -> Prediction:
        """With the entropy, the mutual information and the flags."""
        result: Prediction = self._predict(X)
        return result


class BayesRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    _task = "regress"

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        self._row_shape = np.shape(y)[1:]
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """In the shape that `y` had."""
        result = self.predict_result(X)
        mean, std = (each.reshape(-1, *self._row_shape) for each in (result.prediction, result.std))
        return (mean, std) if return_std else mean

    def predict_result(self, X: Any) -> Regression:
        """With the 95% intervals and the flags."""
        result: Regression = self._predict(X)
        return result
