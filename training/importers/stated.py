"""What a network's weights do not say, and so its user states. docs/importing.md lists it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...golden import InputError
from ...golden.aliases import Floats
from ..arrays import read_inputs
from ..labels import TaskName
from .libraries import untracked
from .steps import finite

Names = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class Stated:
    # The structure of a state dict.
    activation: str | None = None
    layers: Names | None = None
    no_bias: Names | None = None
    ignore: Names | None = None
    key: str | None = None
    batch_norm_eps: float = 1e-5

    # The network takes `(raw - input_offset) / input_scale`.
    input_offset: ArrayLike | None = None
    input_scale: ArrayLike | None = None

    # A regression's target is `output * target_scale + target_offset`.
    task: TaskName | None = None
    classes: Names | None = None
    target: Names | None = None
    target_offset: ArrayLike | None = None
    target_scale: ArrayLike | None = None
    noise_std: ArrayLike | None = None

    encoding: str | None = None
    """Of a CSV file."""
    check: bool = True
    """Whether to refuse statements that the calibration labels contradict."""

    def names(self, field: str) -> tuple[str, ...]:
        """A list of names, which may be one string with commas."""
        value = getattr(self, field)
        parts = value.split(",") if isinstance(value, str) else () if value is None else value
        return tuple(str(part).strip() for part in parts)

    def numbers(self, field: str, shape: tuple[int, ...], default: float) -> Floats:
        """One number for each value of `shape`, flat, from one for all, for each or by channel."""
        given, option = getattr(self, field), "--" + field.replace("_", "-")
        values = finite(option, default if given is None else _parsed(option, given))
        if field.endswith(("scale", "std")) and given is not None and (values <= 0).any():
            raise InputError(f"{option} must be positive, not {values.min():g}")
        count = prod(shape)
        if values.size in (1, count):
            return np.resize(values, count)
        axes = [axis for axis in (0, -1) if len(shape) > 1 and shape[axis] == values.size]
        if len(axes) != 1:
            raise InputError(f"{option} has {values.size} values, and needs 1 or {count:,}")
        channels = values.reshape(-1, *[1] * (len(shape) - 1)) if axes == [0] else values.ravel()
        return np.broadcast_to(channels, shape).ravel()


def _parsed(option: str, given: ArrayLike | Path) -> Floats:
    """Numbers may be one string with commas, or the path of a .npy file."""
    if isinstance(given, str | Path) and str(given).lower().endswith(".npy"):
        given = read_inputs(given)
    values = str(given).split(",") if isinstance(given, str | Path) else untracked(given)
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{option} takes numbers with commas between them, or a .npy file, not {given!r}"
        ) from None
