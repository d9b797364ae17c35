"""The commands. Each imports its libraries late, so that `--help` is instant."""

import typer

from . import cores
from . import options as o

app = typer.Typer(
    help="From data to a verified FPGA accelerator whose predictions say how sure they are.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
tools = typer.Typer(help="The simulators and Yosys.", no_args_is_help=True)
app.add_typer(tools, name="tools")
app.add_typer(cores.app, name="core")

_TOP = "bayesrtl_core"


@app.command()
def build(
    source: o.Source,
    out: o.OutFolder,
    data: o.Data = None,
    test: o.Test = None,
    task: o.Task = None,
    hidden: o.Hidden = None,
    seed: o.TrainingSeed = None,
    board: o.Board = None,
    part: o.PartName = None,
    sampling: o.Sampling = "weights",
    name: o.Top = _TOP,
    sim: o.Simulator = None,
    inputs: o.InputCount = 8,
    waves: o.Waves = False,
    json: o.Json = False,
) -> None:
    """Train, generate, verify and synthesize."""
    from . import steps
    from .session import Session

    with Session(json, nested=True) as session:
        target = steps.check_build(board, part, name, sim, inputs)
        recipe = steps.recipe(source, task, hidden, seed)
        session.show(steps.train(recipe, out, data, test, target, session.progress))
        session.show(steps.generate(out, target, sampling, name, session.progress))
        session.show(steps.verify(out, sim, inputs, waves, session.progress))
        session.show(steps.synth(out, session.progress))


@app.command()
def train(
    source: o.Source,
    out: o.OutFolder,
    data: o.Data = None,
    test: o.Test = None,
    task: o.Task = None,
    hidden: o.Hidden = None,
    seed: o.TrainingSeed = None,
    board: o.Board = None,
    part: o.PartName = None,
    json: o.Json = False,
) -> None:
    """Train a Bayesian network, and quantize it to fit a part."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        target = steps.find_part(board=board, part=part)
        recipe = steps.recipe(source, task, hidden, seed)
        session.show(steps.train(recipe, out, data, test, target, session.progress))


@app.command()
def export(folder: o.Folder, format: o.Format = "mem", json: o.Json = False) -> None:
    """Write the weight memories and their manifest to DIR/mem."""
    from . import inference
    from .session import Session

    with Session(json) as session:
        session.show(inference.export(folder, format))


@app.command()
def generate(
    folder: o.Folder,
    board: o.Board = None,
    part: o.PartName = None,
    sampling: o.Sampling = "weights",
    name: o.Top = _TOP,
    json: o.Json = False,
) -> None:
    """Plan the hardware, and write DIR/rtl and DIR/mem."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        target = steps.find_part(board=board, part=part)
        session.show(steps.generate(folder, target, sampling, name, session.progress))


@app.command()
def verify(
    folder: o.Folder,
    sim: o.Simulator = None,
    inputs: o.InputCount = 8,
    waves: o.Waves = False,
    json: o.Json = False,
) -> None:
    """Run the cocotb regression on the Verilog and memories in DIR, or on a block's FILE.v."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.verify(folder, sim, inputs, waves, session.progress))


@app.command()
def synth(folder: o.Folder, json: o.Json = False) -> None:
    """Resources, fit and logic delay, from Yosys."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.synth(folder, session.progress))


@app.command()
def predict(
    folder: o.Folder,
    inputs: o.Inputs,
    out: o.OutTable,
    backend: o.BackendName = "golden",
    samples: o.Samples = 10,
    seed: o.NoiseSeed = 0,
    json: o.Json = False,
) -> None:
    """Write predictions with their uncertainty."""
    from . import inference
    from .session import Session

    with Session(json) as session:
        session.show(
            inference.predict(folder, inputs, out, backend, samples, seed, session.progress)
        )


@tools.command()
def install(json: o.Json = False) -> None:
    """Install the tools that are missing or too old into the user's cache."""
    from . import steps
    from .session import Session

    with Session(json) as session:
        session.show(steps.install_tools(session.progress))


def run() -> None:
    app(prog_name="bayesrtl")
