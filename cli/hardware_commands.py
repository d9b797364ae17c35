"""The commands that make and check the hardware."""

import typer

from . import hardware_options as h
from . import options as o

app = typer.Typer()
tools = typer.Typer(help="The simulators and Yosys.", no_args_is_help=True)


@app.command()
def generate(
    folder: o.Folder,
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
    json: o.Json = False,
) -> None:
    """Plan the hardware, and write DIR/rtl, DIR/mem and DIR/board."""
    from . import planning, steps
    from .session import Session

    with Session(json) as session:
        target = steps.find_part(board=board, part=part, clock=clock, baud=baud)
        goal = planning.goal(target, sampling, samples, rate, budget)
        session.show(planning.generate(folder, target, goal, name, spare_classes, session.progress))


@app.command()
def explore(
    folder: o.Folder,
    board: h.Board = None,
    part: h.PartName = None,
    clock: h.Clock = None,
    sampling: h.Sampling = "auto",
    samples: h.PlannedSamples = 10,
    budget: h.Budget = None,
    out: h.Plot = None,
    json: o.Json = False,
) -> None:
    """The planner's front of area against speed, as a table and a plot."""
    from . import planning, steps
    from .session import Session

    with Session(json) as session:
        target = steps.find_part(board=board, part=part, clock=clock)
        goal = planning.goal(target, sampling, samples, None, budget)
        session.show(planning.explore(folder, target, goal, out, session.progress))


@app.command()
def verify(
    folder: o.Folder,
    sim: h.Simulator = None,
    inputs: h.InputCount = 8,
    waves: h.Waves = False,
    netlist: h.Netlist = False,
    json: o.Json = False,
) -> None:
    """Run the cocotb regression on the Verilog and memories in DIR, or on a block's FILE.v."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.verify(folder, sim, inputs, waves, session.progress, netlist=netlist))


@app.command()
def synth(folder: o.Folder, json: o.Json = False) -> None:
    """Resources, fit and logic delay, from Yosys."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.synth(folder, session.progress))


@tools.command()
def install(json: o.Json = False) -> None:
    """Install the tools that are missing or too old into the user's cache."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.install_tools(session.progress))
