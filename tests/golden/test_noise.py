import numpy as np
import pytest

from bayesrtl.golden import Keys, Lfsr, NoiseSource
from bayesrtl.golden.lfsr import MAX_LANES, POLYNOMIALS
from bayesrtl.golden.mixer import mix


@pytest.mark.parametrize("degree", POLYNOMIALS)
def test_leaping_equals_shifting_one_word_at_a_time(degree):
    lfsr = Lfsr(degree, lanes=degree - 9, bits=5)
    state = np.random.default_rng(degree).integers(0, 32, degree)
    words = [31, *state[1:]]
    while len(words) < degree + 49 * lfsr.lanes:
        words.append(np.bitwise_xor.reduce([words[tap - degree] for tap in lfsr.taps]))
    assert lfsr.run(state[None], 50).ravel().tolist() == words[degree - lfsr.lanes :]


def test_an_all_zero_state_does_not_lock_any_bit():
    words = Lfsr(61, 50, 5).run(np.zeros((1, 61), int), 2000)[0, -500:]
    for bit in range(5):
        assert 0.3 < np.mean(words >> bit & 1) < 0.7


def test_banks_serve_every_number_of_lanes_with_fresh_bits():
    for lanes in [*range(1, 400), MAX_LANES]:
        banks = NoiseSource(lanes).banks
        assert sum(bank.lanes for bank in banks) == lanes
        assert all(0 < bank.lanes <= bank.degree - bank.taps[-1] for bank in banks)


@pytest.mark.parametrize("part", ["seed", "number", "sample"])
def test_one_changed_bit_of_a_small_key_flips_every_first_bit_half_the_time(part):
    count = 4096
    fields = dict(
        zip(("seed", "number", "sample"), np.indices((16, 16, 16)).reshape(3, -1), strict=True)
    )
    base = mix(Keys(**fields), 0, 2)
    for bit in range(16 if part == "sample" else 32):
        other = mix(Keys(**fields | {part: fields[part] ^ 1 << bit}), 0, 2)
        flips = np.unpackbits((base ^ other).view(np.uint8), axis=1).mean(axis=0)
        assert np.abs(flips - 0.5).max() < 5 * 0.5 / np.sqrt(count / 2)


def test_near_seeds_and_layers_give_uncorrelated_streams():
    source = NoiseSource(50)

    def stream(seed, layer):
        return source.run(source.states(Keys.grid(seed, np.arange(20), 2), layer), 100).ravel()

    streams = [stream(0, 0), stream(1, 0), stream(2, 0), stream(0, 1), stream(1, 1)]
    assert np.abs(np.corrcoef(streams) - np.eye(5)).max() < 4 / np.sqrt(len(streams[0]))
