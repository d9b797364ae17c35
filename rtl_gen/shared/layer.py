"""A dense layer that is sampled from its moments."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring

from ...golden import IntFormat
from ...golden.fine_probit import FineNoise
from ...golden.memories import bias_layout, scale_layout
from ...golden.moments import DROPPED_BITS
from ..base import count, datapath, hold, index_bits, register, shape
from ..layer_block import LayerBlock
from ..memory import READ_LATENCY, Contents, gather, ram
from ..multiply import DSP_LATENCY, dsp_multiply, lut_latency, lut_multiply
from ..noise import Noise
from ..pe_array import PeArray
from ..probit import look_up
from ..replay import Slots
from ..requantizer import Biases
from ..streams import moves
from ..sweep import Sweep
from .design import SharedDesign
from .probit import FineProbit
from .root import Root


class SharedLayer(LayerBlock):
    """`golden.Layer` under a shared mapping: each neuron is mean + std * eps.

    Two arrays sum the means and the variances once for each vector on `i`, in the cycles that a
    dense layer takes for one pass. They are kept for several inputs. Each order then draws
    `drain` neurons a cycle, and gives one vector on `o`. `layer_ports` describes the ports.
    """

    stage: SharedDesign

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stage, spec = self.stage, self.stage.spec
        m.submodules.sweep = sweep = Sweep(stage)
        m.submodules.slots = slots = Slots(beats=stage.mapping.beats(spec), slots=stage.slots)
        wiring.connect(m, wiring.flipped(self.i), sweep.i)
        self._replay(m, slots)
        contents = Contents(m, stage.memories, self.load, loadable=False)
        scale = contents.read(scale_layout(stage.index, spec))[0]
        m.d.comb += [
            sweep.gain.eq(scale.bias_gain),
            sweep.may_start.eq(1),
            sweep.may_end.eq(slots.free | ~sweep.first_fold),
            slots.claim.eq(sweep.fold_end & sweep.first_fold),
        ]
        word, write = self._words(m, *self._moments(m, sweep, contents))
        m.d.comb += [slots.write.eq(write), self.read_back.eq(gather(m, contents.read_backs))]

        noise, step, item = self._noise(m), moves(slots.o), slots.o.payload
        to_eps = Noise.latency + FineProbit.latency
        stored = ram(
            m,
            stage.store[0],
            write=write,
            write_address=slots.write_address,
            write_data=word.as_value(),
            read=1,
            read_address=register(m, item.address, "address", cycles=to_eps - READ_LATENCY),
        )
        delay = to_eps + stage.draw.latency + 1
        rescaler = self._rescale(
            m,
            self._draws(m, word.shape()(stored), noise),
            register(m, step, "drawing", cycles=delay, reset=True),
            register(m, item.last, "ending", cycles=delay),
            scale.shift,
        )
        credit = self._queue(m, rescaler, stage.queue_depth, step)
        has_room = register(m, credit > 1, "has_room", reset=True)
        m.d.comb += [
            slots.o.ready.eq(has_room & (noise.seeded | ~item.first)),
            noise.step.eq(step),
            noise.restart.eq(item.first),
        ]
        return m

    def _moments(self, m: Module, sweep: Sweep, contents: Contents) -> tuple[Value, Value, Value]:
        """`roots` neurons' means and standard deviations, whether they are there, and if last."""
        stage, spec, mapping = self.stage, self.stage.spec, self.stage.mapping
        m.submodules.means, m.submodules.variances = means, variances = [
            PeArray(array) for array in stage.arrays
        ]
        addresses = register(m, sweep.addresses.as_value(), "addresses", cycles=stage.fetch_wait)
        lanes = self._stored(contents, sweep.addresses.shape()(addresses))
        m.d.comb += [
            means.weights.eq(Cat(lane.mu for lane in lanes)),
            variances.weights.eq(Cat(self._square(m, k.sigma, i) for i, k in enumerate(lanes))),
        ]
        to_means, to_variances = stage.to_arrays
        for row, x in enumerate(sweep.x):
            wide = x if spec.x.signed else Cat(x, 0).as_signed()
            square = lut_multiply(m, wide, x, f"square{row}")[: len(variances.x[row])]
            wait = to_variances - 1 - lut_latency(len(x))
            m.d.comb += [
                means.x[row].eq(register(m, x, f"x{row}", cycles=to_means - 1)),
                variances.x[row].eq(register(m, square, f"x{row}_squared", cycles=wait)),
            ]
        flags = Cat(sweep.step & sweep.fold_start, sweep.fold_end)
        flags = register(m, flags, "flags", cycles=to_means, reset=True)
        later = register(m, flags, "later_flags", cycles=to_variances - to_means, reset=True)

        dot = IntFormat(stage.arrays[0].sum.bits + spec.weight.mu_shift, signed=True)
        m.submodules.biases = biases = Biases(spec, mapping.array, dot)
        bias = contents.read(bias_layout(stage.index, spec, mapping), biases.bias_address)
        m.d.comb += [
            Cat(means.first, means.last).eq(flags),
            Cat(variances.first, variances.last).eq(later),
            biases.dots_valid.eq(means.valid),
            biases.bias.eq(bias),
        ]
        mean_wait, std_wait = (max(stage.to_moments) - cycles for cycles in stage.to_moments)
        neurons = []
        for k in range(mapping.roots):
            m.submodules[f"root{k}"] = root = Root(stage.moments)
            m.d.comb += [
                biases.dots[k].eq(means.sums[k].shift_left(spec.weight.mu_shift)),
                root.variance.eq(variances.sums[k]),
            ]
            neurons += [
                register(m, biases.sums[k], f"new_mean{k}", cycles=mean_wait),
                register(m, root.std, f"new_std{k}", cycles=std_wait),
            ]
        return (
            Cat(neurons),
            register(m, biases.valid, "has_moments", cycles=mean_wait, reset=True),
            register(m, biases.last, "last_moments", cycles=mean_wait),
        )

    def _square(self, m: Module, sigma: Value, lane: int) -> Value:
        if not self.stage.looks_up:
            return sigma
        square = look_up(self.stage.moments.squares, sigma, self.stage.arrays[1].mac.weight.bits)
        return register(m, square, f"sigma{lane}_squared")

    def _words(self, m: Module, some: Value, valid: Value, last: Value) -> tuple[data.View, Value]:
        """`drain` neurons' moments side by side, and when they are all there."""
        stage, drain = self.stage, self.stage.mapping.drain
        neuron = data.StructLayout({"mean": shape(stage.spec.sum), "std": stage.moments.std.bits})
        parts = drain // stage.mapping.roots
        column = Signal(index_bits(parts))
        whole = last | (column == parts - 1)
        with m.If(valid):
            count(m, column, whole)
        word = Cat(hold(m, column == k, some, len(some), f"moments{k}") for k in range(parts))
        return data.ArrayLayout(neuron, drain)(word), register(
            m, valid & whole, "write", reset=True
        )

    def _draws(self, m: Module, neurons: data.View, noise: Noise) -> Value:
        stage, mac = self.stage, self.stage.draw
        sums = []
        for lane, neuron in enumerate(neurons):
            m.submodules[f"probit{lane}"] = probit = FineProbit(mac.x)
            places = FineNoise(len(neurons)).places(lane)
            m.d.comb += probit.uniform.eq(Cat(noise.words[place] for place in places))
            operands = m, Cat(neuron.std, 0).as_signed(), probit.eps, f"draw{lane}"
            if lane < stage.draw_dsps:
                # It waits after the DSP, whose own last register then keeps it from the adder.
                wait = mac.latency - DSP_LATENCY
                product = register(m, dsp_multiply(*operands), f"product{lane}", cycles=wait)
            else:
                product = mac.lut_product(*operands)
            # The product's bit below the point is the carry that rounds it.
            halves = product.shift_left(stage.moments.unit_bits).shift_right(DROPPED_BITS - 1)
            mean = register(m, neuron.mean, f"mean{lane}", cycles=mac.latency)
            sums.append(datapath(shape(stage.sum), f"sum{lane}"))
            m.d.sync += sums[-1].eq((Cat(Const(1, 1), mean).as_signed() + halves).shift_right(1))
        return Cat(sums)
