"""The AXI4-Lite registers and the C driver, with the streams that they control."""

import ctypes
from dataclasses import astuple, replace
from typing import Any

import cocotb
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp

from ...golden import Network
from ...golden.summary_formats import ABSTAIN_BIT, MARGIN_BITS
from ...rtl_gen.system.description import Description, LoadImage
from ...rtl_gen.system.registers import DEFAULT_SAMPLES, MAGIC, VERSION, Register
from .common import Mismatch, expect, pauses, read
from .streams import Streams

_STATUS = Register.STATUS


def _retrained(network: Network) -> Network:
    """Other values in every memory."""
    layers = tuple(
        replace(
            k,
            mu=~k.mu,
            sigma=k.sigma ^ k.spec.weight.bayesian,
            bias_mu=~k.bias_mu,
            bias_gain=k.bias_gain ^ 1,
            shift=abs(k.shift - 1),
            scale=k.scale / 100,
        )
        for k in network.layers
    )
    return replace(network, layers=layers, live=max(network.live - 1, 1))


class Bench(Streams):
    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        self.seed, self.samples = 0, DEFAULT_SAMPLES
        self.image = LoadImage.of(self.network)
        self.lite = AxiLiteMaster(
            AxiLiteBus.from_prefix(dut, "s_axil"), dut.aclk, dut.aresetn, False
        )
        for end in (self.lite.read_if, self.lite.write_if):
            end.log.setLevel("ERROR")

    async def get(self, register: Register) -> int:
        return int(await self.within(1, self.lite.read_dword(register.value.offset), "in a read"))

    async def put(self, register: Register, value: int) -> None:
        await self.within(1, self.lite.write_dword(register.value.offset, value), "in a write")

    async def status(self) -> set[str]:
        status = await self.get(_STATUS)
        return {name for name in _STATUS.value.bits or {} if status & _STATUS.mask(name)}

    async def check(self, checksum: int) -> bool:
        await self.put(Register.EXPECTED, checksum)
        for _ in range(len(self.image.data) + 32 * len(self.design.memories)):
            if not (status := await self.status()) & {"WAITING", "CHECKING"}:
                return "READY" in status
        raise Mismatch("the check never ends")

    async def load(self, data: bytes) -> None:
        for start in range(0, len(data), 4):
            await self.put(Register.LOAD_DATA, int.from_bytes(data[start : start + 4], "little"))

    async def expect_shut(self) -> None:
        """An input that is offered is not taken. It stays on offer."""
        self.send(self.typical(1))
        before = await self.get(Register.INPUTS)
        await ClockCycles(self.dut.aclk, 20)
        offered = read(self.dut.s_axis_tvalid), read(self.dut.s_axis_tready)
        expect("tvalid and tready", offered, (1, 0))
        expect("INPUTS", await self.get(Register.INPUTS), before)


async def _started(dut: Any) -> Bench:
    bench = Bench(dut)
    await bench.reset()
    return bench


@cocotb.test()
async def registers_under_pauses(dut: Any) -> None:
    bench = await _started(dut)
    lite, description = bench.lite, Description.of(bench.network)
    writes, reads = lite.write_if, lite.read_if
    channels = writes.aw_channel, writes.w_channel, writes.b_channel
    for seed, channel in enumerate((*channels, reads.ar_channel, reads.r_channel)):
        channel.set_pause_generator(pauses(seed, 0.3))
    fixed = {
        Register.MAGIC: MAGIC,
        Register.VERSION: VERSION,
        Register.IDENTITY: description.identity,
        Register.LAYERS: len(description.specs),
        Register.DESCRIBED: len(bytes(description)) // 4,
        Register.SAMPLES: DEFAULT_SAMPLES,
    }
    for register in list(Register)[:-1]:
        if register.value.access == "R":
            await bench.put(register, 0xFFFFFFFF)
        expect(register.name, await bench.get(register), fixed.get(register, 0))

    # Reads and writes at once, with a word beyond the description.
    words = bytes(description) + bytes(4)
    reading = cocotb.start_soon(lite.read(Register.DESCRIPTION.value.offset, len(words)))
    await lite.write_dwords(Register.SEED.value.offset, [0x89ABCDEF - 0x1110 * k for k in range(6)])
    expect("DESCRIPTION", (await reading).data, words)
    narrow = await lite.write(Register.SEED.value.offset, b"\0")
    expect("the response to a narrow write", narrow.resp, AxiResp.SLVERR)
    expect(
        "SEED to THRESHOLD",
        await lite.read_dwords(Register.SEED.value.offset, 6),
        [0x89ABCDEF, 0xBCDF, 1, 0x9ABF, 0x9AF, 0x789F],
    )


@cocotb.test()
async def inputs_wait_for_a_good_check(dut: Any) -> None:
    bench = await _started(dut)
    bench.seed, bench.samples = 0xFEDCBA98, 2
    await bench.put(Register.SEED, bench.seed)
    await bench.put(Register.SAMPLES, bench.samples)
    expect("READY for another checksum", await bench.check(bench.image.checksum ^ 1 << 31), False)
    expect("CHECKSUM", await bench.get(Register.CHECKSUM), bench.image.checksum)
    await bench.expect_shut()
    expect("READY", await bench.check(bench.image.checksum), True)
    bench.send(bench.typical(1), length=bench.spec.takes + 1)
    await bench.finish()

    first = Register.INPUTS.value.offset
    *counts, cycles = await bench.lite.read_dwords(first, 4)
    expect("INPUTS, ANSWERS and FAULTS", counts, [2, 2, 1])
    expect("CYCLES while idle", await bench.get(Register.CYCLES), cycles)
    expect("whether CYCLES counted", cycles > 4 * bench.network.live, True)
    await bench.put(Register.CONTROL, Register.CONTROL.mask("CLEAR"))
    expect("the cleared counters", await bench.lite.read_dwords(first, 4), [0] * 4)


