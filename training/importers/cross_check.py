"""Whether labelled rows contradict what was stated. Nothing is ever chosen this way."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...golden import InputError
from ...golden.aliases import Floats
from .libraries import array
from .outputs import Outputs
from .stages import Stage

_STANDARD_ERRORS = 4
_CLEAR_SHARE = 0.75  # of the errors that may remain, for another reading to count as better
_OVERCONFIDENCE = 5
_LEAST_SKILL = 0.05
_ROWS_TO_SHOW_SKILL = 50
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": torch.tanh,
    "a sigmoid": torch.sigmoid,
    "GELU": functional.gelu,
    "SiLU": functional.silu,
    "ELU": functional.elu,
    "softplus": functional.softplus,
    "a leaky ReLU": functional.leaky_relu,
    "a leaky ReLU of slope 0.2": partial(functional.leaky_relu, negative_slope=0.2),
    "no activation": torch.clone,
}
_OVERRULE = "If what you stated is right all the same, give --no-check"


def _mean_outputs(
    stages: Sequence[Stage], x: Floats, activation: Callable[[Tensor], Tensor] = torch.relu
) -> Floats:
    """The outputs when every weight is its mean."""
    for stage in stages[:-1]:
        x = stage.layer.pool(array(activation(torch.from_numpy(stage.layer(stage.take(x))))))
    return stages[-1].layer(stages[-1].take(x))


def cross_check(
    stages: Sequence[Stage], x: Floats, y: np.ndarray, outputs: Outputs, *, traced: bool
) -> None:
    """Raise `InputError` if another reading of the network is clearly better, or it has no skill.

    `x` holds flat raw rows. A `traced` network's activations are known.
    """

    def errors(values: Floats, truth: np.ndarray = y) -> Floats:
        if targets := outputs.targets:
            distance = np.abs(values * targets.scale + targets.offset - truth)
            return np.asarray((distance / np.where(y.std(0), y.std(0), 1)).mean(axis=1))
        return np.asarray(values.argmax(axis=1) != truth, np.float64)

    def in_words(each: Floats) -> str:
        if outputs.targets:
            return f"a mean error of {each.mean():.3g} of the targets' standard deviation"
        return f"{1 - each.mean():.1%} accuracy"

    ours = _mean_outputs(stages, x)
    stated = errors(ours)
    readings = _readings(stages, x, y, ours, outputs, traced)
    others = {advice: errors(each) for advice, each in readings}
    advice, best = min(others.items(), key=lambda other: other[1].mean())
    gain = stated - best
    proven = gain.mean() > _STANDARD_ERRORS * gain.std() / np.sqrt(len(y))
    if proven and best.mean() < _CLEAR_SHARE * stated.mean():
        raise InputError(
            f"on the calibration rows the network has {in_words(stated)}, "
            f"but {in_words(best)} {advice}. {_OVERRULE}"
        )
    if outputs.classes and _is_unscaled(stages[0]) and (peak := np.abs(x).max()) > 1:
        # Inputs that are too large cost a ReLU network no accuracy, but all of its doubt.
        losses = [_log_loss(each, y) for each in (ours, _mean_outputs(stages, x / peak))]
        if losses[0] > _OVERCONFIDENCE * losses[1]:
            raise InputError(
                f"on the calibration rows the network is far too sure: its log loss is "
                f"{losses[0]:.3g}, but {losses[1]:.3g} with --input-scale {peak:g}. {_OVERRULE}"
            )
    random = np.random.default_rng(0)
    chance = np.mean([errors(ours, random.permutation(y)).mean() for _ in range(20)])
    if len(y) >= _ROWS_TO_SHOW_SKILL and stated.mean() > (1 - _LEAST_SKILL) * chance:
        raise InputError(
            f"on the calibration rows the network has {in_words(stated)}, which is what chance "
            "gives. Check --input-offset and --input-scale, the order of the columns, and the "
            f"order of the layers. {_OVERRULE}"
        )


def _is_unscaled(first: Stage) -> bool:
    return not first.before.shift.any() and bool((first.before.scale == 1).all())


def _log_loss(logits: Floats, y: np.ndarray) -> float:
    return float(functional.cross_entropy(torch.from_numpy(logits), torch.from_numpy(y)))


def _best_order(confusion: Floats) -> np.ndarray:
    """The class for each output that explains the most rows."""
    if (confusion.diagonal() == confusion.max(axis=1)).all():
        return np.arange(len(confusion))
    from scipy.optimize import linear_sum_assignment  # slow to import

    return np.asarray(linear_sum_assignment(confusion, maximize=True)[1])


def _readings(
    stages: Sequence[Stage], x: Floats, y: np.ndarray, ours: Floats, outputs: Outputs, traced: bool
) -> Iterator[tuple[str, Floats]]:
    """The outputs that the usual mistakes would hide behind `ours`, each with what to do."""
    if targets := outputs.targets:
        wanted = targets.standardize(y)
        fits = [np.c_[column, np.ones(len(y))] for column in ours.T]
        lines = [a @ np.linalg.lstsq(a, b)[0] for a, b in zip(fits, wanted.T, strict=True)]
        yield "with its outputs scaled: check --target-offset and --target-scale", np.array(lines).T
    else:
        confusion = np.zeros((ours.shape[1],) * 2)
        np.add.at(confusion, (ours.argmax(axis=1), y), 1)
        order = _best_order(confusion)
        names = ",".join(outputs.classes[index] for index in order)
        yield f"with its outputs in another order: --classes {names}", ours[:, np.argsort(order)]

    if _is_unscaled(stages[0]):
        for name, offset, scale in (
            ("standardized", x.mean(0), x.std(0)),
            ("scaled to 0..1", x.min(0), np.ptp(x, axis=0)),
        ):
            scaled = _mean_outputs(stages, (x - offset) / np.where(scale, scale, 1))
            yield f"with its inputs {name}: give --input-offset and --input-scale", scaled
    for name, activation in _ACTIVATIONS.items() if len(stages) > 1 and not traced else ():
        advice = f"with {name} in place of the ReLU, which is the only supported activation"
        yield advice, _mean_outputs(stages, x, activation)
