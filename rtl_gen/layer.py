"""A dense layer."""

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring

from ..golden.memories import bias_layout, scale_layout
from .base import register
from .dense import LayerDesign
from .layer_block import LayerBlock
from .memory import Contents, gather
from .pe_array import PeArray
from .requantizer import Biases
from .sweep import Sweep


class DenseLayer(LayerBlock):
    """`golden.Layer` in hardware, with any Bayesian weights sampled afresh in every pass.

    Each pass gives one vector on `o`. A fold takes a cycle for each non-zero input of its
    busiest row and one for the bias, or `fold_spacing` cycles if that is more. `layer_ports`
    describes the ports.

    Only the issuing of steps ever waits. A fold ends only when the output queue has room for
    all of it, so the samplers, multipliers and drain run free, with no wide enable.
    """

    stage: LayerDesign

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stage, spec, mapping = self.stage, self.stage.spec, self.stage.mapping
        m.submodules.sweep = sweep = Sweep(stage)
        m.submodules.pe_array = array = PeArray(stage.array)
        wiring.connect(m, wiring.flipped(self.i), sweep.i)
        if stage.replays:
            self._replay(m, sweep)
        contents = Contents(m, stage.memories, self.load, loadable=False)
        scale = contents.read(scale_layout(stage.index, spec))[0]
        stored = self._stored(contents, sweep.addresses)
        weights = self._weights(
            m, stored, sweep.may_start, step=sweep.step, restart=sweep.pass_start
        )
        delay = stage.to_array
        m.d.comb += [
            sweep.gain.eq(scale.bias_gain),
            array.x.eq(register(m, sweep.x.as_value(), "x", cycles=delay - 1)),
            array.weights.eq(Cat(weights)),
            array.first.eq(register(m, sweep.step & sweep.fold_start, "first", cycles=delay)),
            array.last.eq(register(m, sweep.fold_end, "last", cycles=delay, reset=True)),
        ]

        m.submodules.biases = biases = Biases(spec, mapping, stage.array.sum)
        rescaler = self._rescale(m, biases.sums, biases.valid, biases.last, scale.shift)
        full = stage.array.beats
        beats = Mux(sweep.last_fold, (mapping.beats(spec) - 1) % full + 1, full)
        credit = self._queue(m, rescaler, stage.queue_depth, Mux(sweep.fold_end, beats, 0))
        m.d.comb += [
            biases.bias.eq(
                contents.read(bias_layout(stage.index, spec, mapping), biases.bias_address)
            ),
            biases.dots.eq(array.sums),
            biases.dots_valid.eq(array.valid),
            sweep.may_end.eq(credit >= full),
            self.read_back.eq(gather(m, contents.read_backs)),
        ]
        return m
