from dataclasses import replace

import numpy as np
import pytest

from bayesrtl.golden import InputError, IntFormat, Mapping, WeightFormat
from bayesrtl.rtl_gen.system.description import Description
from bayesrtl.sim import verify
from bayesrtl.sim.stimuli import in_every_row
from factories import project_for, random_model

CASES = {
    "wide beats for few rows, replayed": (
        [37, 3],
        [Mapping(2, 3, dealt=True)],
        [WeightFormat()],
        IntFormat(3, True),
        16,
        "layer0",
    ),
    "shared with two roots, and more rows than values": (
        [5, 3, 2],
        [Mapping(2, 2, 4, shared=True, dealt=True, roots=2), Mapping(1, 5, dealt=True)],
        [WeightFormat(), WeightFormat.deterministic(5)],
        IntFormat(4),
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


def test_the_bench_takes_each_input_to_every_row_that_it_can_reach():
    x = in_every_row(np.ones((1, 8), int), Mapping(1, 3, dealt=True))
    reached = {(i, turn % 3) for each in x for turn, i in enumerate(np.flatnonzero(each))}
    assert reached == {(i, row) for i in range(8) for row in range(3) if row <= i}


def test_a_bitstream_says_that_its_rows_are_dealt():
    first = Mapping(2, 2, 4, shared=True, dealt=True, roots=2)
    described = Description.of(random_model([5, 3, 2], [first, Mapping(1)]).network)
    assert Description.from_bytes(bytes(described)) == described
    for other in replace(first, dealt=False), replace(first, roots=1):
        assert replace(described, mappings=(other, Mapping(1))).identity != described.identity


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"rows": 3}, "power of two"),
        ({"dealt": True}, "several rows"),
        ({"drain": 2, "roots": 2}, "roots must"),
        ({"drain": 4, "roots": 4, "shared": True}, "divide both"),
    ],
)
def test_a_mapping_that_cannot_be_built_is_refused(fields, named):
    with pytest.raises(InputError, match=named):
        Mapping(6, **fields)
