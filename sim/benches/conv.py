"""A convolution against `golden.Layer`: its sums before any rounding, and its pooled outputs.

A pass can take many cycles, so a large layer gets as few as each test needs.
"""

from typing import Any

import cocotb
import numpy as np

from ...rtl_gen.replay import SLOTS
from ..stimuli import corner_inputs, dense_inputs, sparse_inputs
from .common import load_job
from .layer import check

_CYCLES_A_TEST = 20_000


@cocotb.test()
async def every_word(dut: Any) -> None:
    """Dense inputs read every word of every memory. Meanwhile the queue of keys fills."""
    layer, design, _ = load_job()
    x, replays = dense_inputs(layer.spec)
    if not layer.spec.weight.bayesian:
        return await check(dut, x[:1])
    replays = max(replays, SLOTS // len(x))
    await check(dut, x, replays=replays, held="key_o", silence=2 * design.slowest)


@cocotb.test()
async def extremes_under_stalls(dut: Any) -> None:
    layer, design, density = load_job()
    x = np.concatenate([corner_inputs(layer)[::-1], sparse_inputs(layer.spec, 2, density)])
    await check(dut, x[: max(_CYCLES_A_TEST // design.slowest, 2)], stalls=0.3)


@cocotb.test()
async def queues_fill(dut: Any) -> None:
    """Nothing is lost when the output is held until the layer has had to stop its input."""
    layer, design, density = load_job()
    spec, width = layer.spec, design.sums_a_cycle
    queued = design.queue_depth * width / (spec.positions * spec.outputs)
    queued += sum(pool.queue_depth for pool in design.pools) * width / spec.gives
    queued += design.line_depth * design.least_width / design.tiling.size
    count = int(queued) + 1 + design.slots * design.replays
    await check(dut, sparse_inputs(spec, count, density), held="o", silence=2 * design.slowest)
