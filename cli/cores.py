"""`bayesrtl core`: one block by itself."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

from .options import Json

app = Typer(
    help="Write one block, and its cocotb bench, for a design of your own.", no_args_is_help=True
)

Out = Annotated[Path, Option("--out", "-o", metavar="FILE.v", help="The Verilog file to write.")]
Name = Annotated[str | None, Option(metavar="MODULE", help="Default: bayesrtl_<block>.")]
Lanes = Annotated[int, Option(help="Values a cycle.")]
InBits = Annotated[int, Option(help="Uniform bits of a draw.")]
OutBits = Annotated[int, Option(help="Bits of the probit's output.")]


def _write(kind: str, out: Path, json: bool, **parameters: Any) -> None:
    from ..rtl_gen import write_core
    from .session import Result, Session

    with Session(json) as session:
        verilog, bench = files = write_core(kind, out, **parameters)
        session.show(Result("core", {"files": files}, f"Wrote {verilog}, and its bench {bench}"))


@app.command()
def lfsr(
    out: Out, lanes: Lanes = 1, bits: InBits = 5, name: Name = None, json: Json = False
) -> None:
    """Seeded leap-forward LFSRs: fresh uniform words in every cycle."""
    _write("lfsr", **locals())


@app.command()
def probit(
    out: Out,
    in_bits: InBits = 5,
    out_bits: OutBits = 6,
    portable: Annotated[bool, Option("--portable", help="Use no 7-series primitive.")] = False,
    name: Name = None,
    json: Json = False,
) -> None:
    """The table that turns a uniform word into a Gaussian draw."""
    _write("probit", **locals())


@app.command()
def sampler(
    out: Out,
    lanes: Lanes = 1,
    mu_bits: Annotated[int, Option(help="Bits of mu, which is signed.")] = 4,
    sigma_bits: Annotated[int, Option(help="Bits of sigma's code.")] = 2,
    coding: Annotated[Literal["pow2", "linear"], Option(help="Of sigma.")] = "pow2",
    mu_shift: Annotated[int, Option(help="Fraction bits of a weight below mu's step.")] = 2,
    sigma_shift: Annotated[int, Option(help="Doubles every sigma this many times.")] = 0,
    in_bits: InBits = 5,
    out_bits: OutBits = 6,
    name: Name = None,
    json: Json = False,
) -> None:
    """A whole weight generator: LFSRs, probit and mu + sigma * eps."""
    _write("sampler", **locals())


@app.command("pe-array")
def pe_array(
    out: Out,
    lanes: Annotated[int, Option(help="Sums computed side by side.")] = 8,
    rows: Annotated[int, Option(help="Activations taken a cycle.")] = 1,
    drain: Annotated[int, Option(help="Sums given a cycle.")] = 1,
    terms: Annotated[int, Option(help="The most cycles of one sum.")] = 1024,
    weight_bits: Annotated[int, Option(help="Bits of a weight, which is signed.")] = 7,
    x_bits: Annotated[int, Option(help="Bits of an activation.")] = 5,
    signed: Annotated[bool, Option("--signed", help="Activations are signed.")] = False,
    dsps: Annotated[int | None, Option(help="Default: enough for every lane.")] = None,
    name: Name = None,
    json: Json = False,
) -> None:
    """Pipelined multiply-accumulate lanes, two to a DSP48E1 where they fit."""
    _write("pe-array", **locals())


@app.command("central-limit")
def central_limit(
    out: Out,
    lanes: Lanes = 1,
    seed: Annotated[int, Option(help="Sets the state at power-up.")] = 0,
    name: Name = None,
    json: Json = False,
) -> None:
    """VIBNN's generator, as a baseline for comparison."""
    _write("central-limit", **locals())
