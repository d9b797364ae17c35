"""The commands that start from data."""

from functools import partial

import typer

from . import hardware_options as h
from . import options as o
from .groups import Checks, Hardware, Training, grouped

app = typer.Typer()


@app.command()
@grouped
def build(
    source: o.Source,
    out: o.OutFolder,
    training: Training,
    hardware: Hardware,
    checks: Checks,
    examples: o.Examples = True,
    simulate: o.Simulate = True,
    force: o.Force = False,
    json: o.Json = False,
) -> None:
    """Train, generate, verify, synthesize and report. Unchanged steps are not done again."""
    from ..golden import CheckError
    from . import learning, reporting, steps
    from .session import Session

    with Session(json, nested=True) as session:
        (chip, goal), progress = steps.wanted(hardware), session.progress
        steps.check_build(checks)
        reporting.check_folder(out)
        recipe = learning.recipe(source, training)
        if hardware.spare_classes:
            recipe = learning.with_head(recipe)
        session.show(learning.train(recipe, out, training, chip, goal, force, progress))
        session.show(steps.generate(out, hardware, force, progress))
        report = partial(reporting.report, out, hardware.samples, examples)
        try:
            with steps.looking_ahead(out, simulate):
                session.show(steps.verify(out, checks, force, progress))
                session.show(steps.synth(out, progress))
                session.show(report(simulate, force, progress))
        except CheckError:  # the page says what failed
            session.show(report(False, force, progress))
            raise


@app.command()
@grouped
def train(
    source: o.Source,
    out: o.OutFolder,
    training: Training,
    board: h.Board = None,
    part: h.PartName = None,
    force: o.Force = False,
    json: o.Json = False,
) -> None:
    """Train a Bayesian network, and quantize it to fit a part."""
    from ..boards import find_part
    from . import learning
    from .session import Session

    with Session(json) as session:
        chip, recipe = find_part(board=board, part=part), learning.recipe(source, training)
        session.show(learning.train(recipe, out, training, chip, {}, force, session.progress))
