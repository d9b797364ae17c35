"""The options that choose and check the hardware, each declared once."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

TOP = "bayesrtl_core"

Board = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="arty-a7-35t (the default), arty-a7-100t, cmod-a7-35t, nexys4-ddr, "
        "ulx3s-12f, -25f, -45f or -85f, or a .yaml file.",
    ),
]
PartName = Annotated[
    str | None, Option("--part", metavar="NAME", help="An Artix-7 with no board, such as xc7a100t.")
]
Clock = Annotated[
    float | None, Option(metavar="MHZ", help="Default: 100 on an Artix-7, and 60 on an ECP5.")
]
Baud = Annotated[
    int | None, Option(metavar="N", help="Default: the fastest that the board and clock allow.")
]
Sampling = Annotated[
    Literal["auto", "shared", "weights"],
    Option(
        help="shared: sum the first dense layer's mean and variance once for all samples. "
        "weights: draw every weight in every pass. auto: whichever does better."
    ),
]
PlannedSamples = Annotated[
    int, Option("--samples", metavar="N", help="Plan for predictions of this many samples.")
]
Rate = Annotated[
    float | None,
    Option(metavar="N", help="Predictions a second that are enough. Default: the most that fit."),
]
Budget = Annotated[
    str | None,
    Option(
        metavar="LIMITS", help="A share of the part, as 50%, or as luts=8000,dsps=40,ramb36=20."
    ),
]
Plot = Annotated[
    Path | None, Option("-o", "--out", metavar="FILE.svg", help="Default: DIR/explore.svg.")
]
Top = Annotated[str, Option("--name", metavar="MODULE", help="The top module's name.")]

Simulator = Annotated[
    Literal["icarus", "verilator"] | None,
    Option("--sim", help="Default: Icarus for a small core, and Verilator for a large one."),
]
InputCount = Annotated[
    int, Option("--inputs", metavar="N", help="Random inputs, beside the corner cases.")
]
Waves = Annotated[bool, Option("--waves", help="Write waveforms to DIR/waves.")]
Netlist = Annotated[
    bool, Option("--netlist", help="Simulate what Yosys synthesized, in place of the Verilog.")
]

SpareClasses = Annotated[
    int | None, Option(metavar="N", help="Outputs to keep for add-class. Default: the model's.")
]
