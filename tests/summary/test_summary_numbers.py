"""The integer summary against float, and the rule for stopping."""

import hashlib
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from bayesrtl.golden import IntFormat, Mapping, Prediction, Rule
from bayesrtl.golden import network as networks
from bayesrtl.golden.logarithms import LOGARITHM, POWER, SURPRISE
from bayesrtl.golden.network import MAX_SAMPLES
from bayesrtl.golden.summary import NATS
from bayesrtl.golden.summary_formats import (
    ClassFormat,
    ClassWords,
    SpreadFormat,
    variance_limit,
    variance_threshold,
)
from factories import random_model, sparse


def frames(fmt, outputs, scale=1.0, threshold=0):
    counts = np.full(len(outputs), outputs.shape[1])
    return fmt.words(fmt.terms(outputs, scale).sum(axis=1), counts, threshold)


def test_the_tables_are_the_same_on_every_machine():
    tables = np.stack([curve.table for curve in (POWER, LOGARITHM, SURPRISE)]).astype("<i8")
    assert hashlib.sha256(tables.tobytes()).hexdigest()[:16] == "ea261dc6d98aa183"


@pytest.mark.parametrize(
    ("classes", "bits", "scale"),
    [
        *((2, 12, 0.5), (10, 23, 2.7e-3), (64, 24, 7.5e-4), (64, 18, 2e-5)),
        *((300, 32, 3e-8), (65_535, 20, 1e-3), (5, 20, 1e3), (5, 20, 1e-30)),
    ],
)
def test_entropy_and_information_are_those_of_floats(classes, bits, scale):
    fmt, rng = ClassFormat(classes, IntFormat(bits, True)), np.random.default_rng(0)
    rows = max(20_000 // classes, 4)
    logits = rng.normal(size=(rows, 1, classes)) * rng.exponential(2, (rows, 1, 1))
    logits = logits + rng.normal(size=(rows, 3, classes)) * rng.exponential(0.5, (rows, 1, 1))
    logits[::2] = 0  # one class over a flat tail, where small probabilities count most
    logits[::2, :, 0] = rng.uniform(0, 20, (len(logits[::2]), 1))
    logits = (logits / scale).clip(fmt.value.min, fmt.value.max).astype(np.int64)
    words, exact = frames(fmt, logits, scale), Prediction.from_logits((), logits * scale)
    got = ClassWords(*words[:, classes:].T)
    assert abs(got.entropy * NATS - exact.entropy).max() < 0.012
    assert abs(got.mutual_information * NATS - exact.mutual_information).max() < 0.012
    assert abs(words[:, :classes] / 65536 - exact.probabilities).max() < 0.003
    assert np.array_equal(got.confidence, words[np.arange(rows), got.decision])
    assert words.max() < 1 << fmt.word_bits - 1


@pytest.mark.parametrize("count", [1, 15, 16, 255, 256, 4095, 4096, MAX_SAMPLES])
def test_every_count_gives_the_mean(count):
    fmt = ClassFormat(3, IntFormat(20, True))
    terms = fmt.terms(np.array([[fmt.value.max, fmt.value.min, 0], [7, 7, 7]]), 1.0)
    words = fmt.words(terms * count, np.full(2, count), 0)
    assert np.allclose(words[:, :3] / 65536, [[1, 0, 0], [1 / 3] * 3], atol=5e-4)
    assert np.allclose(words[:, 3] * NATS, [0, np.log(3)], atol=2e-3)
    assert words[:, -2].tolist() == [count] * 2


@pytest.mark.parametrize("bits", [12, 24, 32])
@pytest.mark.parametrize("count", [2, 7, MAX_SAMPLES])
def test_mean_and_variance_are_exact_at_the_extremes(bits, count):
    fmt = SpreadFormat(2, IntFormat(bits, True))
    rng, unit = np.random.default_rng(0), 1 << fmt.fraction_bits
    ends = np.resize([fmt.value.min, fmt.value.max], count)
    outputs = np.column_stack([ends, fmt.value.min + rng.integers(5, size=count)])
    means, variances = fmt.moments(frames(fmt, outputs[None]))
    for column, mean, variance in zip(outputs.T.tolist(), means[0], variances[0], strict=True):
        centre = Fraction(sum(column), count)
        assert mean == centre * unit // 1
        squares = sum(value**2 for value in column) - count * centre**2
        assert variance == squares * unit**2 // (count - 1)


def test_a_regression_abstains_from_its_limit_on_and_with_one_sample():
    fmt = SpreadFormat(1, IntFormat(24, True))
    outputs = np.array([[[0], [2]]])  # a variance of 2
    edge = variance_threshold(2 << 16)
    assert variance_limit(edge) == 2 << 16
    assert [frames(fmt, outputs, 1, k)[0, -1] >> 16 for k in (0, edge, edge + 1)] == [0, 1, 0]
    assert [frames(fmt, outputs[:, :1], 1, k)[0, -1] >> 16 for k in (0, 0xFFFF)] == [0, 1]


@pytest.mark.parametrize("values_at_once", [1 << 23, 400])
@pytest.mark.parametrize("shared", [False, True])
def test_it_stops_at_the_first_sample_that_meets_the_rule(shared, values_at_once, monkeypatch):
    model = random_model([6, 5, 6], [Mapping(5, shared=shared), Mapping(2)], live=4)
    network, rule = model.network, Rule(least=3, margin=16, threshold=30_000)
    x = sparse(np.random.default_rng(0), IntFormat(5), (24, 6))
    logits = network.run(x, samples=20, seed=5, first=9)
    monkeypatch.setattr(networks, "_VALUES_AT_ONCE", values_at_once)
    words, counts = network.summarize(x, rule, samples=20, seed=5, first=9), set()
    fmt, scale = network.summary, network.layers[-1].output_scale
    for row, samples in zip(words, logits, strict=True):
        for count in range(3, 21):
            *_, second, top = sorted(fmt.terms(samples[:count], scale).sum(axis=0)[:-1] >> 12)
            if top - second >= 16:
                break
        assert np.array_equal(row, frames(fmt, samples[None, :count], scale, 30_000)[0])
        counts.add(count)
    assert {3, 20} < counts
    fixed = network.summarize(x, replace(rule, least=0), samples=20, seed=5, first=9)
    assert np.array_equal(fixed, frames(fmt, logits, scale, 30_000))
