"""`LeapLfsr` against `golden.Lfsr`."""

from typing import Any

import cocotb
import numpy as np

from ...golden import IntFormat
from .common import compare, drive, load_job, pack, unpack

_STEPS = 40


@cocotb.test()
async def follows_golden_under_stalls(dut: Any) -> None:
    lfsr, latency = load_job()
    rng, word = np.random.default_rng(0), IntFormat(lfsr.bits)
    states = rng.integers(0, word.max, (4, lfsr.degree), endpoint=True)
    states[0], states[1] = 0, word.max
    step, load, state = [], [], []
    for start in states:
        for index in range(_STEPS):
            # `load` without `step` must do nothing.
            idle = int(rng.integers(1, 3)) if index == 0 or rng.random() < 0.3 else 0
            step += [0] * idle + [1]
            load += [*rng.integers(0, 2, idle), index == 0]
            state += [pack(start, lfsr.bits)] * (idle + 1)
    inputs = {"step": step, "load": load, "state": state}
    seen = await drive(dut, {k: v + [0] * latency for k, v in inputs.items()}, ["words"])
    shown = [seen["words"][cycle + latency] for cycle in np.flatnonzero(step)]
    got = [value for packed in shown for value in unpack(packed, word, lfsr.lanes)]
    compare(got, lfsr.run(states, _STEPS), ["state", "step", "lane"])
