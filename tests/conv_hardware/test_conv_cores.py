"""Whole cores with convolutions."""

import numpy as np
import pytest
from fault_campaign import board_project

from bayesrtl.boards import PARTS
from bayesrtl.boards.host import BoardBackend, load_board
from bayesrtl.golden import Mapping, Pool, WeightFormat, Window, save_model
from bayesrtl.rtl_gen import Plan, plan
from bayesrtl.sim import RtlBackend, VirtualBoard, verify
from conv_factories import HALVE, random_conv_model
from factories import project_for, sparse

FIXED, DRAWN = WeightFormat.deterministic(5), WeightFormat()


def tiled(*sizes):
    return Mapping(*sizes, tiled=True)


def test_a_deterministic_front_runs_once_for_an_input(tmp_path):
    model = random_conv_model(
        (8, 9, 2),
        [(4, Window((3, 3), padding=(1, 1)), HALVE), (3, Window((2, 2))), (2, Window((1, 2)))],
        (3,),
        [tiled(2), tiled(3, 2, 2), tiled(2, 2), Mapping(3)],
        weights=[FIXED, DRAWN, FIXED, DRAWN],
    )
    design = project_for(model, tmp_path, width=4).design
    core = RtlBackend(tmp_path)
    x = sparse(np.random.default_rng(1), model.network.layers[0].spec.x, (12, 144))
    front, later = 72 * 2 * 19, 5 * 17
    for samples, cycles in (1, front), (20, front), (64, 64 * later):
        run = core.run(x, samples=samples)
        assert np.array_equal(run.outputs, model.network.run(x, samples=samples))
        estimate = Plan.of(design, model.activity, samples).speed.cycles
        measured = np.diff(run.finished).mean()
        assert measured == pytest.approx(estimate, rel=0.05)
        assert 0.99 * cycles < measured < 1.2 * cycles


def test_a_signal_reaches_a_shared_layer_under_pauses(tmp_path):
    model = random_conv_model(
        (1, 14, 3),
        [(4, Window((1, 5), (1, 2), (0, 2)), Pool((1, 3), (1, 2), kind="average"))],
        (2,),
        [tiled(4, 3, 2), Mapping(2, 2, shared=True)],
        weights=[FIXED, DRAWN],
    )
    project_for(model, tmp_path, width=4)
    only = "core.(under_pauses/stalls=0.4|reset)"
    assert verify(tmp_path, simulator="icarus", only=only).failures == []


def test_a_board_loads_new_kernels_at_run_time(tmp_path):
    mappings = [tiled(2, 6), tiled(2), Mapping(1)]
    first, second = (random_conv_model(mappings=mappings, seed=seed) for seed in (0, 1))
    board_project(first, tmp_path / "first", width=4)
    save_model(second, tmp_path / "second")
    x = sparse(np.random.default_rng(0), second.network.layers[0].spec.x, (3, 36))
    with VirtualBoard(tmp_path / "first", seconds=300, options=("-CFLAGS", "-O0")) as board:
        load_board(tmp_path / "second", board.port)
        with BoardBackend(tmp_path / "second", board.port) as backend:
            got = backend.outputs(x, samples=3, seed=5)
    assert np.array_equal(got, second.decode(second.network.run(x, samples=3, seed=5)))


def test_lenet5_is_planned_within_its_cycles():
    five = Window((5, 5))
    convolutions = [(6, Window((5, 5), padding=(2, 2)), HALVE), (16, five, HALVE)]
    chosen = plan(random_conv_model((28, 28, 1), convolutions, (120, 84, 10)), PARTS["xc7a35t"])
    assert not chosen.system.beyond(PARTS["xc7a35t"].budget)
    assert chosen.speed.cycles_per_pass < 2000
