"""The commands. Each imports its libraries late, so that `--help` is instant."""

import typer

from . import (
    board_commands,
    cores,
    hardware_commands,
    head_commands,
    import_commands,
    link_commands,
    model_commands,
)
from . import hardware_options as h
from . import options as o

app = typer.Typer(
    help="From data to a verified FPGA accelerator whose predictions say how sure they are.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(model_commands.app)
app.add_typer(import_commands.app)
app.add_typer(head_commands.app)
app.add_typer(hardware_commands.app)
board = typer.Typer(help="Build, program, load and test a board.", no_args_is_help=True)
board.add_typer(board_commands.app)
board.add_typer(link_commands.app)
app.add_typer(board, name="board")
app.add_typer(hardware_commands.tools, name="tools")
app.add_typer(cores.app, name="core")


@app.command()
def build(
    source: o.Source,
    out: o.OutFolder,
    data: o.Data = None,
    target: o.Target = None,
    test: o.Test = None,
    task: o.Task = None,
    column: o.ColumnKinds = None,
    encoding: o.Encoding = None,
    keep_case: o.KeepCase = False,
    hidden: o.Hidden = None,
    encoder: o.Encoder = None,
    head: o.Head = None,
    ge3: o.Ge3 = False,
    n_aug: o.NAug = None,
    seed: o.TrainingSeed = None,
    board: h.Board = None,
    part: h.PartName = None,
    clock: h.Clock = None,
    baud: h.Baud = None,
    sampling: h.Sampling = "auto",
    samples: h.PlannedSamples = 10,
    rate: h.Rate = None,
    budget: h.Budget = None,
    name: h.Top = h.TOP,
    spare_classes: h.SpareClasses = None,
    sim: h.Simulator = None,
    inputs: h.InputCount = 8,
    waves: h.Waves = False,
    json: o.Json = False,
) -> None:
    """Train, generate, verify and synthesize."""
    from . import learning, planning, steps
    from .session import Session

    with Session(json, nested=True) as session:
        chip = steps.check_build(board, part, name, sim, inputs, clock=clock, baud=baud)
        goal = planning.goal(chip, sampling, samples, rate, budget)
        recipe = learning.recipe(
            source,
            task,
            hidden,
            seed,
            target=target,
            column=column,
            encoding=encoding,
            keep_case=keep_case,
            encoder=encoder,
            head=head,
            ge3=ge3,
            n_aug=n_aug,
        )
        if spare_classes:
            recipe = learning.with_head(recipe)
        session.show(learning.train(recipe, out, data, test, chip, session.progress))
        session.show(planning.generate(out, chip, goal, name, spare_classes, session.progress))
        session.show(steps.verify(out, sim, inputs, waves, session.progress))
        session.show(steps.synth(out, session.progress))


def run() -> None:
    app(prog_name="bayesrtl")