@cocotb.test()
async def a_load_waits_for_answers_and_a_cut_one_gives_none(dut: Any) -> None:
    bench = await _started(dut)
    old, new = bench.image, LoadImage.of(_retrained(bench.network))
    await bench.check(old.checksum)
    bench.sink.pause = True
    bench.send(bench.typical(1))
    await bench.beat("s_axis")
    await bench.put(Register.CONTROL, Register.CONTROL.mask("LOAD"))
    await bench.load(new.data[:4])  # too early, so it is ignored
    expect("STATUS", await bench.status(), {"WAITING", "BUSY"})
    bench.sink.pause = False
    await bench.finish()
    expect("STATUS", await bench.status(), {"LOADING"})

    await bench.load(new.data[:8])
    expect("LOADED", await bench.get(Register.LOADED), 2)
    await bench.expect_shut()
    await bench.reset()
    await bench.expect_shut()
    for image in (old, new):
        expect("READY after a load that was cut short", await bench.check(image.checksum), False)
    await bench.put(Register.CONTROL, Register.CONTROL.mask("LOAD"))
    await bench.load(old.data[:8])
    expect("READY once mended", await bench.check(old.checksum), True)
    await bench.finish()


_READ = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p, ctypes.c_uint32)
_WRITE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
_RESULTS = "OK NO_CORE BAD_IMAGE UNSUITED WRONG_CONTENTS BAD_ARGUMENT TIMEOUT"


class _Device(ctypes.Structure):
    _fields_ = (
        *(("read", _READ), ("write", _WRITE)),
        *(("context", ctypes.c_void_p), ("polls", ctypes.c_uint32)),
    )


class _Decision(ctypes.Structure):
    _fields_ = (("values", ctypes.c_uint32 * 3),)


def _words(*values: int) -> Any:
    return (ctypes.c_uint32 * len(values))(*values)


class _Counters(ctypes.Structure):
    _fields_ = (("values", ctypes.c_uint32 * 4),)


@cocotb.test()
async def c_driver(dut: Any) -> None:
    """The compiled driver runs in a thread, and each of its accesses is one on AXI4-Lite."""
    bench = await _started(dut)
    library, lite = ctypes.CDLL("./driver.so"), bench.lite
    library.bayesrtl_read_counters.restype = _Counters
    device = _Device(
        _READ(lambda _, offset: resume(lite.read_dword)(offset)),
        _WRITE(lambda _, offset, value: resume(lite.write_dword)(offset, value)),
        polls=1_000_000,
    )

    async def call(name: str, *arguments: Any) -> Any:
        function = getattr(library, f"bayesrtl_{name}")
        return await bridge(lambda: function(ctypes.byref(device), *arguments))()

    async def gives(result: str, name: str, *arguments: Any) -> None:
        expect(f"bayesrtl_{name}", _RESULTS.split()[await call(name, *arguments)], result)

    async def load(result: str, file: bytes) -> None:
        await gives(result, "load", file, ctypes.c_size_t(len(file)))

    retrained = _retrained(bench.network)
    image = LoadImage.of(retrained)
    await gives("WRONG_CONTENTS", "start", image.checksum)
    await gives("OK", "start", bench.image.checksum)
    await gives("BAD_ARGUMENT", "configure", 0, 1 << 16)
    await load("BAD_IMAGE", bytes(image)[:-4])
    await load("UNSUITED", bytes(replace(image, identity=image.identity ^ 1)))
    bench.seed, bench.samples = 7, 2
    await gives("OK", "configure", bench.seed, bench.samples)

    bench.sink.pause, device.polls = True, 3
    bench.send(bench.typical(1))
    await bench.beat("s_axis")
    await load("TIMEOUT", bytes(image))
    bench.sink.pause, device.polls = False, 1_000_000
    await bench.finish()

    await load("OK", bytes(image))
    bench.network = retrained
    await gives("BAD_ARGUMENT", "summarize", _words(1, 1 << MARGIN_BITS, 0))
    x = bench.typical(1)
    bench.rule = bench.edge_rule(x, samples=bench.samples, least=1, at=1, beyond=1)
    await gives("OK", "summarize", _words(*astuple(bench.rule)))
    bench.send(x)
    await bench.finish()
    library.bayesrtl_decision_of.restype = _Decision
    decision = library.bayesrtl_decision_of(_words(9, 5, 3 | 1 << ABSTAIN_BIT), ctypes.c_size_t(3))
    expect("bayesrtl_decision_of", decision.values[:], [3, 5, 1])

    bench.rule = None
    await gives("OK", "summarize", None)
    bench.send(bench.typical(1))
    await bench.finish()
    expect("the counters", (await call("read_counters")).values[:3], [3, 3, 0])
    await call("clear_counters")
    expect("the cleared counters", (await call("read_counters")).values[:], [0] * 4)
