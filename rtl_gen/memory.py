"""Memories. Their contents come from files, so new weights need no new Verilog."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..golden.memories import MemoryLayout
from .base import TOP, datapath, index_bits, shape

READ_LATENCY = 2
"""A block RAM's read takes most of a cycle, so it goes straight into a second register."""

LOAD = data.StructLayout(
    {"memory": 11, "address": 25, "data": 8, "shift": 1, "write": 1, "read": 1, "select": 14}
)
"""The load bus, which memory.v describes. Memory 0 is none."""

READ_BACK = data.StructLayout({"data": 8, "valid": 1})

_BLOCK_ROM_BITS = 1 << 13
_BLOCK_ROM_DEPTH = 129
_BLOCK_RAM_BITS = 1 << 12


def rom_in_block(layout: MemoryLayout) -> bool:
    """Whether a ROM goes to block RAM. A shallow one would waste it, and costs few LUTs."""
    return layout.depth >= _BLOCK_ROM_DEPTH and layout.depth * layout.width >= _BLOCK_ROM_BITS


def ram_in_block(depth: int, width: int) -> bool:
    return depth > 64 and depth * width > _BLOCK_RAM_BITS


def _address(value: Value | int, depth: int) -> Value:
    bits = index_bits(depth)
    return (value | Const(0, bits))[:bits]


def _shape_parameters(depth: int, width: int, in_block: bool) -> dict[str, Any]:
    return {
        "p_WIDTH": width,
        "p_DEPTH": depth,
        "p_ADDRESS_BITS": index_bits(depth),
        "p_RAM_STYLE": "block" if in_block else "distributed" if depth > 1 else "registers",
        "p_ROM_STYLE": "block" if in_block else "distributed",
    }


def load_ports() -> dict[str, wiring.Member]:
    return {"load": In(LOAD), "read_back": Out(READ_BACK)}


def gather(m: Module, read_backs: Iterable[Value]) -> Value:
    """The one of `read_backs` that is not zero, a cycle later."""
    gathered = datapath(READ_BACK.size, "gathered")
    m.d.sync += gathered.eq(reduce(or_, map(Value.cast, read_backs)))
    return gathered


class Contents:
    """The memories of trained values in one module, and their place on the load bus.

    `layouts` gives each by its number on the bus. Unless `loadable`, they are ROMs.
    """

    def __init__(
        self, m: Module, layouts: Mapping[int, MemoryLayout], load: data.View, loadable: bool
    ) -> None:
        self._m, self._load, self._loadable = m, load, loadable
        self._numbers = {layout.name: number for number, layout in layouts.items()}
        self.read_backs: list[Value] = []

    def read(self, layout: MemoryLayout, address: Value | int = 0) -> data.View:
        """The word at `address`, `READ_LATENCY + 1` cycles later, as an array of its groups."""
        group = data.StructLayout({name: shape(fmt) for name, fmt in layout.fields.items()})
        word = Signal(data.ArrayLayout(group, layout.groups), name=f"{layout.name}_word")
        self.read_backs.append(Signal(READ_BACK.size, name=f"{layout.name}_read_back"))
        bus = {f"i_load_{name}": self._load[name] for name in LOAD.members}
        self._m.submodules[layout.name] = Instance(
            f"{TOP}_contents",
            **_shape_parameters(layout.depth, layout.width, rom_in_block(layout)),
            p_FIXED_STYLE="block" if rom_in_block(layout) else "registers",
            p_FILE=layout.file,
            p_NUMBER=self._numbers[layout.name],
            p_LOADABLE=int(self._loadable),
            i_clk=ClockSignal(),
            i_address=_address(address, layout.depth),
            o_word=word.as_value(),
            **bus | {"i_load_address": _address(self._load.address, layout.depth)},
            o_read_back=self.read_backs[-1],
        )
        return word


def ram(
    m: Module,
    depth: int,
    *,
    write: Value,
    write_address: Value,
    write_data: Value,
    read: Value | int,
    read_address: Value,
) -> Signal:
    """The word at `read_address`, after `READ_LATENCY` cycles in which `read` is high."""
    word = Signal(len(write_data), name="read_data")
    m.submodules.storage = Instance(
        f"{TOP}_memory",
        **_shape_parameters(depth, len(word), ram_in_block(depth, len(word))),
        i_clk=ClockSignal(),
        i_write=write,
        i_write_address=_address(write_address, depth),
        i_write_data=write_data,
        i_read=Value.cast(read),
        i_read_address=_address(read_address, depth),
        o_read_data=word,
    )
    return word
