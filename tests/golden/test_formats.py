import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesrtl.golden import InputError, IntFormat, LayerSpec, Mapping, Probit, WeightFormat


def test_the_default_probit_has_mean_zero_and_variance_one():
    probit = Probit()
    assert (probit.in_bits, probit.out_bits, probit.fraction_bits) == (5, 6, 3)
    assert probit.table[:16].tolist() == [0, 1, 1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17]
    assert probit.table.sum() == 0
    assert probit.table.var() == 64


@pytest.mark.parametrize("in_bits", range(3, 11))
@pytest.mark.parametrize("out_bits", range(4, 13))
def test_every_probit_fits_its_width_and_keeps_its_variance(in_bits, out_bits):
    probit = Probit(in_bits, out_bits)
    IntFormat(out_bits, signed=True).check("table", probit.table)
    assert probit.table.sum() == 0
    assert probit.table.var() / 4**probit.fraction_bits == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "fmt",
    [
        WeightFormat(),
        WeightFormat(6, 3, sigma_shift=1),
        WeightFormat(12, 4, mu_shift=3),
        WeightFormat(8, 8, "linear", mu_shift=6),
        WeightFormat(5, 3, "linear", sigma_shift=2, probit=Probit(7, 8)),
    ],
)
def test_each_sigma_code_gives_the_variance_that_it_stands_for(fmt):
    assert not fmt.noise_table.sum(axis=1).any()
    assert fmt.noise_table.var(axis=1) == pytest.approx(fmt.sigma_levels**2.0, rel=0.002)
    extremes = [
        fmt.sample(np.array(mu), *np.indices(fmt.noise_table.shape))
        for mu in (fmt.mu.min, fmt.mu.max)
    ]
    fmt.sampled.check("draws", np.array(extremes))
    with pytest.raises(InputError):
        IntFormat(fmt.sampled.bits - 1, signed=True).check("draws", np.array(extremes))


@settings(derandomize=True, database=None)
@given(st.integers(-(2**40), 0), st.integers(0, 2**40))
def test_holding_is_the_narrowest_format(low, high):
    fmt = IntFormat.holding(low, high)
    assert fmt.min <= low and high <= fmt.max
    assert fmt.bits == 2 or low < fmt.min // 2 or high > fmt.max // 2


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: WeightFormat(coding="log"), "'log'"),
        (lambda: WeightFormat(sigma_bits=5), "pow2 sigma's width"),
        (lambda: WeightFormat(16, mu_shift=16), "sampled weight's width"),
        (lambda: Probit(11, 6), "input width"),
        (lambda: Mapping(6, rows=3), "power of two"),
        (lambda: Mapping(6, drain=4), "must divide"),
        (lambda: LayerSpec(0, 1, IntFormat(4), WeightFormat(), IntFormat(4)), "inputs"),
    ],
)
def test_bad_parameters_are_named(make, named):
    with pytest.raises(InputError, match=named):
        make()
