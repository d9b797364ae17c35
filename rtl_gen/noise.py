"""A layer's uniform words: LFSR banks that restart from the mixer in every pass."""

from amaranth import Cat, Module
from amaranth.lib import stream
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
    A restart with `keep` leaves `seeded` high, so that the next restart repeats these words.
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
                "keep": In(1),
                "words": Out(vector(IntFormat(source.bits), source.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        source = self.source
        mixers: list[Mixer] = []
        for tag in source.tags(self.layer):
            mixer = Mixer(layer=tag, words=source.seed_words, eager=self.eager)
            m.submodules[f"mixer{len(mixers) or ''}"] = mixer
            mixers.append(mixer)
            m.d.comb += [
                mixer.key.payload.eq(self.key.payload),
                mixer.key.valid.eq(self.key.valid),
                mixer.take.eq(self.step & self.restart & ~self.keep),
            ]
        # They all run in step.
        m.d.comb += [self.key.ready.eq(mixers[0].key.ready), self.seeded.eq(mixers[0].full)]
        step, load = register(
            m, Cat(self.step, self.restart), "control", cycles=self.latency - LeapLfsr.latency
        )
        words, state = [], Cat(mixer.state for mixer in mixers)
        for index, bank in enumerate(source.banks):
            m.submodules[f"lfsr{index}"] = lfsr = LeapLfsr(bank)
            m.d.comb += [lfsr.step.eq(step), lfsr.load.eq(load), lfsr.state.eq(state)]
            words.append(lfsr.words)
            state = state[bank.degree * bank.bits :]
        m.d.comb += self.words.eq(Cat(words))
        return m
