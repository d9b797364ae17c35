"""A convolution, with its pools."""

from amaranth import Cat, Module, Mux
from amaranth.lib import stream

from ...golden.memories import bias_layout, scale_layout
from ..base import Block, register
from ..layer_block import LayerBlock
from ..memory import READ_LATENCY, Contents, gather
from ..requantizer import Biases
from ..sampler import sampler_latency
from ..streams import beat
from .array import TileArray
from .design import X_LATENCY, ConvDesign
from .flow import Counter, Gearbox, Padder, join
from .pool import Pooler
from .store import MapStore
from .windows import Windows


def _chain(m: Module, source: stream.Interface, blocks: dict[str, Block]) -> stream.Interface:
    for name, block in blocks.items():
        m.submodules[name] = block
        join(m, source, block.i)
        source = block.o
    return source


class ConvLayer(LayerBlock):
    """`golden.Layer` for a convolution: one draw of the kernels serves a whole pass.

    Maps come and go in the order row, column, channel. Each row of the array works on one
    position, and all rows share one row of samplers. The LFSRs restart from the pass's state for
    each tile of positions, so the same kernels are drawn again and none is stored. A fold takes a
    cycle for each value of the window and one for the bias. `layer_ports` describes the ports.
    """

    stage: ConvDesign

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stage, spec, mapping = self.stage, self.stage.spec, self.stage.mapping
        m.submodules.windows = windows = Windows(stage)
        m.submodules.pe_array = array = TileArray(stage.array)
        join(m, self._padded(m), windows.i)
        contents = Contents(m, stage.memories, self.load, loadable=False)
        scale = contents.read(scale_layout(stage.index, spec))[0]
        # The memory's address and the operands have a register each.
        wait = stage.to_weights - sampler_latency(spec.weight) - READ_LATENCY - 2
        weights = self._weights(
            m,
            self._stored(contents, [register(m, windows.address, "address", cycles=wait)]),
            windows.may_start,
            step=windows.step,
            restart=windows.tile_start,
            keep=~windows.last_tile,
        )
        delay = stage.to_weights - 1
        operands = Cat(stage.mac.encode(m, k, f"operand{lane}") for lane, k in enumerate(weights))
        m.d.comb += [
            windows.gain.eq(scale.bias_gain),
            array.x.eq(register(m, windows.x.as_value(), "x", cycles=delay - X_LATENCY)),
            array.weights.eq(operands.replicate(mapping.rows)),
            array.first.eq(register(m, windows.step & windows.fold_start, "first", cycles=delay)),
            array.last.eq(register(m, windows.fold_end, "last", cycles=delay, reset=True)),
        ]

        m.submodules.biases = biases = Biases(spec, stage.array.mapping, stage.array.sum)
        # A last tile's spare rows and a last fold's spare lanes give no sums.
        beats, full = stage.array.mapping.beats(spec), stage.array.beats
        real = spec.positions * beats
        place = Counter(m, stage.tiling.tiles * mapping.rows * beats, biases.valid, "place")
        valid = biases.valid & place.within(0, real, "real")
        rescaler = self._rescale(m, biases.sums, valid, biases.last, scale.shift)
        if mapping.rows > 1:
            promised = Mux(windows.last_tile, (real - 1) % full + 1, full)
        else:
            promised = Mux(windows.last_fold, (beats - 1) % full + 1, full)
        queued = stream.Signature(beat(spec.y, stage.sums_a_cycle)).flip().create(path=("queued",))
        promised = Mux(windows.fold_end, promised, 0)
        credit = self._queue(m, rescaler, stage.queue_depth, promised, queued)
        self._pool(m, queued)
        bias = contents.read(bias_layout(stage.index, spec, mapping), biases.bias_address)
        m.d.comb += [
            biases.bias.eq(bias),
            biases.dots.eq(array.sums),
            biases.dots_valid.eq(array.valid),
            windows.may_end.eq(credit >= full),
            self.read_back.eq(gather(m, contents.read_backs)),
        ]
        return m

    def _padded(self, m: Module) -> stream.Interface:
        """The input map of each pass, as the line buffers take it."""
        stage, spec, width = self.stage, self.stage.spec, self.stage.least_width
        conv, blocks = stage.tiling.conv, {}
        if stage.replays:
            blocks["store"] = MapStore(
                spec.x, width=stage.width, beats=stage.input_beats, slots=stage.slots
            )
            self._replay(m, blocks["store"])
        blocks["narrower"] = Gearbox(spec.x, taken=stage.width, given=width, size=spec.takes)
        size, padding = (
            (rows, columns * spec.channels // width)
            for rows, columns in (conv.size, conv.window.padding)
        )
        blocks["padder"] = Padder(spec.x, width=width, size=size, padding=padding, fill=0)
        return _chain(m, self.i, blocks)

    def _pool(self, m: Module, activations: stream.Interface) -> None:
        stage, spec = self.stage, self.stage.spec
        pools = {f"pool{k}": Pooler(pooling) for k, pooling in enumerate(stage.pools)}
        gearbox = Gearbox(
            spec.y, taken=stage.sums_a_cycle, given=stage.mapping.drain, size=spec.gives
        )
        join(m, _chain(m, activations, pools | {"gearbox": gearbox}), self.o)
        m.d.comb += self.o.payload.last.eq(gearbox.last)
