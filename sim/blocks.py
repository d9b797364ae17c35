"""Checking one block's Verilog by itself."""

from pathlib import Path

from .. import rtl_gen
from ..golden import InputError
from ..rtl_gen.base import Block
from .runner import run_bench
from .verification import Outcome


def _parameters(block: Block) -> tuple[str, object]:
    match block:
        case rtl_gen.LeapLfsr():
            return "lfsr", block.lfsr
        case rtl_gen.ProbitTable():
            return "probit", block.probit
        case rtl_gen.Sampler():
            return "sampler", (block.fmt, block.lanes)
        case rtl_gen.PeArray():
            return "pe_array", block.array
        case rtl_gen.UniformGenerator():
            return "generator", (block.source, None)
        case rtl_gen.WeightGenerator():
            return "generator", (block.source, block.fmt)
        case rtl_gen.CentralLimitCounter():
            return "central_limit", block.generator
    raise InputError(f"there is no bench for a {type(block).__name__}")


def block_bench(block: Block) -> tuple[str, object]:
    """Its name and its job."""
    bench, parameters = _parameters(block)
    return bench, (parameters, block.latency)


def verify_block(
    block: Block,
    *,
    simulator: str = "icarus",
    verilog: str | None = None,
    name: str = "block",
    waves: Path | None = None,
) -> list[Outcome]:
    """Run the block's cocotb bench on its Verilog, or on module `name` of `verilog`."""
    bench, job = block_bench(block)
    sources = {"block.v": (verilog or rtl_gen.block_verilog(block, name)).encode()}
    return run_bench(bench, job, sources=sources, top=name, simulator=simulator, waves=waves)
