"""From a saved model to its Verilog."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from ..golden import load_model, with_spare_classes
from ..golden.files import locked
from .base import TOP
from .planner import Goal, Plan, plan
from .project import Beside, write_project
from .resources import Part
from .verilog import check_name


def generate(
    folder: Path | str,
    part: Part,
    *,
    name: str = TOP,
    spare_classes: int | None = None,
    others: Iterable[Part] = (),
    beside: Beside | None = None,
    **goal: Unpack[Goal],
) -> Plan:
    """Plan the model in `folder` for `part`, and write `rtl/` and `mem/` there.

    The plan's mapping replaces the saved model's. `goal` and `others` are as for `plan`.
    `spare_classes` replaces the number of outputs that the model keeps for `add_classes`.
    `beside` is as for `write_project`.
    """
    check_name(name)
    with locked(folder):
        model = load_model(folder)
        if spare_classes is not None:
            model = with_spare_classes(model, spare_classes)
        chosen = plan(model, part, others=others, **goal)
        write_project(model, chosen.design, folder, part, name=name, beside=beside)
    return chosen
