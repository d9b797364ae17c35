"""The steps that led to a value of a running network, each checked against what it really gave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...golden import InputError
from ...golden.aliases import Floats
from .steps import Dense, Step, Steps, unsupported

_LEAST_TOLERANCE = 5e-4  # of a step's largest output: single precision's sums are far closer


@dataclass(frozen=True, eq=False)
class Flow:
    """A value that follows from the network's input."""

    value: Floats
    steps: tuple[Step, ...] = ()
    fault: InputError | None = None
    """The first thing on the way that is not supported. It counts only if it reaches the output."""


def matches(expected: Floats, got: Floats, precision: float) -> bool:
    """Whether `got`, computed with a relative `precision`, has the flat rows `expected`."""
    if got.shape[:1] not in ((len(expected),), ()) or got.size != expected.size:
        return False
    error = np.abs(got.reshape(expected.shape) - expected).max()
    return bool(error <= max(4 * precision, _LEAST_TOLERANCE) * np.abs(expected).max())


def follow(
    sources: Sequence[Flow],
    name: str,
    read: Callable[[], Steps],
    got: Floats,
    precision: float,
    expect: Callable[[Step, Floats], Floats] = lambda step, x: step(x),
) -> Flow:
    """The flow after the operation `name`, which took `sources` and gave `got`.

    `read` gives the operation's steps, or raises `InputError`. `expect` computes one.
    """
    source, *others = sources
    try:
        if fault := next((each.fault for each in sources if each.fault), None):
            raise fault
        if others:
            raise unsupported(f"{name}, which joins two branches of the network,")
        found, x = read(), source.value.reshape(len(np.atleast_1d(source.value)), -1)
        steps = found if isinstance(found, tuple) else (found,)
        for step in steps:
            if isinstance(step, Dense) and step.takes != x.shape[1]:
                raise unsupported(f"{name}, applied along one axis of shape {source.value.shape},")
            x = expect(step, x)
        if not matches(x, got, precision):
            raise _mismatch(steps[len(steps) // 2])
    except InputError as error:
        return Flow(got, fault=error)
    return Flow(got, (*source.steps, *steps))


def _mismatch(step: Step) -> InputError:
    if isinstance(step, Dense) and step.bayesian:
        return InputError(
            f"{step.name} does not give what its means and sigmas say. If it is frozen, unfreeze "
            "it. A forward method or a hook of its own is not supported"
        )
    return InputError(
        f"{step.name} does not give what it would on flat rows: it mixes rows, works along "
        "another axis, or overflows, or its input was changed in place"
    )
