"""Checking one block's Verilog by itself."""

from ..golden import InputError
from ..rtl_gen import LeapLfsr, PeArray, ProbitTable, Sampler, block_verilog, support_verilog
from ..rtl_gen.base import Block
from .runner import Outcome, run_bench


def _bench(block: Block) -> tuple[str, object]:
    match block:
        case LeapLfsr():
            return "lfsr", block.lfsr
        case ProbitTable():
            return "probit", block.probit
        case Sampler():
            return "sampler", (block.fmt, block.lanes)
        case PeArray():
            return "pe_array", block.array
    raise InputError(f"there is no bench for a {type(block).__name__}")


def verify_block(
    block: Block, *, simulator: str = "icarus", verilog: str | None = None
) -> list[Outcome]:
    """Run the block's cocotb bench on its Verilog, or on `verilog`, whose module is `block`."""
    bench, parameters = _bench(block)
    texts = {"block.v": verilog or block_verilog(block, "block"), **support_verilog()}
    sources = {name: text.encode() for name, text in texts.items()}
    return run_bench(
        bench, (parameters, block.latency), sources=sources, top="block", simulator=simulator
    )
