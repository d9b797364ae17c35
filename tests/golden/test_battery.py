import numpy as np
import pytest
from sympy import isprime

from bayesrtl.golden import Mapping, Probit, WeightFormat, central_limit, check_noise
from bayesrtl.golden.battery import Stream, run_battery
from bayesrtl.golden.lfsr import POLYNOMIALS
from factories import random_model
from naive_noise import NAIVE, SOUND, lfsr_stream

FACTORS_OF_2_255_LESS_1 = [
    7, 31, 103, 151, 2143, 11119, 106591, 131071, 949111,
    9520972806333758431, 5702451577639775545838643151,
]  # fmt: skip


def failed(findings):
    return {finding.name: finding.value for finding in findings if not finding.passed}


def power_of_x(exponent, degree, taps):
    modulus, result = sum(1 << tap for tap in (degree, *taps)), 1
    for digit in f"{exponent:b}":
        result = int("0".join(f"{result:b}"), 2) << int(digit)
        while result >> degree:
            result ^= modulus << result.bit_length() - 1 - degree
    return result


def has_full_period(degree, taps, factors):
    period = 2**degree - 1
    assert np.prod(factors, dtype=object) == period and all(map(isprime, factors))
    shorter = (power_of_x(period // factor, degree, taps) for factor in factors)
    return power_of_x(period, degree, taps) == 1 and 1 not in shorter


def test_every_polynomial_has_the_full_period():
    assert all(
        has_full_period(degree, taps, [2**degree - 1]) for degree, taps in POLYNOMIALS.items()
    )
    assert has_full_period(central_limit.DEGREE, central_limit.TAPS, FACTORS_OF_2_255_LESS_1)
    assert not has_full_period(61, (0, 2, 7, 9), [2**61 - 1])
    assert not has_full_period(4, (0, 1, 2, 3), [3, 5])  # irreducible, with period 5


def has_relation_of_four(degree, taps, reach=1200):
    """Whether four or fewer words within `reach` of each other always XOR to zero."""
    modulus, powers = sum(1 << tap for tap in (degree, *taps)), [1]
    while len(powers) < reach:
        doubled = powers[-1] << 1
        powers.append(doubled ^ modulus if doubled >> degree else doubled)
    pairs = {1 ^ power for power in powers[1:]}
    others = [0, *powers[1:]]
    return any(a ^ b in pairs for i, a in enumerate(others) for b in others[:i])


def test_any_four_near_words_are_independent():
    assert not any(has_relation_of_four(*polynomial) for polynomial in POLYNOMIALS.items())
    assert has_relation_of_four(127, (0, 1))
    assert has_relation_of_four(127, (0, 1, 3, 7))


def test_the_streams_of_a_plan_pass():
    weights = [WeightFormat(), WeightFormat(6, 4, "linear", probit=Probit(7, 8))]
    network = random_model([8, 65, 3], [Mapping(65, 2), Mapping(3)], weights=weights).network
    for findings in check_noise(network, sums=40_000):
        assert len(findings) > 90
        assert failed(findings) == {}


@pytest.mark.parametrize(
    ("name", "symptom", "value"),
    [
        ("32-bit LFSR, 1 bit a draw", "variance - 1", 2.2),
        ("16-bit LFSR, 5 fresh bits", "kurtosis - the table's", None),
        ("31-bit trinomial, 5 fresh bits", "skew", None),
        ("127-bit trinomial, 5 fresh bits", "skew", None),
    ],
)
def test_naive_generators_are_rejected(name, symptom, value):
    found = failed(run_battery(lfsr_stream(*NAIVE[name]), sums=40_000))
    assert any(key.startswith("sums of") and key.endswith(symptom) for key in found), found
    if value:
        assert found[f"sums of 200 along a lane: {symptom}"] == pytest.approx(value, abs=0.2)


def test_a_sound_generator_is_accepted():
    assert failed(run_battery(lfsr_stream(*SOUND), sums=40_000)) == {}


@pytest.mark.parametrize("fault", ["lanes", "seeds", "successive passes"])
def test_one_lane_that_repeats_another_is_found(fault):
    table = Probit().table / 8

    def stream(seed):
        def draw(first, passes, steps):
            words = np.random.default_rng([seed, first]).integers(0, 32, (passes, steps, 8))
            if fault == "lanes":
                words[:, 2:, 5] = words[:, :-2, 1]
            elif fault == "seeds":
                words[..., 5] = np.random.default_rng([9, first]).integers(0, 32, (passes, steps))
            else:
                words[1:, :, 5] = words[:-1, :, 1]
            return words

        return Stream(draw, table, 8)

    found = failed(run_battery(stream(0), sums=16_000, others={"seeds": stream(1)}))
    assert found[f"correlation between {fault}"] > 0.9


def test_the_central_limit_generator_counts_ones_and_barely_moves():
    generator = central_limit.CentralLimit(lanes=2000, seed=3)
    counts, bits = generator.run(600), generator.state[0].tolist()
    while len(bits) < 255 + 599:
        bits.append(bits[-255] ^ bits[-253] ^ bits[-252] ^ bits[-250])
    assert counts[:, 0].tolist() == [sum(bits[i : i + 255]) for i in range(600)]
    assert counts[-1].std() == pytest.approx(central_limit.STD, rel=0.05)
    assert np.corrcoef(counts[-1], counts[-2])[0, 1] > 0.99
