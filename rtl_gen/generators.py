"""Noise and weight generators that seed themselves, for use outside a core."""

from amaranth import Cat, Module, ResetSignal, Signal
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat, NoiseSource, WeightFormat
from ..golden.mixer import SEED_BITS
from .base import Block, hold, register, vector
from .noise import Noise
from .sampler import Sampler, sampler_latency


class UniformGenerator(Block):
    """A fresh uniform word for every lane in every step, from leap-forward LFSRs.

    `seed` is read while `rst` is high. Any seed is good, and near seeds give unrelated words.
    `ready` rises once it has been mixed into the LFSRs, and stays high. From then on, each cycle
    with `step` gives `words`, lane 0 lowest, with `valid` high `latency` cycles later.
    """

    latency = Noise.latency

    def __init__(self, source: NoiseSource) -> None:
        self.source = source
        super().__init__(
            {
                "seed": In(SEED_BITS),
                "ready": Out(1),
                "step": In(1),
                "valid": Out(1),
                "words": Out(vector(IntFormat(source.bits), source.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.noise = noise = Noise(self.source, layer=0)
        started, step = Signal(), self.step & self.ready
        m.d.sync += started.eq(started | step)
        m.d.comb += [
            noise.key.payload.seed.eq(hold(m, ResetSignal(), self.seed, SEED_BITS, "held_seed")),
            noise.key.valid.eq(~started),
            noise.step.eq(step),
            noise.restart.eq(~started),
            self.ready.eq(noise.seeded | started),
            self.valid.eq(register(m, step, "stepped", cycles=self.latency, reset=True)),
            self.words.eq(noise.words),
        ]
        return m


class WeightGenerator(Block):
    """A fresh draw of mu + sigma * eps for every lane in every step, with no DSP.

    `seed` is read while `rst` is high, and `ready` rises once it has been mixed in. From then
    on, each cycle with `step` begins a draw. Its `mu` and `sigma` are read four cycles later,
    which leaves time to fetch them from a block RAM. `weights` follows, with `valid` high,
    `latency` cycles after `step`. Lane 0 is lowest in each vector. A weight is the integer
    `(mu << mu_shift) + noise`, and the noise has the standard deviation `sigma_levels[sigma]`.
    """

    fetch_latency = UniformGenerator.latency

    def __init__(self, fmt: WeightFormat, *, lanes: int = 1) -> None:
        self.fmt, self.source = fmt, NoiseSource(lanes, fmt.probit.in_bits)
        self.latency = self.fetch_latency + sampler_latency(fmt)
        super().__init__(
            {
                "seed": In(SEED_BITS),
                "ready": Out(1),
                "step": In(1),
                "mu": In(vector(fmt.mu, lanes)),
                "sigma": In(vector(fmt.sigma, lanes)),
                "valid": Out(1),
                "weights": Out(vector(fmt.sampled, lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.uniform = uniform = UniformGenerator(self.source)
        m.submodules.sampler = sampler = Sampler(self.fmt, lanes=self.source.lanes)
        m.d.comb += [
            uniform.seed.eq(self.seed),
            uniform.step.eq(self.step),
            self.ready.eq(uniform.ready),
            sampler.uniform.eq(uniform.words),
            sampler.stored.eq(Cat(map(Cat, self.mu, self.sigma))),
            self.valid.eq(register(m, uniform.valid, "drawn", cycles=sampler.latency, reset=True)),
            self.weights.eq(sampler.weights),
        ]
        return m
