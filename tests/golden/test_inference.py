from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesrtl.golden import (
    FloatBackend,
    GoldenBackend,
    InputError,
    IntFormat,
    Keys,
    LayerSpec,
    Mapping,
    Probit,
    WeightFormat,
)
from factories import LOGITS, random_layer, random_model, sparse

WEIGHTS = [
    WeightFormat(),
    WeightFormat(8, 8, "linear", 7),
    WeightFormat(14, 4, probit=Probit(9, 8)),
]
ACTIVATIONS = [IntFormat(1), IntFormat(5), IntFormat(7, True), IntFormat(16)]


def one_weight_at_a_time(layer, x, key, index):
    """The `Mapping` docstring, followed to the letter in Python integers."""
    spec, mapping, weight = layer.spec, layer.mapping, layer.spec.weight
    live = [
        [i for i in range(row, spec.inputs, mapping.rows) if x[i]] for row in range(mapping.rows)
    ]
    steps, bias_row = max(map(len, live)) + 1, 0
    if mapping.dealt:
        order = np.flatnonzero(x)
        live = [order[row :: mapping.rows] for row in range(mapping.rows)]
        steps, bias_row = divmod(len(order) + mapping.rows, mapping.rows)
    source = mapping.noise(spec)
    words = source.run(source.states(key, index), steps * mapping.folds(spec))[0]
    sums = []
    for neuron in range(spec.outputs):
        fold, lane = divmod(neuron, mapping.lanes)
        bias_noise = weight.noise_table[
            layer.bias_sigma[neuron], words[(fold + 1) * steps - 1, bias_row * mapping.lanes + lane]
        ]
        total = int(layer.bias_mu[neuron]) + layer.bias_gain * int(bias_noise)
        for row, inputs in enumerate(live):
            for step, i in enumerate(inputs):
                uniform = words[fold * steps + step, row * mapping.lanes + lane]
                total += int(x[i]) * int(
                    weight.sample(layer.mu[i, neuron], layer.sigma[i, neuron], uniform)
                )
        sums.append(total)
    return sums


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.integers(1, 30),
    st.integers(1, 13),
    st.builds(Mapping, st.integers(1, 40), st.sampled_from([1, 2, 4, 16]))
    | st.builds(Mapping, st.integers(1, 40), st.integers(2, 16), dealt=st.just(True)),
    st.sampled_from(WEIGHTS),
    st.sampled_from(ACTIVATIONS),
    st.sampled_from([0, 0.3, 1]),
)
def test_vectorised_sums_equal_the_definition(inputs, outputs, mapping, weight, fmt, density):
    rng = np.random.default_rng(inputs)
    layer = random_layer(rng, LayerSpec(inputs, outputs, fmt, weight, LOGITS), mapping)
    x, keys = sparse(rng, fmt, (4, inputs), density), Keys.grid(9, np.arange(2), 2)
    expected = [one_weight_at_a_time(layer, x[p], keys.take(slice(p, p + 1)), 3) for p in range(4)]
    assert layer.sums(x, keys, 3).tolist() == expected


@pytest.mark.parametrize("weight", WEIGHTS)
@pytest.mark.parametrize("fmt", ACTIVATIONS)
def test_no_extreme_overflows_and_outputs_saturate(weight, fmt):
    spec = LayerSpec(784, 2, fmt, weight, IntFormat(3))
    reach = int(weight.noise_table.max())
    for x in (fmt.min, fmt.max):
        for w in (
            (weight.mu.min << weight.mu_shift) - reach,
            (weight.mu.max << weight.mu_shift) + reach,
        ):
            for bias in (spec.bias.min, spec.bias.max):
                for noise in (-reach, reach):
                    assert spec.sum.min <= 784 * x * w + bias + fmt.max * noise <= spec.sum.max
    layer = replace(
        random_layer(np.random.default_rng(0), spec, Mapping(2)),
        mu=np.tile([weight.mu.min, weight.mu.max], (784, 1)),
        sigma=np.full((784, 2), weight.sigma.max),
        bias_mu=np.array([spec.bias.min, spec.bias.max]),
    )
    x, keys = np.full((1, 784), fmt.max), Keys.grid(0, np.arange(1), 1)
    sums = layer.sums(x, keys, 0)
    assert sums[0].tolist() == one_weight_at_a_time(layer, x[0], keys, 0)
    assert layer.activate(sums).tolist() == [[0, 7]]


