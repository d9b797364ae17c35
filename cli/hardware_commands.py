"""The commands that make and check the hardware."""

import typer

from . import hardware_options as h
from . import options as o
from .groups import Checks, Hardware, grouped

app = typer.Typer()
tools = typer.Typer(help="The simulators and Yosys.", no_args_is_help=True)


@app.command()
@grouped
def generate(
    folder: o.Folder, hardware: Hardware, force: o.Force = False, json: o.Json = False
) -> None:
    """Plan the hardware, and write DIR/rtl, DIR/mem and DIR/board."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.generate(folder, hardware, force, session.progress))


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
    from ..boards import find_part
    from . import planning
    from .session import Session

    with Session(json) as session:
        target = find_part(board=board, part=part, clock=clock)
        goal = planning.goal(target, sampling, samples, None, budget)
        session.show(planning.explore(folder, target, goal, out, session.progress))


@app.command()
@grouped
def verify(
    folder: o.Folder,
    checks: Checks,
    only: o.Only = "",
    netlist: h.Netlist = False,
    force: o.Force = False,
    json: o.Json = False,
) -> None:
    """Run the cocotb regression on the Verilog and memories in DIR, or on a block's FILE.v."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(
            steps.verify(folder, checks, force, session.progress, netlist=netlist, only=only)
        )


@app.command()
def synth(folder: o.Folder, json: o.Json = False) -> None:
    """Resources, fit and logic delay, from Yosys."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.synth(folder, session.progress))


@app.command()
def report(
    folder: o.Folder,
    samples: o.Samples = 10,
    examples: o.Examples = True,
    simulate: o.Simulate = True,
    json: o.Json = False,
) -> None:
    """Write DIR/report.html: the verdict, the quality, the layers and the hardware, on one page."""
    from . import reporting
    from .session import Session

    with Session(json) as session:
        session.show(reporting.report(folder, samples, examples, simulate, False, session.progress))


@tools.command()
def install(json: o.Json = False) -> None:
    """Install the tools that are missing or too old into the user's cache."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.install_tools(session.progress))
