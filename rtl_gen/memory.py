"""Memories. Their contents come from files, so new weights need no new Verilog."""

from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import data

from ..golden.memories import MemoryLayout
from .base import TOP, index_bits, shape

READ_LATENCY = 2
"""A block RAM's read takes most of a cycle, so it goes straight into a second register."""

_BLOCK_ROM_BITS = 1 << 13
_BLOCK_ROM_DEPTH = 129
_BLOCK_RAM_BITS = 1 << 12


def rom_in_block(layout: MemoryLayout) -> bool:
    """Whether a ROM goes to block RAM. A shallow one would waste it, and costs few LUTs."""
    return layout.depth >= _BLOCK_ROM_DEPTH and layout.depth * layout.width >= _BLOCK_ROM_BITS


def ram_in_block(depth: int, width: int) -> bool:
    return depth > 64 and depth * width > _BLOCK_RAM_BITS


def _instance(depth: int, read_data: Value, style: str, **ports: Any) -> Instance:
    bits = index_bits(depth)
    for name in ("i_read_address", "i_write_address"):
        ports[name] = (ports[name] | Const(0, bits))[:bits]
    return Instance(
        f"{TOP}_memory",
        p_WIDTH=len(read_data),
        p_DEPTH=depth,
        p_ADDRESS_BITS=bits,
        p_RAM_STYLE=style,  # Yosys goes by this one, for ROMs too
        p_ROM_STYLE="block" if style == "block" else "distributed",
        i_clk=ClockSignal(),
        o_read_data=read_data,
        **ports,
    )


def rom(m: Module, layout: MemoryLayout, address: Value | int = 0) -> data.View:
    """The word at `address`, `READ_LATENCY` cycles later, as an array of the layout's groups."""
    group = data.StructLayout({name: shape(fmt) for name, fmt in layout.fields.items()})
    word = Signal(data.ArrayLayout(group, layout.groups), name=f"{layout.name}_word")
    m.submodules[layout.name] = _instance(
        layout.depth,
        word.as_value(),
        "block" if rom_in_block(layout) else "registers",
        p_FILE=layout.file,
        i_read=Const(1),
        i_read_address=address,
        i_write=Const(0),
        i_write_address=0,
        i_write_data=Const(0, layout.width),
    )
    return word


def ram(
    m: Module,
    depth: int,
    *,
    write: Value,
    write_address: Value,
    write_data: Value,
    read: Value,
    read_address: Value,
) -> Signal:
    """The word at `read_address`, after `READ_LATENCY` cycles in which `read` is high."""
    word = Signal(len(write_data), name="read_data")
    m.submodules.storage = _instance(
        depth,
        word,
        "block" if ram_in_block(depth, len(word)) else "distributed",
        i_read=read,
        i_read_address=read_address,
        i_write=write,
        i_write_address=write_address,
        i_write_data=write_data,
    )
    return word
