import numpy as np
import pytest
from amaranth.sim import Simulator

from bayesrtl.golden import IntFormat, Keys, Lfsr, Mapping, NoiseSource, Probit, WeightFormat
from bayesrtl.rtl_gen import (
    ArrayShape,
    LeapLfsr,
    Mac,
    PeArray,
    ProbitTable,
    Sampler,
    UniformGenerator,
    block_verilog,
)
from bayesrtl.sim import verify_block


def array(weight_bits, x, terms, mapping, dsps):
    return PeArray(ArrayShape(Mac(IntFormat(weight_bits, True), x, terms), mapping, dsps))


BLOCKS = {
    "lfsr": lambda: LeapLfsr(Lfsr(127, 119, 5)),
    "probit": lambda: ProbitTable(Probit()),
    "sampler": lambda: Sampler(WeightFormat(), lanes=3),
    # MNIST's first layer: packed sums that wrap their low field, beside a lane in LUTs.
    "pe array": lambda: array(7, IntFormat(5), 785, Mapping(5), 2),
}
VARIANTS = {
    "one-lane lfsr": lambda: LeapLfsr(Lfsr(61, 1, 2)),
    "lfsr of 89": lambda: LeapLfsr(Lfsr(89, 70, 10)),
    "lfsr of 107": lambda: LeapLfsr(Lfsr(107, 98, 5)),
    "wide probit": lambda: ProbitTable(Probit(9, 11)),
    "narrow sampler": lambda: Sampler(WeightFormat(2, 1, mu_shift=0, probit=Probit(3, 4))),
    "wide sampler": lambda: Sampler(WeightFormat(9, 4, mu_shift=5, sigma_shift=2), lanes=2),
    "linear sampler": lambda: Sampler(WeightFormat(8, 6, "linear", 4), lanes=2),
    "one-bit linear sampler": lambda: Sampler(WeightFormat(4, 1, "linear", 0, 3)),
    "signed packed array": lambda: array(8, IntFormat(8, True), 300, Mapping(6, 2, 2), 5),
    "packed array at its limit": lambda: array(8, IntFormat(8), 300, Mapping(3), 2),
    "packed array that cannot wrap": lambda: array(4, IntFormat(1), 9, Mapping(36, 1, 2), 11),
    "array too wide to pack": lambda: array(15, IntFormat(12, True), 50, Mapping(4, 4, 4), 6),
}


def failures(outcomes):
    assert outcomes
    return [outcome.failure for outcome in outcomes if outcome.failure]


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
@pytest.mark.parametrize("name", BLOCKS)
def test_blocks_equal_golden(name, simulator):
    assert failures(verify_block(BLOCKS[name](), simulator=simulator)) == []


@pytest.mark.parametrize("name", VARIANTS)
def test_other_widths_equal_golden(name):
    assert failures(verify_block(VARIANTS[name]())) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("lfsr", " ^ ", " | ", "state 0, step"),
        ("probit", " >> ", " << ", "uniform word"),
        ("sampler", " ^ ", " | ", "lane"),
        ("pe array", "_wraps + ", "_wraps | ", "lane"),
    ],
)
def test_each_bench_can_fail(name, old, new, named):
    block = BLOCKS[name]()
    header, _, body = block_verilog(block, "block").partition("\nmodule ")
    assert old in body
    broken = f"{header}\nmodule {body.replace(old, new)}"
    found = failures(verify_block(block, verilog=broken))
    assert found and named in found[0] and "golden" in found[0]


def test_a_generator_runs_in_amaranths_own_simulator():
    source = NoiseSource(3)
    block, words = UniformGenerator(source), []

    async def bench(context):
        context.set(block.step, 1)
        for _ in range(40):
            if context.get(block.valid):
                words.append([context.get(word) for word in block.words])
            await context.tick()

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert len(words) > 10
    assert (
        words == source.run(source.states(Keys.grid(0, np.arange(1), 1), 0), len(words))[0].tolist()
    )
