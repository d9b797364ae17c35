"""The mixer that turns a pass's key into a fresh LFSR state."""

from functools import reduce
from operator import xor

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..golden import mixer
from ..golden.mixer import WORD_BITS
from .base import Block, copy, count, datapath, register
from .streams import KEY

_WORDS_A_COPY = 4


class Mixer(Block):
    """`golden.mixer.mix`, one round a cycle, shifted into `state`.

    It takes a key whenever `full` is low. `full` rises `rounds` cycles later, and `state` is
    complete two cycles after that. `take` lowers `full`; `state` holds for three more cycles.
    """

    def __init__(self, *, layer: int, words: int) -> None:
        self.layer, self.rounds = layer, mixer.WARM_UP + words
        super().__init__(
            {
                "key": In(stream.Signature(KEY)),
                "take": In(1),
                "full": Out(1),
                "state": Out(words * WORD_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        key = self.key.payload
        key_words = [key.seed, key.number, Cat(key.sample, Const(self.layer, 8))]
        index = Signal(range(self.rounds))
        running = ~self.full & (self.key.valid | index.any())
        m.d.comb += self.key.ready.eq(index == len(key_words) - 1)
        with m.If(running):
            count(m, index, index == self.rounds - 1)
            m.d.sync += self.full.eq(index == self.rounds - 1)
        with m.Elif(self.take):
            m.d.sync += self.full.eq(0)

        round_input = index
        for position, word in enumerate(key_words):
            round_input = Mux(index == position, word, round_input)
        round_input = register(m, round_input, "round_input")
        mixing = register(m, running, "mixing", reset=True)
        words = [datapath(WORD_BITS, name) for name in ("oldest", "middle", "newest")]
        oldest, middle, newest = words
        stirred = reduce(
            xor,
            (newest.rotate_left(left) for left in mixer.NEWEST_ROTATIONS),
            round_input ^ middle.rotate_left(mixer.MIDDLE_ROTATION),
        )
        following = middle, newest, oldest + stirred
        for word, after, initial in zip(words, following, mixer.INITIAL_STATE, strict=True):
            m.d.sync += word.eq(Mux(mixing, after, initial))

        # The warm-up's words enter too, and fall out at the far end.
        state = datapath(len(self.state), "filled")
        shifted = Cat(state[WORD_BITS:], newest)
        for start in range(0, len(state), _WORDS_A_COPY * WORD_BITS):
            part = slice(start, start + _WORDS_A_COPY * WORD_BITS)
            with m.If(copy(m, mixing, f"shift{start}")):
                m.d.sync += state[part].eq(shifted[part])
        m.d.comb += self.state.eq(state)
        return m
