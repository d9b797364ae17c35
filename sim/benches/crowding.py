"""A core with every queue full, where the rarest stalls happen."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...golden.rule import Rule
from ...rtl_gen.replay import SLOTS
from ..stimuli import sparse_inputs
from .common import pauses, read

_CYCLES = 200_000  # about the most to spend on a slow core


def _held_until_full(dut: Any, patience: int) -> Iterator[bool]:
    """Pauses for the output: until the input has stopped, and then now and again."""
    still = 0
    while still < patience:
        yield True
        still = 0 if read(dut.s_axis_tvalid) and read(dut.s_axis_tready) else still + 1
    yield from pauses(5, 0.5)


async def crowd(bench: Any) -> None:
    """More frames than there are slots, of every kind and length, and then dense and short ones."""
    rng, spec = np.random.default_rng(0), bench.spec
    count = int(np.clip(_CYCLES // bench.pass_cycles, 6, SLOTS + 12))
    bench.sink.set_pause_generator(_held_until_full(bench.dut, min(2 * bench.pass_cycles, 200)))
    for index in range(count):
        late = index > count // 2
        x = sparse_inputs(spec, 1, 1 if late else rng.choice([0, 0, bench.density]), seed=index)
        length = int(rng.integers(1, spec.takes + 2)) if late or index % 5 == 4 else 0
        rule = Rule(least=index % 2, margin=8) if index < 5 or index % 8 == 0 else None
        await bench.offer(int(rng.integers(1, 3)), rule, x, length=length)
    await bench.finish()
