"""The weight generator: mu + sigma * eps."""

from amaranth import Cat, Module, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..golden import IntFormat, WeightFormat
from .base import Block, datapath, register, shape, vector
from .multiply import chain_add, lut_latency, lut_multiply
from .probit import look_up


def sampler_latency(fmt: WeightFormat) -> int:
    """0 for deterministic weights, which need no sampler."""
    return {"pow2": 2, "linear": 2 + lut_latency(fmt.sigma_bits), "none": 0}[fmt.coding]


class Sampler(Block):
    """`WeightFormat.sample` on `lanes` lanes, every cycle, `latency` cycles later.

    A power-of-two sigma and the uniform word's magnitude address one table, and its sign bit
    makes the adder subtract. A linear sigma multiplies the probit's draw in LUTs.
    """

    def __init__(self, fmt: WeightFormat, *, lanes: int = 1) -> None:
        self.fmt, self.lanes, self.latency = fmt, lanes, sampler_latency(fmt)
        stored = data.StructLayout({"mu": shape(fmt.mu), "sigma": shape(fmt.sigma)})
        super().__init__(
            {
                "stored": In(data.ArrayLayout(stored, lanes)),
                "uniform": In(vector(IntFormat(fmt.probit.in_bits), lanes)),
                "weights": Out(vector(fmt.sampled, lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        draw = self._pow2 if self.fmt.coding == "pow2" else self._linear
        weights = []
        for lane in range(self.lanes):
            stored = self.stored[lane]
            mu = register(m, stored.mu, f"mu{lane}", cycles=self.latency - 1)
            value = draw(
                m, mu.shift_left(self.fmt.mu_shift), stored.sigma, self.uniform[lane], lane
            )
            weights.append(datapath(shape(self.fmt.sampled), f"weight{lane}"))
            m.d.sync += weights[-1].eq(value)
        m.d.comb += self.weights.eq(Cat(weights))
        return m

    def _pow2(self, m: Module, mean: Value, sigma: Value, uniform: Value, lane: int) -> Value:
        table = self.fmt.noise_table[:, : 1 << len(uniform) - 1]
        entry = look_up(table, Cat(uniform[:-1], sigma), int(table.max()).bit_length())
        magnitude = register(m, entry, f"magnitude{lane}")
        minus = register(m, uniform[-1], f"minus{lane}")
        # Inverting and carrying in negates, inside the one adder.
        noise = (magnitude ^ minus.replicate(self.fmt.sampled.bits)).as_signed()
        return chain_add(mean, noise, minus)

    def _linear(self, m: Module, mean: Value, sigma: Value, uniform: Value, lane: int) -> Value:
        probit = self.fmt.probit
        eps = register(m, look_up(probit.table, uniform, probit.out_bits).as_signed(), f"eps{lane}")
        noise = lut_multiply(m, eps, register(m, sigma, f"sigma{lane}"), f"noise{lane}")
        return mean + noise.shift_left(self.fmt.sigma_shift)
