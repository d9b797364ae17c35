from dataclasses import replace
from itertools import combinations
from math import isqrt

import numpy as np
import pytest
from scipy import stats

from bayesrtl.golden import (
    InputError,
    IntFormat,
    Keys,
    LayerSpec,
    Mapping,
    Probit,
    WeightFormat,
    check_noise,
    fine_probit,
    load_model,
    save_model,
)
from bayesrtl.golden.moments import MomentFormat, root
from factories import LOGITS, draw, random_layer, random_model, sparse

FORMATS = [WeightFormat(), WeightFormat(6, 3, sigma_shift=2), WeightFormat(8, 5, "linear", 3, 1)]


def test_the_fine_probit_is_gaussian_into_its_tails():
    eps = fine_probit.draws() / (1 << fine_probit.FRACTION_BITS)
    assert (eps.mean(), eps.var()) == (0, pytest.approx(1, abs=1e-4))
    assert abs(stats.kurtosis(eps)) < 0.02 and eps.max() > 4.3
    for reach in (1, 2, 3, 3.5):
        assert np.mean(abs(eps) > reach) == pytest.approx(2 * stats.norm.sf(reach), rel=0.1)


def _rank(rows):
    """Over GF(2), of integers as rows of bits."""
    basis = []
    for row in rows:
        for known in basis:
            row = min(row, row ^ known)
        basis += [row] * (row > 0)
    return len(basis)


@pytest.mark.parametrize("lanes", [1, 4, 16])
def test_any_three_draws_are_independent(lanes):
    """Each bit of a word is linear in the state, so full rank is independence."""
    noise = fine_probit.FineNoise(lanes)
    (bank,) = noise.source.banks
    # Word 0 always loads as ones, so each other word's effect is a difference.
    runs = bank.run(np.eye(bank.degree, dtype=np.uint8), 32 // lanes + 1) & 1
    effects = np.packbits(runs[1:] ^ runs[0], axis=0)

    def draws(places):
        return [
            [int.from_bytes(effects[:, step, place].tobytes()) for place in places(lane)]
            for step in range(effects.shape[1])
            for lane in range(lanes)
        ]

    def independent(some):
        return all(_rank(a + b + c) == 12 for a, b, c in combinations(some[:32], 3))

    assert independent(draws(noise.places))
    if lanes > 1:
        assert not independent(draws(lambda lane: range(4 * lane, 4 * lane + 4)))


def test_the_root_is_the_nearest_quarter():
    squares = np.arange(1, 1 << 26, 99_991) ** 2
    variance = np.concatenate([np.arange(300), squares - 1, squares, [(1 << 52) - 1]])
    assert root(variance).tolist() == [(isqrt(64 * v) + 1) // 2 for v in variance.tolist()]


@pytest.mark.parametrize("weight", FORMATS, ids=lambda weight: weight.coding)
def test_shared_sums_have_the_moments_of_sampled_weights(weight):
    rng, passes = np.random.default_rng(0), 40_000
    spec = LayerSpec(30, 7, IntFormat(5, True), weight, LOGITS)
    layer, x = random_layer(rng, spec, Mapping(7)), sparse(rng, spec.x, (1, 30))
    keys, of = Keys.grid(1, np.arange(passes // 10), 10), np.zeros(passes, int)
    each = layer.sums(x, keys, 0, of)
    shared = replace(layer, mapping=Mapping(3, 2, 4, shared=True)).sums(x, keys, 0, of)
    assert np.abs(shared.mean(0) - each.mean(0)).max() < 0.025 * each.std(0).min()
    assert shared.var(0) == pytest.approx(each.var(0), rel=0.03)
    assert np.abs(np.corrcoef(shared.T) - np.eye(7)).max() < 0.02


@pytest.mark.parametrize("weight", FORMATS, ids=lambda weight: weight.coding)
@pytest.mark.parametrize("inputs", [1, 2, 700])
def test_no_draw_overflows_its_formats(weight, inputs):
    spec = LayerSpec(inputs, 1, IntFormat(6, True), weight, LOGITS)
    moments, x = MomentFormat(spec), np.full((1, inputs), spec.x.min)
    most = np.full((inputs, 1), weight.sigma.max)
    std = moments.std_of(x, most, most[0], -spec.x.min)
    moments.std.check("std", std)
    noise = moments.noise(std, fine_probit.draws().argmax())
    moments.sum.check("sum", np.array([spec.sum.max + noise, spec.sum.min - noise]))


def test_a_result_depends_on_no_other_row_and_is_saved_whole(tmp_path):
    weights = [WeightFormat.deterministic(6), WeightFormat(), WeightFormat()]
    mappings = [Mapping(2), Mapping(3, 1, 2, shared=True), Mapping(3)]
    model = random_model([9, 8, 5, 3], mappings, weights=weights)
    save_model(model, tmp_path)
    x = draw(np.random.default_rng(0), IntFormat(5), (6, 9))
    whole = model.network.run(x, samples=5, seed=3)
    alone = load_model(tmp_path).network.run(x[4:], samples=4, seed=3, first=4)
    assert np.array_equal(alone, whole[4:, :4]) and whole.std(axis=1).all()


def test_what_cannot_be_shared_is_refused():
    with pytest.raises(InputError, match="only the first Bayesian layer"):
        random_model([4, 3, 2], [Mapping(1), Mapping(1, shared=True)])
    with pytest.raises(InputError, match="variance of 52 bits, and these formats need 65"):
        shared = [Mapping(1, shared=True)]
        random_model([4, 2], shared, weights=[WeightFormat(4, 4)], activations=[IntFormat(16)])
    with pytest.raises(InputError, match="at least one layer must be Bayesian"):
        random_model([4, 2], weights=[WeightFormat.deterministic(4)])


def test_a_probit_that_misses_its_variance_is_not_equivalent():
    def equivalent(probit):
        weight = WeightFormat(probit=probit)
        return MomentFormat(LayerSpec(4, 2, IntFormat(4), weight, LOGITS)).equivalent

    assert equivalent(Probit()) and not equivalent(Probit(2, 6))


def test_fine_draws_and_several_mixers_pass_the_battery():
    weights = [WeightFormat.deterministic(4), WeightFormat(), WeightFormat()]
    mappings = [Mapping(2), Mapping(2, drain=4, shared=True), Mapping(40, mixers=3)]
    network = random_model([3, 4, 8, 40], mappings, weights=weights).network
    none, *noisy = check_noise(network, sums=40_000)
    assert none == [] and all(len(findings) > 90 for findings in noisy)
    assert [k.name for findings in noisy for k in findings if not k.passed] == []


@pytest.mark.parametrize(
    ("inputs", "bits", "equivalent"), [(3, 1, False), (71, 1, False), (72, 1, True), (1, 3, True)]
)
def test_a_few_narrow_inputs_are_not_shared_by_default(inputs, bits, equivalent):
    # A variance of 2 has the root 1.5, which is 12% too much variance.
    spec = LayerSpec(inputs, 2, IntFormat(bits), WeightFormat(), IntFormat(8))
    assert MomentFormat(spec).equivalent == equivalent
