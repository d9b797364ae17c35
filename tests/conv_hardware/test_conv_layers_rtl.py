"""Single convolutions in cocotb: any shape, on any lanes, wherever it stands in a network."""

from dataclasses import replace

import numpy as np
import pytest

from bayesrtl.golden import (
    Convolution,
    InputError,
    IntFormat,
    LayerSpec,
    Mapping,
    Pool,
    WeightFormat,
    Window,
)
from bayesrtl.golden.exporting import FORMATS
from bayesrtl.golden.memories import layer_images
from bayesrtl.rtl_gen import block_verilog, stage_for
from bayesrtl.rtl_gen.kinds import block_of
from bayesrtl.sim.runner import run_bench
from conv_factories import suited_layer
from factories import sparse

WEIGHTS = WeightFormat(), WeightFormat(6, 3, "linear", 2), WeightFormat.deterministic(5)
DENSITY = 0.7


def failures(rng, spec, mapping, *, front=1, width=4, dsp_share=0.5, only="extremes"):
    """Of the layer as a network's second. It replays its input if `front` is 1."""
    layer = suited_layer(rng, spec, mapping, sparse(rng, spec.x, (8, spec.takes), DENSITY))
    stage = stage_for(1, spec, mapping, 16, front=front)
    dsps = round(stage.dsp_steps[-1] * dsp_share)
    stage = replace(stage, width=max(width, stage.least_width), dsps=dsps)
    outcomes = run_bench(
        "conv",
        (layer, stage, DENSITY),
        sources={"layer.v": block_verilog(block_of(stage), "layer").encode()},
        memories={k.layout.file: FORMATS["mem"](k) for k in layer_images(1, layer)},
        top="layer",
        simulator="icarus",
        only=only,
    )
    return [outcome.failure for outcome in outcomes if outcome.failure]


def random_window(rng, size):
    while True:
        kernel = [int(rng.integers(1, 5)) if side > 1 else 1 for side in size]
        stride, padding = rng.choice([1, 1, 2, 3], 2).tolist(), rng.integers(0, kernel).tolist()
        window = Window(*map(tuple, (kernel, stride, padding)))
        try:
            return window, window.over(size)
        except InputError:
            continue


def random_case(seed):
    """A third are signals."""
    rng = np.random.default_rng(seed)
    size = (1, int(rng.integers(1, 24))) if seed % 3 == 2 else tuple(rng.integers(2, 7, 2).tolist())
    (window, left), pools = random_window(rng, size), []
    for kind in rng.choice(["max", "average"], rng.integers(3)).tolist():
        pool, left = random_window(rng, left)
        pools.append(Pool(pool.kernel, pool.stride, pool.padding, kind))
    channels, outputs, weight = *rng.integers(1, (5, 7)).tolist(), WEIGHTS[rng.integers(3)]
    x, y = (IntFormat(int(rng.integers(2, 9)), bool(rng.integers(2))) for _ in "xy")
    conv = Convolution(size, window, tuple(pools))
    spec = LayerSpec(window.area * channels, outputs, x, weight, y, conv)
    rows = int(rng.choice([1, 1, 2, 3, 5, 7]))
    lanes = outputs if rows > 1 else int(rng.integers(1, outputs + 2))
    mapping = Mapping(lanes, rows, 1 << int(rng.integers(3)), tiled=True)
    options = {
        "front": int(rng.integers(2)) * (1 if weight.bayesian else 2),
        "width": 1 << int(rng.integers(4)),
        "dsp_share": float(rng.choice([0, 0.5, 1])),
    }
    return rng, spec, mapping, options


@pytest.mark.parametrize("seed", range(9))
def test_a_random_convolution_equals_golden_under_stalls(seed):
    *case, options = random_case(seed)
    assert failures(*case, **options) == []


BYTE = IntFormat(8, signed=True)
POINT = Window((1, 1))
CASES = {
    "a pool whose rows wait in a RAM": (
        Convolution((3, 12), POINT, (Pool((3, 1), (1, 1), (1, 0)),)),
        Mapping(1, tiled=True),
    ),
    "a global average": (
        Convolution((3, 5), POINT, (Pool((3, 5), kind="average"),)),
        Mapping(3, 4, 4, tiled=True),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_pool_equals_golden_when_its_queues_fill(case):
    conv, mapping = CASES[case]
    spec = LayerSpec(2, 3, IntFormat(3), WEIGHTS[2], BYTE, conv)
    assert failures(np.random.default_rng(0), spec, mapping, front=0, only="queues_fill") == []
