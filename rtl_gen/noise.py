"""A layer's uniform words: LFSR banks that restart from the mixer in every pass."""

from amaranth import Cat, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat, NoiseSource
from .base import Block, register, vector
from .lfsr import LeapLfsr
from .mixer import Mixer
from .streams import KEY


class Noise(Block):
    """`golden.NoiseSource` in hardware. The next pass's state is mixed while this one runs.

    `seeded` says that the state of the next key is ready. Only then may a `step` come with
    `restart`, which begins that pass. `words` shows each step's words `latency` cycles later.
    `eager` is the `Mixer`'s.
    """

    latency = 4

    def __init__(self, source: NoiseSource, *, layer: int, eager: bool = False) -> None:
        self.source, self.layer, self.eager = source, layer, eager
        super().__init__(
            {
                "key": In(stream.Signature(KEY)),
                "seeded": Out(1),
                "step": In(1),
                "restart": In(1),
                "words": Out(vector(IntFormat(source.bits), source.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.mixer = mixer = Mixer(
            layer=self.layer, words=self.source.seed_words, eager=self.eager
        )
        wiring.connect(m, wiring.flipped(self.key), mixer.key)
        m.d.comb += [self.seeded.eq(mixer.full), mixer.take.eq(self.step & self.restart)]
        step, load = register(
            m, Cat(self.step, self.restart), "control", cycles=self.latency - LeapLfsr.latency
        )
        words, state = [], mixer.state
        for index, bank in enumerate(self.source.banks):
            m.submodules[f"lfsr{index}"] = lfsr = LeapLfsr(bank)
            m.d.comb += [lfsr.step.eq(step), lfsr.load.eq(load), lfsr.state.eq(state)]
            words.append(lfsr.words)
            state = state[bank.degree * bank.bits :]
        m.d.comb += self.words.eq(Cat(words))
        return m
