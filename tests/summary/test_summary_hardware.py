"""The unit in whole cores. `verify` runs its bench on every core that the other tests build."""

import re
import shutil

import numpy as np
import pytest

from bayesrtl.golden import GoldenBackend, IntFormat, Mapping, Rule, Summary, WeightFormat
from bayesrtl.golden.network import MAX_SAMPLES
from bayesrtl.sim import RtlBackend, verify
from factories import project_for, random_model, sparse

WIDE = {"weights": [WeightFormat(14, 2)], "activations": [IntFormat(16, True)]}
TESTS = "core.summaries"


@pytest.mark.parametrize(
    ("sizes", "live", "options", "regression"),
    [
        ([2, 1], 1, {}, False),
        ([2, 7], 7, WIDE, False),  # whose passes can follow each other with no gap
        ([1, 260], 7, {}, False),  # whose sums no DSP holds
        ([2, 3], 2, WIDE, True),
    ],
)
def test_odd_formats_equal_golden(sizes, live, options, regression, as_regression, tmp_path):
    model = random_model(sizes, [Mapping(min(sizes[1], 7))], live=live, **options)
    project_for(as_regression(model) if regression else model, tmp_path, dsp_share=1)
    tests = TESTS + ".*=0$" * (sizes[1] > 100)
    found = verify(tmp_path, simulator="icarus", only=tests)
    assert found.outcomes and found.failures == []


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    model = random_model([4, 12], [Mapping(4, shared=True)], live=10)
    return project_for(model, tmp_path_factory.mktemp("summary"), dsp_share=1)


def edited(project, folder, old, new):
    path = shutil.copytree(project.folder, folder / "copy") / "rtl/bayesrtl_core.v"
    text, changed = re.subn(old, new, path.read_text())
    assert changed
    path.write_text(text)
    return path.parents[1]


@pytest.mark.parametrize(
    ("old", "new"),
    [(r"= lead >= ", "= lead > "), (r"= confidence < ", "= confidence <= ")],
)
def test_a_comparison_that_is_one_off_is_found(small, old, new, tmp_path):
    found = verify(edited(small, tmp_path, old, new), only=TESTS, fail_fast=True)
    assert "summary word" in found.failures[0]


def test_unconnected_ports_give_raw_samples(small, tmp_path):
    folder = edited(small, tmp_path, r"\.(summary|least|margin|threshold)\(\1\)", r".\1()")
    assert verify(folder, simulator="icarus", only="core.typical", inputs=2).failures == []


@pytest.mark.xdist_group("summary harness")
def test_long_runs_equal_golden_and_stopping_saves_cycles(small):
    backend, network = RtlBackend(small.folder), small.model.network
    x = sparse(np.random.default_rng(0), IntFormat(5), (300, 4))
    for rule, rows, samples in (
        (Rule(1, 12, 20_000), 300, 3),
        (Rule(2, 30, 20_000), 100, 40),
        (Rule(), 2, 300),
        (Rule(MAX_SAMPLES - 1, 4095), 1, MAX_SAMPLES),
    ):
        got = backend.run(x[:rows], rule, samples=samples, seed=3).outputs
        assert np.array_equal(got, network.summarize(x[:rows], rule, samples=samples, seed=3))

    x = x[:40]
    raw, fixed, early = (backend.run(x, k, samples=32).cycles for k in (None, Rule(), Rule(4, 2)))
    assert fixed < raw * 1.02 and early < fixed / 3

    assert backend.busy is None
    got, expected = (
        k.predict(x, summary=Summary(2)) for k in (backend, GoldenBackend(small.model))
    )
    assert got.cells() == expected.cells() and backend.busy is None
    backend.predict(x, samples=1)
    assert 0 < backend.busy[0] < 1
