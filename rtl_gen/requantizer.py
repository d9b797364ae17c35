"""From a layer's sums to its activations."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat, LayerSpec, Mapping
from ..golden.memories import scale_layout
from .base import Block, datapath, index_bits, register, shape, vector
from .memory import READ_LATENCY
from .streams import beat


def saturate(value: Value, fmt: IntFormat) -> Value:
    """`value` clamped to `fmt`, judged by its upper bits, which needs no comparator."""
    if not value.shape().signed:
        return Mux(value[fmt.bits - fmt.signed :].any(), fmt.max, value)
    negative, upper = value[-1], value[fmt.bits - fmt.signed :]
    too_low = negative & ~upper.all() if fmt.signed else negative
    return Mux(too_low, fmt.min, Mux(~negative & upper.any(), fmt.max, value))


class Biases(Block):
    """Adds each neuron's bias. It never stalls.

    `dots` brings every lane of every fold; beats past the last neuron are dropped. `sums` follows
    `latency` cycles later, and `last` marks a vector's last beat. `bias` is the bias memory's
    word, `READ_LATENCY + 1` cycles after `bias_address`.
    """

    latency = READ_LATENCY + 1

    def __init__(self, spec: LayerSpec, mapping: Mapping, dot: IntFormat) -> None:
        self.spec, self.mapping = spec, mapping
        super().__init__(
            {
                "dots": In(vector(dot, mapping.drain)),
                "dots_valid": In(1),
                "bias_address": Out(index_bits(mapping.beats(spec))),
                "bias": In(vector(spec.bias, mapping.drain)),
                "sums": Out(vector(spec.sum, mapping.drain)),
                "valid": Out(1),
                "last": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spec, mapping = self.spec, self.mapping
        beats, padded = mapping.beats(spec), mapping.folds(spec) * mapping.lanes // mapping.drain
        position = Signal(index_bits(padded))
        following = Mux(self.dots_valid, Mux(position == padded - 1, 0, position + 1), position)
        m.d.sync += position.eq(following)
        real = self.dots_valid & (position < beats)
        m.d.comb += [
            self.bias_address.eq(following),
            self.valid.eq(register(m, real, "real", cycles=self.latency, reset=True)),
            self.last.eq(register(m, position == beats - 1, "at_end", cycles=self.latency)),
        ]
        for column in range(mapping.drain):
            dot = register(m, self.dots[column], f"dot{column}", cycles=READ_LATENCY)
            total = datapath(shape(spec.sum), f"sum{column}")
            m.d.sync += total.eq(dot + self.bias[column])
            m.d.comb += self.sums[column].eq(total)
        return m


class Rescaler(Block):
    """Shifts and saturates `drain` sums a cycle, `latency` cycles later. It never stalls.

    In the beat with `last`, values past the layer's last neuron become zero.
    """

    latency = 2

    def __init__(self, spec: LayerSpec, drain: int, total: IntFormat) -> None:
        self.spec, self.drain = spec, drain
        super().__init__(
            {
                "sums": In(vector(total, drain)),
                "valid": In(1),
                "last": In(1),
                "shift": In(scale_layout(0, spec).fields["shift"].bits),
                "y": Out(beat(spec.y, drain)),
                "y_valid": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spec, last = self.spec, register(m, self.last, "ending")
        m.d.comb += [
            self.y_valid.eq(register(m, self.valid, "done", cycles=self.latency, reset=True)),
            self.y.last.eq(register(m, last, "y_last")),
        ]
        for column, total in enumerate(self.sums):
            value = saturate(register(m, total >> self.shift, f"shifted{column}"), spec.y)
            if column > (spec.outputs - 1) % self.drain:
                value = Mux(last, 0, value)
            y = datapath(shape(spec.y), f"y{column}")
            m.d.sync += y.eq(value)
            m.d.comb += self.y.values[column].eq(y)
        return m
