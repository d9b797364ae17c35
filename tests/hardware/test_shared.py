import pytest

from bayesrtl.golden import IntFormat, Mapping, Probit, WeightFormat
from bayesrtl.sim import verify
from factories import project_for, random_model

FIXED = WeightFormat.deterministic(5)
CASES = {
    "packed": (
        [13, 7, 3],
        [Mapping(4, 2, 2, True), Mapping(2, mixers=3)],
        [WeightFormat()] * 2,
        IntFormat(4),
        1,
    ),
    "linear sigma, signed, in LUTs": (
        [5, 3],
        [Mapping(2, shared=True)],
        [WeightFormat(8, 4, "linear", 2)],
        IntFormat(9, True),
        0,
    ),
    "behind a deterministic front": (
        [6, 5, 3, 2],
        [Mapping(2, 1, 2), Mapping(3, 2, 4, True), Mapping(1)],
        [FIXED, WeightFormat(6, 3, mu_shift=3, sigma_shift=2, probit=Probit(4, 6)), FIXED],
        IntFormat(6, True),
        0.6,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_shared_core_equals_golden(case, tmp_path):
    sizes, mappings, weights, x, dsp_share = CASES[case]
    model = random_model(sizes, mappings, weights=weights, activations=[x] * len(weights))
    project_for(model, tmp_path, dsp_share=dsp_share, eager=dsp_share == 1)
    assert verify(tmp_path, simulator="icarus", inputs=2).failures == []
