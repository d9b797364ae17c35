import shutil

import numpy as np
import pytest

from bayesrtl.boards import PARTS
from bayesrtl.golden import (
    GoldenBackend,
    IntFormat,
    Mapping,
    Probit,
    WeightFormat,
    export,
    save_model,
)
from bayesrtl.rtl_gen import core_verilog, write_project
from bayesrtl.sim import RtlBackend, verify
from factories import design_for, project_for, random_model, sparse

SIZES = [1, 2, 3, 5, 7, 8, 11, 13, 17, 23]
WEIGHTS = [
    WeightFormat(),
    WeightFormat(3, 1, mu_shift=0, sigma_shift=1),
    WeightFormat(6, 3, mu_shift=3, probit=Probit(4, 6)),
    WeightFormat(8, 4, "linear", 2),
    WeightFormat(12, 2, mu_shift=1),
]


def random_design(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 4))
    sizes = [int(size) for size in rng.choice(SIZES, count + 1)]
    drains = [int(d) for d in rng.choice([1, 2, 4], count)] + [1]
    mappings = [
        Mapping(
            drains[i + 1] * int(rng.integers(1, 7 // drains[i + 1] + 1)),
            min(drains[i], int(rng.choice([1, 2, 4]))),
            drains[i + 1],
        )
        for i in range(count)
    ]
    activations = [IntFormat(int(rng.integers(2, 11)), rng.random() < 0.3) for _ in range(count)]
    weights = [WEIGHTS[i] for i in rng.integers(len(WEIGHTS), size=count)]
    model = random_model(sizes, mappings, weights=weights, activations=activations, seed=seed)
    return model, {"width": drains[0], "dsp_share": rng.choice([0, 0.5, 1])}


def failures(project, inputs):
    """Of all tests but that of the count of samples, whose logic is the same in every core."""
    benches = ["core.(?!every_bit)", *(f"layer{k.index}" for k in project.design.layers)]
    runs = (verify(project.folder, simulator="icarus", inputs=inputs, only=k) for k in benches)
    return [failure for run in runs for failure in run.failures]


@pytest.mark.parametrize("seed", range(6))
def test_random_networks_equal_golden(seed, tmp_path):
    model, options = random_design(seed)
    assert failures(project_for(model, tmp_path, **options), inputs=4) == []


@pytest.mark.parametrize(
    ("sizes", "mappings", "x", "width"),
    [
        ([1, 1, 1], [Mapping(1), Mapping(1)], IntFormat(1), 1),
        ([3, 2], [Mapping(5, 8)], IntFormat(16, True), 16),
        ([37, 19], [Mapping(1)], IntFormat(3), 1),
    ],
    ids=["all sizes one", "more lanes than weights", "one lane"],
)
def test_edge_shapes_equal_golden(sizes, mappings, x, width, tmp_path):
    model = random_model(sizes, mappings, activations=[x] * len(mappings), density=0.2)
    assert failures(project_for(model, tmp_path, width=width), inputs=2) == []


def test_verilator_agrees_and_new_weights_need_no_new_verilog(tmp_path):
    folder, shape = (
        tmp_path / "a folder with spaces",
        ([13, 7, 5], [Mapping(4, 2, 2), Mapping(2, 2)]),
    )
    first, second = random_model(*shape), random_model(*shape, live=3, seed=1)
    assert core_verilog(design_for(first)) == core_verilog(design_for(second))
    project_for(first, folder)
    result = verify(folder, simulator="verilator")
    assert result.failures == [] and len(result.outcomes) == 20

    x = sparse(np.random.default_rng(0), IntFormat(5), (200, 13))
    for model in (first, second):
        save_model(model, folder)
        export(model, folder)
        backend = RtlBackend(folder)
        run = backend.run(x, samples=4, seed=77, first=5)
        assert np.array_equal(run.outputs, model.network.run(x, samples=4, seed=77, first=5))
        assert run.outputs.shape == (200, 4, len(model.classes))
        assert backend.cycles == run.cycles > 800
        assert np.array_equal(
            backend.predict(x).probabilities, GoldenBackend(model).predict(x).probabilities
        )
    assert verify(folder, simulator="verilator", only="core.typical").failures == []


def test_a_macro_says_where_a_named_cores_memories_lie(tmp_path):
    model = random_model([3, 2])
    write_project(model, design_for(model), tmp_path / "core", PARTS["xc7a35t"], name="other")
    moved = shutil.copytree(tmp_path / "core/mem", tmp_path / "elsewhere")
    (tmp_path / "core/mem/live_outputs.mem").write_text("1")
    memory = tmp_path / "core/rtl/other_memory.v"
    memory.write_text(f'`define other_MEM_DIR "{moved}"\n{memory.read_text()}')
    assert verify(tmp_path / "core", inputs=1, only="core.typical").failures == [
        "mem/live_outputs.mem differs from the model"
    ]


def test_waves_are_written(tmp_path):
    project_for(random_model([3, 2]), tmp_path)
    for only in ("core.typical", "layer0.extremes"):
        assert verify(tmp_path, inputs=1, waves=True, only=only).passed
    assert sorted(path.name for path in (tmp_path / "waves").iterdir()) == [
        "bayesrtl_core.fst",
        "bayesrtl_layer0.fst",
    ]
