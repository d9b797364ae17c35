"""What every block is built from: shapes, pipeline registers and broadcasts."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring

from ..golden import IntFormat

TOP = "bayesrtl_core"

_KEPT = {"shreg_extract": "no"}


class Block(wiring.Component):  # type: ignore[misc]  # Amaranth ships no types
    """An Amaranth component in the `sync` domain, with a synchronous reset."""


def shape(fmt: IntFormat) -> Shape:
    return Shape(fmt.bits, fmt.signed)


def vector(fmt: IntFormat, length: int) -> data.ArrayLayout:
    return data.ArrayLayout(shape(fmt), length)


def index_bits(count: int) -> int:
    """The width of an index below `count`. Never 0, which Verilog cannot express."""
    return max((count - 1).bit_length(), 1)


def datapath(like: Any, name: str) -> Signal:
    """A register without reset, which lets it move into a DSP or a RAM."""
    return Signal(like, name=name, reset_less=True)


def register(m: Module, value: Value, name: str, *, cycles: int = 1, reset: bool = False) -> Value:
    """`value`, `cycles` later. Only control needs `reset`.

    The last stage must stay a flip-flop. Synthesis would fold it into a shift-register LUT,
    whose output takes half a cycle.
    """
    for left in reversed(range(cycles)):
        stage = Signal(
            value.shape(),
            name=f"{name}_{left}" if left else name,
            reset_less=not reset,
            attrs={} if left or reset else _KEPT,
        )
        m.d.sync += stage.eq(value)
        value = stage
    return value


def hold(m: Module, enable: Value, value: Value, like: Any, name: str) -> Signal:
    """`value` as it was when `enable` was last high."""
    held = datapath(like, name)
    m.d.sync += held.eq(Mux(enable, value, held))
    return held


def copy(m: Module, value: Value, name: str) -> Signal:
    """`value`, one cycle later, in a register of its own: one leaf of a wide broadcast."""
    held = Signal(value.shape(), name=name, reset_less=True, attrs={"keep": "true", **_KEPT})
    m.d.sync += held.eq(value)
    return held


def count(m: Module, counter: Signal, wrap: Value) -> None:
    """Count up, or go back to zero on `wrap`."""
    m.d.sync += counter.eq(Mux(wrap, 0, counter + 1))