@pytest.mark.parametrize("weight", WEIGHTS[:2])
@pytest.mark.parametrize("mapping", [Mapping(12), Mapping(5, 4)])
def test_sums_have_the_mean_and_variance_of_the_decoded_gaussians(weight, mapping):
    rng, draws = np.random.default_rng(1), 40_000
    layer = random_layer(rng, LayerSpec(40, 12, IntFormat(5), weight, LOGITS), mapping)
    x = sparse(rng, layer.spec.x, 40)
    sums = layer.sums(np.tile(x, (draws, 1)), Keys.grid(0, np.arange(draws // 10), 10), 0)
    levels = weight.sigma_levels.astype(float)
    variance = x**2 @ levels[layer.sigma] ** 2 + (layer.bias_gain * levels[layer.bias_sigma]) ** 2
    assert sums.var(axis=0) == pytest.approx(variance, rel=0.03)
    error = sums.mean(axis=0) - x @ (layer.mu << weight.mu_shift)
    assert (np.abs(error) < 4 * np.sqrt(variance / draws)).all()
    assert np.abs(np.corrcoef(sums.T) - np.eye(12)).max() < 4.5 / np.sqrt(draws)


@pytest.mark.parametrize("backend", [GoldenBackend, FloatBackend])
def test_a_row_depends_on_its_number_and_seed_and_on_no_other_row(backend):
    model = random_model([20, 9, 4])
    x, run = sparse(np.random.default_rng(0), IntFormat(5), (30, 20)), backend(model).outputs
    whole = run(x, samples=3, seed=5)
    np.testing.assert_allclose(
        run(x[17:], samples=3, seed=5, first=17), whole[17:], rtol=1e-4, atol=1e-3
    )
    assert not np.allclose(run(x[17:], samples=3, seed=5), whole[17:])
    assert not np.allclose(run(x, samples=3, seed=6), whole)
    assert not np.allclose(whole[:, 0], whole[:, 1])


def test_chunks_do_not_change_predictions(monkeypatch):
    backend = GoldenBackend(random_model([20, 9, 4]))
    x = sparse(np.random.default_rng(0), IntFormat(5), (30, 20))
    whole = backend.predict(x)
    monkeypatch.setattr(backend, "rows_at_once", lambda samples: 7)
    assert np.array_equal(backend.predict(x).probabilities, whole.probabilities)


@pytest.mark.parametrize(
    ("x", "options", "named"),
    [
        (np.zeros((2, 19)), {}, r"shape \(20,\)"),
        (np.zeros((0, 20)), {}, "no inputs"),
        (np.full((2, 20), np.nan), {}, "input 0, value 0 is nan"),
        (np.full((2, 20), "a"), {}, "must be numbers"),
        (np.zeros((2, 20)), {"samples": 0}, "samples"),
        (np.zeros((2, 20)), {"seed": -1}, "seed"),
        (np.zeros((2, 20)), {"first": 2**32 - 1}, "number"),
    ],
)
def test_bad_inputs_are_named(x, options, named):
    with pytest.raises(InputError, match=named):
        GoldenBackend(random_model([20, 4])).predict(x, **options)


def test_an_input_that_overflows_the_float_network_is_named():
    with pytest.raises(InputError, match="input 1 is so large"):
        FloatBackend(random_model([2, 4])).predict(np.array([[0, 0], [1e39, 0]]))
