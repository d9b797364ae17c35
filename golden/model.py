"""Everything that training hands on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Ints
from .columns import Columns
from .encoder import Encoder
from .errors import InputError
from .head import Head
from .mapping import MAX_ROWS, Mapping
from .network import Network
from .posterior import FloatLayer
from .prediction import Prediction
from .preprocessing import Preprocessing
from .regression import Regression, Targets

FAR_OUTSIDE = "far outside the training range"

_ROWS_AT_ONCE = 1024
_FARTHEST = 1e12  # keeps an interval finite


@dataclass(frozen=True, eq=False)
class Model:
    """A quantized network, with what is needed to feed it, read it and plan its hardware."""

    network: Network
    posterior: tuple[FloatLayer, ...]
    preprocessing: Preprocessing
    classes: tuple[str, ...]
    """Empty for a regression."""
    activity: Ints
    """`Network.activity` on a sample of the training data."""
    quality: dict[str, dict[str, float]] = field(default_factory=dict)
    """Figures measured in training, by data split and then by name."""
    targets: Targets | None = None
    """None for a classifier."""
    head: Head | None = None
    """Only a model that has one can take new classes."""
    columns: Columns | None = None
    """None unless it was trained on a table."""
    notes: tuple[str, ...] = ()
    """What was decided about the data, for the user to check."""
    evaluation: dict[str, Any] | None = None
    """What training leaves for the report. It is saved beside the model, and not loaded with it."""

    def __post_init__(self) -> None:
        if self.network.regression != bool(self.targets):
            object.__setattr__(
                self, "network", replace(self.network, regression=bool(self.targets))
            )
        network = self.network
        names = self.classes + (self.targets.names if self.targets else ())
        if len(names) != network.live or len(set(names)) != network.live:
            raise InputError(f"{network.live} outputs need as many distinct classes or targets")
        if len(self.preprocessing.offset) != network.inputs:
            raise InputError(f"the preprocessing must give {network.inputs} values")
        if self.columns and self.columns.width != network.inputs:
            raise InputError(f"the columns must give {network.inputs} values")
        shapes = [(k.mu.shape, k.spec.conv) for k in network.layers]
        if [(k.mu.shape, k.conv) for k in self.posterior] != shapes:
            raise InputError("the float and the quantized layers differ in shape")
        if self.head and self.head.means.shape != (network.live, network.layers[-1].spec.inputs):
            raise InputError("the head's statistics are not those of the last layer")
        if self.activity.shape[::2] != (len(network.layers), MAX_ROWS) or not self.activity.size:
            raise InputError(f"the activity has the wrong shape, {self.activity.shape}")

    def quantize(self, raw: ArrayLike) -> Ints:
        """Raw inputs as the core takes them."""
        return self.preprocessing.quantize(raw, self.network.layers[0].spec.x)

    @property
    def encoder(self) -> Encoder | None:
        return self.columns.encoder if self.columns else None

    @property
    def steps(self) -> list[float]:
        """What one unit of each layer's input is worth in the float network."""
        return [self.preprocessing.step, *(k.output_scale for k in self.network.layers[:-1])]

    @property
    def trusted(self) -> Floats:
        """`[2, input]`: the raw range outside which a row is flagged.

        A regression would answer for the clipped input, so its range ends where the core's does.
        """
        scaling, fmt = self.preprocessing, self.network.layers[0].spec.x
        ends = scaling.trusted
        if ends is None:
            ends = scaling.reach(fmt, (fmt.max - fmt.min) / 2)
        return ends.clip(*scaling.reach(fmt, 0.5)) if self.targets else ends

    def strays(self, raw: ArrayLike) -> tuple[list[str], Floats]:
        """A flag for each row outside `trusted`, and by how much it is, in the scaled units."""
        rows, (low, high) = self.preprocessing.rows(raw), self.trusted
        flags, distance = [""] * len(rows), np.zeros(len(rows))
        sources = self.columns.sources() if self.columns else []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            chunk = rows[start : start + _ROWS_AT_ONCE]
            far = np.flatnonzero(((chunk < low) | (chunk > high)).any(axis=1))
            with np.errstate(over="ignore"):
                excess = abs(chunk[far] - chunk[far].clip(low, high)) / self.preprocessing.scale
            distance[start + far] = np.linalg.norm(excess.clip(max=_FARTHEST), axis=1)
            for row, worst in zip(start + far, excess.argmax(axis=1), strict=True):
                flags[row] = f"{sources[worst].name if sources else 'a value'} is {FAR_OUTSIDE}"
        return flags, distance

    def far_outside(self, raw: ArrayLike) -> Ints:
        """The numbers of the rows with a value outside `trusted`."""
        return np.flatnonzero(self.strays(raw)[1])

    def summarize(
        self, raw: ArrayLike, outputs: Floats, flags: Sequence[str] = ()
    ) -> Prediction | Regression:
        """The result of `outputs[input, sample, output]` for the inputs `raw`, `doubting` it."""
        if self.targets:
            return self.doubting(Regression.from_outputs(self.targets, outputs), raw, flags)
        return self.doubting(Prediction.from_logits(self.classes, outputs), raw, flags)

    def doubting(
        self, result: Prediction | Regression, raw: ArrayLike, flags: Sequence[str] = ()
    ) -> Prediction | Regression:
        """Rows lose their confidence if they lie outside `trusted`, or come with one of `flags`."""
        found, distance = self.strays(raw)
        if flags:
            found = ["; ".join(filter(None, both)) for both in zip(flags, found, strict=True)]
        if isinstance(result, Prediction):
            return result.doubting(found)
        assert self.targets
        return result.doubting(found, distance, self.targets.scale)

    def decode(self, outputs: Ints) -> Floats:
        """The core's outputs as the float network's: logits, or standardised targets."""
        return outputs.astype(np.float64) * self.network.layers[-1].output_scale

    def remap(self, mappings: Sequence[Mapping]) -> "Model":
        return replace(self, network=self.network.remap(mappings))
