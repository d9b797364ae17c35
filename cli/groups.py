"""The options that `build` shares with its steps' own commands, each group declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Any

from . import hardware_options as h
from . import options as o


@dataclass(frozen=True)
class Training:
    data: o.Data = None
    target: o.Target = None
    test: o.Test = None
    task: o.Task = None
    column: o.ColumnKinds = None
    encoding: o.Encoding = None
    keep_case: o.KeepCase = False
    hidden: o.Hidden = None
    encoder: o.Encoder = None
    head: o.Head = None
    ge3: o.Ge3 = False
    n_aug: o.NAug = None
    seed: o.TrainingSeed = None


@dataclass(frozen=True)
class Hardware:
    board: h.Board = None
    part: h.PartName = None
    clock: h.Clock = None
    baud: h.Baud = None
    sampling: h.Sampling = "auto"
    samples: h.PlannedSamples = 10
    rate: h.Rate = None
    budget: h.Budget = None
    name: h.Top = h.TOP
    spare_classes: h.SpareClasses = None


@dataclass(frozen=True)
class Checks:
    sim: h.Simulator = None
    inputs: h.InputCount = 8
    waves: h.Waves = False
    coverage: o.Coverage = False
    fail_fast: o.FailFast = False
    junit: o.Junit = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a group, and give `command` the group."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {k.name: k.annotation for k in own if is_dataclass(k.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        given = {k: group(*map(values.pop, fields[k])) for k, group in groups.items()}
        command(**values, **given)

    flat = [each for k in own for each in (fields[k.name].values() if k.name in groups else [k])]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {k.name: k.annotation for k in flat}
    return run
