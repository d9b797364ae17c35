"""`predict`, the same on every backend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Progress, no_progress
from .errors import InputError
from .model import Model
from .network import check_run
from .posterior import sample_outputs
from .prediction import Prediction
from .regression import Regression

_VALUES_AT_ONCE = 1 << 23


class Backend(ABC):
    """Something that can run a model's passes."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def outputs(self, raw: ArrayLike, *, samples: int, seed: int, first: int = 0) -> Floats:
        """The network's outputs `[input, sample, output]` for raw inputs numbered from `first`."""

    def rows_at_once(self, samples: int) -> int:
        """How many inputs `predict` hands to `outputs` in one call."""
        return max(_VALUES_AT_ONCE // (samples * self.model.network.widest), 1)

    def predict(
        self,
        raw: ArrayLike,
        *,
        samples: int = 10,
        seed: int = 0,
        first: int = 0,
        flags: Sequence[str] = (),
        progress: Progress = no_progress,
    ) -> Prediction | Regression:
        """Predictions for raw inputs, one a row. Rows are numbered from `first` for the noise.

        `flags` holds, for each row, a reason to distrust it that its numbers do not show, or "".
        """
        if self.model.columns and (hasattr(raw, "keys") or np.asarray(raw).dtype.kind in "OUV"):
            raise InputError("named columns and texts go through bayesrtl.training.predict")
        rows = self.model.preprocessing.rows(raw, first)
        check_run(len(rows), samples, seed, first)
        size = self.rows_at_once(samples)
        parts: list[Any] = []
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            outputs = self.outputs(chunk, samples=samples, seed=seed, first=first + start)
            parts.append(self.model.summarize(chunk, outputs, flags[start : start + size]))
            progress("Predicting", start + len(chunk), len(rows))
        return (Regression if self.model.targets else Prediction).join(parts)


class GoldenBackend(Backend):
    """The quantized network: bit for bit what the core gives."""

    def outputs(self, raw: ArrayLike, *, samples: int, seed: int, first: int = 0) -> Floats:
        model = self.model
        return model.decode(
            model.network.run(model.quantize(raw), samples=samples, seed=seed, first=first)
        )


class FloatBackend(Backend):
    """The network before quantization, with ideal Gaussian noise."""

    def outputs(self, raw: ArrayLike, *, samples: int, seed: int, first: int = 0) -> Floats:
        model = self.model
        x = model.preprocessing.normalize(raw)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = sample_outputs(model.posterior, x, samples=samples, seed=seed, first=first)
        for row in np.flatnonzero(~np.isfinite(outputs).all(axis=(1, 2)))[:1]:
            raise InputError(f"input {first + row} is so large that the float network overflows")
        return np.asarray(outputs[..., : model.network.live], np.float64)
