"""A convolution against `golden.Layer`: its sums before any rounding, and its pooled outputs."""

from typing import Any

import cocotb
import numpy as np

from ...rtl_gen.replay import SLOTS
from ..stimuli import corner_inputs, dense_inputs, sparse_inputs
from .common import load_job
from .layer import check


@cocotb.test()
async def every_word(dut: Any) -> None:
    layer, _, _ = load_job()
    x, replays = dense_inputs(layer.spec)
    await check(dut, x, replays=replays)


@cocotb.test()
async def extremes_under_stalls(dut: Any) -> None:
    layer, _, density = load_job()
    x = np.concatenate([corner_inputs(layer), sparse_inputs(layer.spec, 2, density)])
    await check(dut, x, stalls=0.3)


@cocotb.test()
@cocotb.parametrize(held=["o", "key_o"])
async def queues_fill(dut: Any, held: str) -> None:
    """Nothing is lost when an output is held until the layer has had to stop its input."""
    layer, design, density = load_job()
    count = SLOTS + 4 if held == "key_o" else 6
    await check(dut, sparse_inputs(layer.spec, count, density), held=held)
