"""`predict`, the same on every backend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Ints, Progress, no_progress
from .errors import InputError
from .model import Model
from .network import check_run
from .posterior import sample_outputs
from .prediction import Prediction
from .regression import Regression
from .rule import Rule
from .summary import Summary, read_frames, summarize_floats

_VALUES_AT_ONCE = 1 << 23


class Backend(ABC):
    """Something that can run a model's passes."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def outputs(self, raw: ArrayLike, *, samples: int, seed: int, first: int = 0) -> Floats:
        """The network's outputs `[input, sample, output]` for raw inputs numbered from `first`."""

    def summaries(
        self, raw: ArrayLike, summary: Summary, *, samples: int, seed: int, first: int = 0
    ) -> Prediction | Regression:
        """Of those samples, before any row is flagged."""
        outputs = self.outputs(raw, samples=samples, seed=seed, first=first)
        return summarize_floats(self.model, outputs, summary)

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
        summary: Summary | None = None,
        flags: Sequence[str] = (),
        progress: Progress = no_progress,
    ) -> Prediction | Regression:
        """Predictions for raw inputs, one a row. Rows are numbered from `first` for the noise.

        Without a `summary`, the figures are worked out here from the raw samples.
        `flags` holds, for each row, a reason to distrust it that its numbers do not show, or "".
        """
        if self.model.columns and (hasattr(raw, "keys") or np.asarray(raw).dtype.kind in "OUV"):
            raise InputError("named columns and texts go through bayesrtl.training.predict")
        rows = self.model.preprocessing.rows(raw, first)
        check_run(len(rows), samples, seed, first)
        size = self.rows_at_once(samples)
        parts: list[Any] = []
        for start in range(0, len(rows), size):
            chunk, some = rows[start : start + size], flags[start : start + size]
            run = {"samples": samples, "seed": seed, "first": first + start}
            if summary:
                part = self.model.doubting(self.summaries(chunk, summary, **run), chunk, some)
            else:
                part = self.model.summarize(chunk, self.outputs(chunk, **run), some)
            parts.append(part)
            progress("Predicting", start + len(chunk), len(rows))
        return (Regression if self.model.targets else Prediction).join(parts)


class ExactBackend(Backend):
    """One that gives a core's own words."""

    @abstractmethod
    def _frames(self, x: Ints, rule: Rule | None, *, samples: int, seed: int, first: int) -> Ints:
        """`Network.summarize` of quantized inputs, or without a `rule`, `Network.run`."""

    def outputs(self, raw: ArrayLike, *, samples: int, seed: int, first: int = 0) -> Floats:
        x = self.model.quantize(raw)
        return self.model.decode(self._frames(x, None, samples=samples, seed=seed, first=first))

    def summaries(
        self, raw: ArrayLike, summary: Summary, *, samples: int, seed: int, first: int = 0
    ) -> Prediction | Regression:
        x, rule = self.model.quantize(raw), summary.rule(self.model, samples)
        frames = self._frames(x, rule, samples=samples, seed=seed, first=first)
        return read_frames(self.model, frames)


class GoldenBackend(ExactBackend):
    """The quantized network: bit for bit what the core gives."""

    def _frames(self, x: Ints, rule: Rule | None, *, samples: int, seed: int, first: int) -> Ints:
        return self.model.network.frames(x, rule, samples=samples, seed=seed, first=first)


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
