"""The commands. Each imports its libraries late, so that `--help` is instant."""

import gc

import typer

from . import (
    board_commands,
    build_commands,
    cores,
    hardware_commands,
    head_commands,
    import_commands,
    link_commands,
    model_commands,
)
from .usage import JsonUsage

app = typer.Typer(
    cls=JsonUsage,
    help="From data to a verified FPGA accelerator whose predictions say how sure they are.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(build_commands.app)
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


def run() -> None:
    gc.set_threshold(100_000)  # torch and Amaranth make millions of objects, none of them garbage
    try:
        app(prog_name="bayesrtl")
    finally:
        gc.freeze()  # or the exit looks through them all again
