"""What the benches share: their job, a clock, packing, and watching a stream."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer

from ...golden import IntFormat
from ...golden.aliases import Ints
from . import ALIVE, JOB

PERIOD_NS = 10
_RUNS = 1, 1, 1, 2, 3, 17


class Mismatch(AssertionError):
    """The Verilog did something that the golden model does not."""


def load_job() -> Any:
    """What `run_bench` left for this bench, in the private folder that it runs in."""
    return pickle.loads(Path(JOB).read_bytes())


async def _show_life(period_ps: int) -> None:
    """A simulator that is caught in a loop in zero time stops this, and `run_bench` stops it."""
    while True:
        await Timer(100 * period_ps, "ps")
        Path(ALIVE).touch()


def start_clock(clock: Any, period_ps: int = 1000 * PERIOD_NS) -> None:
    Clock(clock, period_ps, unit="ps", impl="gpi").start(start_high=False)
    cocotb.start_soon(_show_life(period_ps))


async def idle(clock: Any, cycles: int) -> None:
    """`ClockCycles` from a rising edge, with no Python in the cycles between."""
    await Timer(cycles * PERIOD_NS - 1, "ns")
    await RisingEdge(clock)


def pack(values: Iterable[Any], bits: int) -> int:
    """The first value lowest."""
    return sum((int(value) & (1 << bits) - 1) << i * bits for i, value in enumerate(values))


def unpack(word: int, fmt: IntFormat, count: int) -> list[int]:
    fields = (word >> i * fmt.bits & (1 << fmt.bits) - 1 for i in range(count))
    return [field - (1 << fmt.bits) if field > fmt.max else field for field in fields]


def read(signal: Any) -> int:
    bits = str(signal.value)  # several times faster than asking the value whether it holds an X
    try:
        return int(bits, 2)
    except ValueError:
        raise Mismatch(f"{signal._name} is {bits}") from None


def expect(what: str, got: object, expected: object) -> None:
    if got != expected:
        raise Mismatch(f"{what}: {got!r}, where {expected!r} was expected")


def compare(got: Sequence[int], expected: Ints, axes: Sequence[str], where: str = "") -> None:
    """Raise on the first difference, naming its place along `axes` and both values."""
    if len(got) != expected.size:
        raise Mismatch(f"{where}the Verilog gave {len(got)} values, golden {expected.size}")
    actual = np.reshape(got, expected.shape)
    for place in np.argwhere(actual != expected)[:1]:
        at = ", ".join(f"{axis} {index}" for axis, index in zip(axes, place, strict=True))
        pair = f"the Verilog gave {actual[tuple(place)]}, golden {expected[tuple(place)]}"
        raise Mismatch(f"{where}{at}: {pair}")


def random_values(rng: np.random.Generator, fmt: IntFormat, shape: Any) -> Ints:
    """Uniform values, with a tenth at either end of the range."""
    values = rng.integers(fmt.min, fmt.max, shape, endpoint=True)
    ends = rng.choice([fmt.min, fmt.max], shape)
    return np.asarray(np.where(rng.random(shape) < 0.2, ends, values))


def pauses(seed: int, share: float) -> Iterator[bool]:
    """Pauses for `share` of the time, in runs both short and long."""
    rng = np.random.default_rng(seed)
    while True:
        yield from [bool(rng.random() < share)] * _RUNS[rng.integers(len(_RUNS))]


async def drive(
    dut: Any,
    inputs: Mapping[str, Sequence[int]],
    outputs: Sequence[str],
    in_reset: Mapping[str, int] | None = None,
) -> dict[str, list[Any]]:
    """Apply one value of each input a cycle. Returns what each output showed in that cycle."""
    start_clock(dut.clk)
    for name in inputs:
        getattr(dut, name).value = (in_reset or {}).get(name, 0)
    dut.rst.value = 1
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    seen: dict[str, list[Any]] = {name: [] for name in outputs}
    for values in zip(*inputs.values(), strict=True):
        for name, value in zip(inputs, values, strict=True):
            getattr(dut, name).value = int(value)
        await RisingEdge(dut.clk)
        for name in outputs:
            seen[name].append(read(getattr(dut, name)))
    return seen


def require_steady(valid: Any, waiting: object, beat: object) -> None:
    """`waiting` was offered in the last cycle and not taken. None is no beat."""
    if waiting is not None and beat != waiting:
        raise Mismatch(f"a beat on {valid._name} went from {waiting} to {beat} while stalled")


async def watch_stream(clock: Any, running: Any, valid: Any, ready: Any, *payload: Any) -> None:
    """Fail on X in a valid beat, and on a beat that changes or leaves before it is taken."""
    waiting = None
    while True:
        await RisingEdge(clock)
        if not running():
            waiting = None
            continue
        beat = [read(signal) for signal in payload] if read(valid) else None
        require_steady(valid, waiting, beat)
        waiting = None if beat is None or read(ready) else beat
        if beat is None:
            await valid.value_change  # so that idle cycles cost no Python
