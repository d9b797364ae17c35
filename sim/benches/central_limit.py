"""`CentralLimitCounter` against `golden.CentralLimit`."""

from typing import Any

import cocotb
import numpy as np

from ...rtl_gen.central_limit import COUNT
from .common import compare, drive, load_job, unpack

_CYCLES = 1500


@cocotb.test()
async def follows_golden_under_stalls(dut: Any) -> None:
    generator, _ = load_job()
    step = np.random.default_rng(0).random(_CYCLES) < 0.8
    seen = await drive(dut, {"step": step.tolist()}, ["counts"])
    got = [count for word in seen["counts"] for count in unpack(word, COUNT, generator.lanes)]
    compare(got, generator.run(_CYCLES)[np.cumsum(step) - step], ["cycle", "lane"])
