"""What the blocks of all kinds of layer have in common: their ports, noise and output queue."""

from collections.abc import Iterable

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden.memories import weight_layout
from .base import Block, register, vector
from .memory import Contents, load_ports
from .noise import Noise
from .replay import SLOTS, replay_ports
from .requantizer import Rescaler
from .sampler import Sampler
from .stage import Stage
from .streams import KEY, Fifo, beat, moves


def layer_ports(stage: Stage) -> dict[str, wiring.Member]:
    """Vectors come on `i` and leave on `o`.

    A layer that `replays` runs a pass for each order, and any other for each vector. A Bayesian
    layer takes a key from `key_i` for each pass, and hands it on at `key_o`. `sums` shows the
    pre-activations as they pass, for verification. `load` and `read_back` reach the memories if
    the Verilog's parameter LOADABLE is 1.
    """
    spec, drain = stage.spec, stage.mapping.drain
    keys = {"key_i": In(stream.Signature(KEY)), "key_o": Out(stream.Signature(KEY))}
    return {
        "i": In(stream.Signature(beat(spec.x, stage.width))),
        **(replay_ports() if stage.replays else {}),
        **(keys if spec.weight.bayesian else {}),
        "o": Out(stream.Signature(beat(spec.y, drain))),
        "sums": Out(vector(stage.sum, stage.sums_a_cycle)),
        "sums_valid": Out(1),
        **load_ports(),
    }


class LayerBlock(Block):
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        super().__init__(layer_ports(stage))

    def _noise(self, m: Module) -> Noise:
        """Keys run ahead of the data, so that every layer is seeded before its input comes."""
        stage = self.stage
        source = stage.mapping.noise(stage.spec)
        m.submodules.noise = noise = Noise(source, layer=stage.index, eager=stage.eager)
        m.submodules.keys = keys = Fifo(KEY, depth=SLOTS)
        wiring.connect(m, keys.o, wiring.flipped(self.key_o))
        m.d.comb += [
            noise.key.payload.eq(self.key_i.payload),
            noise.key.valid.eq(self.key_i.valid & keys.i.ready),
            self.key_i.ready.eq(noise.key.ready),
            keys.i.payload.eq(self.key_i.payload),
            keys.i.valid.eq(noise.key.ready),
        ]
        return noise

    def _stored(self, contents: Contents, addresses: Iterable[Value]) -> list[data.View]:
        """Every lane's mu and sigma, from the address of each row's memory."""
        where = self.stage.index, self.stage.spec, self.stage.mapping
        return [
            lane
            for row, address in enumerate(addresses)
            for lane in contents.read(weight_layout(*where, row), address)
        ]

    def _weights(
        self, m: Module, stored: list[data.View], may_start: Value, **controls: Value
    ) -> list[Value]:
        """A draw of each `stored` weight, or its mu if it has no sigma.

        `controls` drive the ports of `Noise`, and `may_start` says that a pass can have its noise.
        """
        fmt = self.stage.spec.weight
        if not fmt.bayesian:
            m.d.comb += may_start.eq(1)
            return [lane.mu.shift_left(fmt.mu_shift) for lane in stored]
        m.submodules.sampler = sampler = Sampler(fmt, lanes=len(stored))
        noise = self._noise(m)
        m.d.comb += [
            may_start.eq(noise.seeded),
            *(getattr(noise, port).eq(value) for port, value in controls.items()),
            sampler.stored.eq(Cat(stored)),
            sampler.uniform.eq(noise.words),
        ]
        return list(sampler.weights)

    def _replay(self, m: Module, store: Block) -> None:
        """Make the orders of `store` this layer's."""
        wiring.connect(m, wiring.flipped(self.orders), store.orders)
        m.d.comb += self.stored.eq(store.stored)

    def _rescale(self, m: Module, sums: Value, valid: Value, last: Value, shift: Value) -> Rescaler:
        stage = self.stage
        m.submodules.rescaler = rescaler = Rescaler(stage.spec, stage.sums_a_cycle, stage.sum)
        m.d.comb += [
            rescaler.sums.eq(sums),
            rescaler.valid.eq(valid),
            rescaler.last.eq(last),
            rescaler.shift.eq(shift),
            self.sums.eq(sums),
            self.sums_valid.eq(valid),
        ]
        return rescaler

    def _queue(
        self,
        m: Module,
        rescaler: Rescaler,
        depth: int,
        promised: Value,
        into: stream.Interface | None = None,
    ) -> Signal:
        """The queue before `o`, or `into`. Returns its room, less the beats `promised` to it."""
        m.submodules.queue = queue = Fifo(rescaler.y.shape(), depth=depth)
        wiring.connect(m, queue.o, into or wiring.flipped(self.o))
        m.d.comb += [queue.i.payload.eq(rescaler.y), queue.i.valid.eq(rescaler.y_valid)]
        credit = Signal(range(depth + 1), init=depth)
        m.d.sync += credit.eq(credit + register(m, moves(queue.o), "freed", reset=True) - promised)
        return credit
