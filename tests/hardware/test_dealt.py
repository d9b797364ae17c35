import pytest

from bayesrtl.golden import IntFormat, Mapping, WeightFormat
from bayesrtl.sim import verify
from factories import project_for, random_model

FIXED = WeightFormat.deterministic(5)
CASES = {
    "wide beats for few rows, replayed": (
        [37, 3],
        [Mapping(2, 3, dealt=True)],
        [WeightFormat()],
        IntFormat(3, True),
        16,
        "layer0",
    ),
    "shared, with two roots": (
        [9, 7, 2],
        [Mapping(4, 2, 8, shared=True, dealt=True, roots=2), Mapping(1, 5, dealt=True)],
        [WeightFormat()] * 2,
        IntFormat(4),
        4,
        "",
    ),
    "more rows than a beat or a vector has values": (
        [5, 3, 2],
        [Mapping(3, 7, dealt=True), Mapping(2, 4, dealt=True)],
        [FIXED, WeightFormat()],
        IntFormat(1),
        2,
        "core.under_pauses",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_dealt_core_equals_golden(case, tmp_path):
    sizes, mappings, weights, x, width, only = CASES[case]
    model = random_model(sizes, mappings, weights=weights, activations=[x] * len(weights))
    project_for(model, tmp_path, width=width)
    result = verify(tmp_path, inputs=2, only=only)
    assert result.outcomes and result.failures == []
