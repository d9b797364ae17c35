"""A loadable core behind its registers."""

import struct
from functools import partial

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..base import Block, register
from ..core import LoadableCore
from ..design import CoreDesign
from ..ingress import SETTINGS
from ..replay import SLOTS
from ..streams import moves
from ..verilog import LayerInstance
from .description import Description
from .loader import Loader
from .registers import (
    ADDRESS_BITS,
    CONTROL_BITS,
    DEFAULT_SAMPLES,
    MAGIC,
    STATUS_BITS,
    VERSION,
    Register,
)

BUS = wiring.Signature(
    {
        "valid": Out(1),
        "write": Out(1),
        "index": Out(ADDRESS_BITS - 2),
        "data": Out(32),
        "done": In(1),
        "value": In(32),
    }
)
"""One access, held until `done` pulses. `value` then holds the register until the next access."""


def forward(m: Module, outer: Block, inner: Block) -> None:
    """Make `inner`'s streams `outer`'s."""
    for name, member in inner.streams.items():
        source, target = (outer, inner) if member.flow == In else (inner, outer)
        m.d.comb += getattr(target, name).eq(getattr(source, name))


class Control(Block):
    """The core's streams and the registers of docs/registers.md.

    No input is taken until a check has found the expected contents in the memories. A reset, a
    load and another check each take that leave away, so memories that a load left half written
    never give an answer. A load or a check first waits for the answers under way.
    """

    def __init__(self, design: CoreDesign, *, buffer: int = 0) -> None:
        self.design, self.buffer = design, buffer
        self._core = LoadableCore(design, layer=partial(LayerInstance, loadable=True))
        self.streams = self._core.streams
        super().__init__(
            {
                "bus": In(BUS),
                **self.streams,
                "fault": In(1),
                **{name.lower(): Out(1) for name in STATUS_BITS},
                "loaded": Out(range(design.content_bytes // 4 + 2)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.loader = loader = Loader(self.design)
        m.d.comb += [core.load.eq(loader.load), loader.read_back.eq(core.read_back)]
        expected = Signal(32)
        stored = {Register.EXPECTED: expected}
        for name, bits in SETTINGS.items():
            setting = Signal(bits, name=name, init=DEFAULT_SAMPLES * (name == "samples"))
            stored[Register[name.upper()]] = setting
            m.d.comb += getattr(core, name).eq(setting)
        for target, value in stored.items():
            with m.If(self._written(target)):
                m.d.sync += value.eq(self.bus.data)
        self._sequence(m, loader, expected)
        self._feed(m, loader)
        self._read(
            m,
            {
                Register.MAGIC: MAGIC,
                Register.VERSION: VERSION,
                Register.IDENTITY: Description.of(self.design).identity,
                Register.DESCRIBED: len(bytes(Description.of(self.design))) // 4,
                Register.LAYERS: len(self.design.layers),
                Register.BUFFER: self.buffer,
                Register.STATUS: Cat(getattr(self, name.lower()) for name in STATUS_BITS),
                Register.CHECKSUM: loader.checksum,
                Register.LOADED: self.loaded,
                **stored,
                **self._streams(m),
            },
        )
        return m

    def _written(self, target: Register) -> Value:
        return self.bus.done & self.bus.write & (self.bus.index == target.index)

    def _commanded(self, name: str) -> Value:
        return self._written(Register.CONTROL) & self.bus.data[list(CONTROL_BITS).index(name)]

    def _sequence(self, m: Module, loader: Loader, expected: Signal) -> None:
        """From a command to its load or its check, and from a good check to `ready`."""
        matches = register(m, loader.checksum == expected, "matches")
        m.d.comb += loader.start.eq(self.waiting & ~self.busy)
        with m.If(loader.finished & self.checking):
            m.d.sync += [self.ready.eq(matches), self.checking.eq(0)]
        with m.If(loader.start):
            m.d.sync += [
                self.waiting.eq(0),
                self.loading.eq(~loader.check),
                self.checking.eq(loader.check),
            ]
        check = self._written(Register.EXPECTED)
        with m.If(check | self._commanded("LOAD")):
            m.d.sync += [
                Cat(self.ready, self.loading, self.checking).eq(0),
                self.waiting.eq(1),
                loader.check.eq(check),
            ]

    def _feed(self, m: Module, loader: Loader) -> None:
        """An access is done in a cycle, but one to LOAD_DATA only when its bytes are taken."""
        bus, place, feeding = self.bus, Signal(2), Signal()
        m.d.comb += [
            loader.i.valid.eq(feeding),
            loader.i.payload.eq(bus.data.word_select(place, 8)),
        ]
        m.d.sync += bus.done.eq(0)
        with m.If(moves(loader.i)):
            m.d.sync += place.eq(place + 1)
            with m.If(place.all()):
                m.d.sync += [feeding.eq(0), bus.done.eq(1), self.loaded.eq(self.loaded + 1)]
        with m.Elif(bus.valid & ~bus.done & ~feeding):
            feeds = bus.write & (bus.index == Register.LOAD_DATA.index) & self.loading
            m.d.sync += [feeding.eq(feeds), bus.done.eq(~feeds)]
        with m.If(self.waiting):
            m.d.sync += self.loaded.eq(0)

    def _streams(self, m: Module) -> dict[Register, Value]:
        """Join the streams to the core's, and count what passes."""
        core, within = self._core, Signal()
        forward(m, self, core)
        with m.If(~self.ready & ~within):
            m.d.comb += [core.s_axis_tvalid.eq(0), self.s_axis_tready.eq(0)]

        taken = self.s_axis_tvalid & self.s_axis_tready
        with m.If(taken):
            m.d.sync += within.eq(~self.s_axis_tlast)
        answering = self.m_axis_tvalid & self.m_axis_tready & self.m_axis_tlast
        begun = register(m, taken & ~within, "begun", reset=True)
        answered = register(m, answering, "answered", reset=True)
        flagged = register(m, answering & self.m_axis_tuser | self.fault, "flagged", reset=True)
        # Each input waits in the scheduler, or has a ticket, or is at one of the two ends.
        under_way = Signal(range(2 * (SLOTS + self.design.tickets)))
        m.d.sync += under_way.eq(under_way + begun - answered)
        m.d.comb += self.busy.eq(begun | under_way.any() | core.busy)

        clear = register(m, self._commanded("CLEAR"), "clear", reset=True)
        counters = {}
        for counted, event in (
            (Register.INPUTS, begun),
            (Register.ANSWERS, answered),
            (Register.FAULTS, flagged),
            (Register.CYCLES, self.busy),
        ):
            counters[counted] = counter = Signal(32, name=f"{counted.name.lower()}_count")
            with m.If(clear):
                m.d.sync += counter.eq(0)
            with m.Elif(event):
                m.d.sync += counter.eq(counter + 1)
        return counters

    def _read(self, m: Module, values: dict[Register, Value | int]) -> None:
        described = struct.iter_unpack("<I", bytes(Description.of(self.design)))
        words = {register.index: value for register, value in values.items()}
        words |= {
            index: word for index, (word,) in enumerate(described, Register.DESCRIPTION.index)
        }
        with m.If(self.bus.valid & ~self.bus.done), m.Switch(self.bus.index):
            for index, value in words.items():
                with m.Case(index):
                    m.d.sync += self.bus.value.eq(value)
            with m.Default():
                m.d.sync += self.bus.value.eq(0)
