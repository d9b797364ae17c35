"""The mixer that turns a pass's key into a fresh LFSR state."""

from collections.abc import Sequence
from functools import reduce
from operator import xor

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..golden import mixer
from ..golden.mixer import WARM_UP, WORD_BITS
from .base import Block, copy, count, datapath, register
from .streams import KEY

_WORDS_A_COPY = 4


def mixer_period(words: int, *, eager: bool) -> int:
    """The fewest cycles from one state to the next."""
    return max(WARM_UP + 1, words + 2) if eager else WARM_UP + words + 1


def _words(prefix: str = "") -> list[Signal]:
    return [datapath(WORD_BITS, prefix + name) for name in ("oldest", "middle", "newest")]


def _round(words: Sequence[Value], round_input: Value) -> list[Value]:
    oldest, middle, newest = words
    stirred = reduce(
        xor,
        (newest.rotate_left(left) for left in mixer.NEWEST_ROTATIONS),
        round_input ^ middle.rotate_left(mixer.MIDDLE_ROTATION),
    )
    return [middle, newest, oldest + stirred]


class Mixer(Block):
    """`golden.mixer.mix`, one round a cycle, shifted into `state`.

    `full` rises when a key is mixed, and `state` is complete two cycles after that. `take` lowers
    `full`; `state` holds for three more cycles. The next key is taken when `full` is low or, if
    `eager`, sooner: a second set of words then warms it up while the first fills the state.
    """

    def __init__(self, *, layer: int, words: int, eager: bool = False) -> None:
        self.layer, self.words, self.eager = layer, words, eager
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
        if self.eager:
            warm, hand = Signal(), Signal()
            words, _ = self._from_key(m, WARM_UP, warm, hand)
            newest, mixing = self._from_words(m, words, warm, hand)
        else:
            (*_, newest), mixing = self._from_key(m, WARM_UP + self.words, self.full, self.take)
        # Words of the warm-up may enter too, and fall out at the far end.
        state = datapath(len(self.state), "filled")
        shifted = Cat(state[WORD_BITS:], newest)
        for start in range(0, len(state), _WORDS_A_COPY * WORD_BITS):
            part = slice(start, start + _WORDS_A_COPY * WORD_BITS)
            with m.If(copy(m, mixing, f"shift{start}")):
                m.d.sync += state[part].eq(shifted[part])
        m.d.comb += self.state.eq(state)
        return m

    def _from_key(
        self, m: Module, rounds: int, done: Signal, take: Value
    ) -> tuple[list[Signal], Value]:
        """The words of a key's first `rounds`, held to a cycle after `take`, and their enable."""
        key = self.key.payload
        key_words = [key.seed, key.number, Cat(key.sample, Const(self.layer, 8))]
        index = Signal(range(rounds))
        running = ~done & (self.key.valid | index.any())
        m.d.comb += self.key.ready.eq(index == len(key_words) - 1)
        with m.If(running):
            count(m, index, index == rounds - 1)
            m.d.sync += done.eq(index == rounds - 1)
        with m.Elif(take):
            m.d.sync += done.eq(0)

        round_input = index
        for position, word in enumerate(key_words):
            round_input = Mux(index == position, word, round_input)
        mixing, spent = register(m, running, "mixing", reset=True), Signal(init=1)
        m.d.sync += spent.eq(take)
        words = _words()
        following = _round(words, register(m, round_input, "round_input"))
        for word, after, initial in zip(words, following, mixer.INITIAL_STATE, strict=True):
            with m.If(spent):
                m.d.sync += word.eq(initial)
            with m.Elif(mixing):
                m.d.sync += word.eq(after)
        return words, mixing

    def _from_words(
        self, m: Module, start: list[Signal], warm: Value, hand: Signal
    ) -> tuple[Value, Value]:
        """The newest word of the rounds after the warm-up, and when there is a round."""
        index, filling = Signal(range(WARM_UP + self.words), init=WARM_UP), Signal()
        last = index == WARM_UP + self.words - 1
        m.d.comb += hand.eq(warm & ~filling & ~self.full)
        m.d.sync += [
            filling.eq(hand | filling & ~last),
            index.eq(Mux(filling, index + 1, WARM_UP)),
            self.full.eq(filling & last | self.full & ~self.take),
        ]
        mixing, words = register(m, filling, "mixing_on", reset=True), _words("later_")
        following = _round(words, register(m, index, "later_input"))
        for word, after, first in zip(words, following, start, strict=True):
            m.d.sync += word.eq(Mux(mixing, after, first))
        return words[-1], mixing
