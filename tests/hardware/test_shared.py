import pytest

from bayesrtl.golden import IntFormat, Mapping, Probit, WeightFormat
from bayesrtl.sim import verify
from factories import project_for, random_model

FIXED = WeightFormat.deterministic(5)
WIDE = WeightFormat(6, 3, mu_shift=3, sigma_shift=2, probit=Probit(4, 6))
CASES = {
    "pairs and offset lanes, with quick seeding": (
        [19, 9, 3],
        [Mapping(8, 2, 2, shared=True), Mapping(8, mixers=3)],
        [WeightFormat()] * 2,
        IntFormat(4),
        {"dsp_share": 0.4, "eager": True},
        "",
    ),
    "linear sigma, signed, in LUTs": (
        [5, 3],
        [Mapping(2, shared=True)],
        [WeightFormat(8, 4, "linear", 2)],
        IntFormat(9, True),
        {"dsp_share": 0},
        "layer0",
    ),
    "variances too wide for a DSP": (
        [3, 2],
        [Mapping(2, shared=True)],
        [WeightFormat(4, 4)],
        IntFormat(1),
        {"dsp_share": 1},
        "layer0.extremes",
    ),
    "between deterministic layers, in DSPs": (
        [6, 5, 3, 2],
        [Mapping(2, 1, 2), Mapping(3, 2, 4, shared=True), Mapping(1)],
        [FIXED, WIDE, FIXED],
        IntFormat(6, True),
        {"dsp_share": 1},
        "core.under_pauses",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_shared_core_equals_golden(case, tmp_path):
    sizes, mappings, weights, x, options, only = CASES[case]
    model = random_model(sizes, mappings, weights=weights, activations=[x] * len(weights))
    project_for(model, tmp_path, **options)
    result = verify(tmp_path, inputs=2, only=only)
    assert result.outcomes and result.failures == []
