import re
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest

from bayesrtl import boards
from bayesrtl.boards import PARTS, find_part
from bayesrtl.cli import planning
from bayesrtl.golden import (
    InputError,
    IntFormat,
    Keys,
    LayerSpec,
    Mapping,
    Probit,
    Targets,
    WeightFormat,
    load_model,
    save_model,
)
from bayesrtl.golden.aliases import no_progress
from bayesrtl.golden.geometry import Convolution, Window
from bayesrtl.rtl_gen import (
    CoreDesign,
    Part,
    Resources,
    explore,
    generate,
    plan,
    stage_for,
    write_project,
)
from bayesrtl.sim import RtlBackend
from bayesrtl.sim.busy import working_cycles
from conv_factories import random_conv_model
from factories import design_for, project_for, random_model, sparse


def test_estimates_hold_in_simulation_and_synthesis(tmp_path):
    part = Part("small", Resources(luts=8000, flip_flops=16000, dsps=6, ramb36=5))
    save_model(random_model([300, 22, 5], density=0.25), tmp_path)
    planned = generate(tmp_path, part, name="my_core")
    assert [k.mapping for k in load_model(tmp_path).network.layers] == planned.mappings

    backend = RtlBackend(tmp_path)
    x = sparse(np.random.default_rng(5), IntFormat(5), (200, 300), 0.25)
    run = backend.run(x)
    assert np.array_equal(run.outputs, backend.model.network.run(x))
    assert planned.speed.cycles_per_pass == pytest.approx(run.cycles / 2000, rel=0.05)
    first, last = planned.mappings
    hidden = backend.model.network.activations(
        x, Keys.grid(0, np.arange(200), 10), np.arange(2000) // 10
    )[1]
    assert first.shared and working_cycles(
        backend.model.network, planned.design, x, samples=10
    ) == pytest.approx(
        [
            np.count_nonzero(x) * 22 / first.multipliers,
            np.count_nonzero(hidden) * 5 / last.multipliers,
        ]
    )
    alone = np.mean([backend.run(row[None]).cycles for row in x[:30]])
    assert planned.speed.latency == pytest.approx(alone, rel=0.05)

    fit = boards.synth(tmp_path)
    used = fit.synthesis.resources
    assert fit.fits
    assert planned.resources.luts == pytest.approx(used.luts, rel=0.15)
    assert planned.resources.dsps == used.dsps == 6
    assert planned.resources.ramb36 >= used.ramb36 > 0
    assert 2 < fit.synthesis.logic_delay_ns <= 3
    assert not boards.Fit(Part("less", Resources(3600, 7200, 5, 4)), fit.synthesis).fits


def test_short_passes_come_as_fast_as_an_eager_mixer_seeds_them(tmp_path):
    project_for(random_model([9, 2], [Mapping(2)]), tmp_path, eager=True)
    finished = RtlBackend(tmp_path).run(np.ones((3, 9), int), samples=20).finished
    assert np.diff(finished).tolist() == [20 * 13] * 2


def test_only_a_convolutions_real_windows_count_as_work():
    conv = Convolution((4, 4), Window((3, 3), (1, 1), (1, 1)))
    spec = LayerSpec(9, 2, IntFormat(4), WeightFormat(), IntFormat(4), conv)
    uses = stage_for(0, spec, Mapping(2, tiled=True), 4).uses
    assert uses.reshape(4, 4).tolist() == (2 * np.outer([2, 3, 3, 2], [2, 3, 3, 2])).tolist()


def test_sparser_data_and_larger_parts_run_faster():
    sparse_model, dense_model = (random_model([400, 100, 10], density=d) for d in (0.2, 0.9))
    cycles = [
        plan(model, PARTS[part], sampling="weights").speed.cycles_per_pass
        for model, part in (
            (sparse_model, "xc7a100t"),
            (dense_model, "xc7a100t"),
            (dense_model, "xc7a12t"),
        )
    ]
    assert cycles[0] < cycles[1] < cycles[2]


def test_the_block_ram_also_fits_at_vivados_depths_if_it_can():
    # Two rows would be faster, and Yosys fits them in 7, but Vivado takes 8.
    model = random_model([2800, 6])
    for ramb36, rows, padded in (8, 2, 8), (7, 1, 7), (6, 1, 7):
        planned = plan(model, Part("small", Resources(7000, 14000, 4, ramb36)), sampling="weights")
        assert (planned.mappings[0].rows, planned.vivado_ramb36) == (rows, padded)
    target = replace(find_part(), resources=Resources(7000, 14000, 4, 6))
    assert "Vivado would take 7 RAMB36" in planning.generated(planned, target, Path(), False)


def test_a_model_that_cannot_fit_is_refused_with_what_would(tmp_path):
    model, part = random_model([784, 200, 10]), PARTS["xc7a12t"]
    save_model(model, tmp_path)
    with pytest.raises(InputError, match=r"needs [\d.]+ RAMB36 where 20 are available") as refusal:
        generate(tmp_path, part, others=PARTS.values())
    assert not (tmp_path / "rtl").exists()
    larger, hidden = re.search(
        r"fit the (\w+)\. Hidden sizes of (\d+)", str(refusal.value)
    ).groups()
    assert plan(model, PARTS[larger]).resources.ramb36 <= PARTS[larger].resources.ramb36
    assert plan(random_model([784, int(hidden), 10]), part).resources.ramb36 > 15


def test_generating_is_repeatable_and_spares_the_users_files(tmp_path):
    save_model(random_model([6, 4, 2]), tmp_path)
    generate(tmp_path, find_part(), name="old")
    (tmp_path / "rtl/mine.v").write_text("module mine; endmodule")
    (tmp_path / "rtl/backup.v").write_bytes((tmp_path / "rtl/old.v").read_bytes())
    generate(tmp_path, find_part())
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert not list(tmp_path.glob("rtl/old*")) and tmp_path / "rtl/mine.v" in files
    assert tmp_path / "rtl/backup.v" in files
    assert not any(b".py" in data or bytes(tmp_path) in data for data in files.values())
    generate(tmp_path, find_part())
    assert all(path.read_bytes() == data for path, data in files.items())
    with pytest.raises(InputError, match=r"mine\.v exists"):
        generate(tmp_path, find_part(), name="mine")


@pytest.mark.parametrize("name", ["module", "seed", "LUT6_2", "1a", "a b", "a;//", ""])
def test_a_top_name_must_be_an_identifier(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a Verilog module"):
        generate(tmp_path, find_part(), name=name)


def test_parts_are_found_by_board_or_by_full_name():
    assert find_part().name == find_part(part="XC7A35TICSG324-1L").name == "xc7a35t"
    assert find_part(board="nexys4-ddr").resources.dsps == 240
    for options in (
        {"board": "zed"},
        {"part": "xc7z020"},
        {"board": "nexys4-ddr", "part": "xc7a35t"},
    ):
        with pytest.raises(InputError):
            find_part(**options)


def test_shared_sampling_is_the_default_where_it_is_faster_and_equivalent():
    part, model = PARTS["xc7a15t"], random_model([200, 24, 4], density=1)
    chosen, weights = plan(model, part), plan(model, part, sampling="weights")
    assert (chosen.sampling, weights.sampling) == ("shared", "weights")
    assert chosen.speed.cycles < weights.speed.cycles / 2
    assert plan(model, part, samples=1).sampling == "weights"
    coarse = random_model([200, 24, 4], weights=[WeightFormat(probit=Probit(2, 6))] * 2, density=1)
    assert plan(coarse, part).sampling == "weights"
    with pytest.raises(InputError, match="a convolution's moments cannot be shared"):
        plan(random_conv_model(), part, sampling="shared")


def test_the_last_of_the_speed_is_not_bought_with_idle_multipliers():
    model, target = random_model([371, 53, 16]), find_part(part="xc7a50t")
    chosen = plan(model, target)
    fastest = chosen.faster
    assert fastest == explore(model, target)[0] == plan(model, target, cycles=fastest.speed.cycles)
    assert [k.speed.busy[k.speed.slowest] > 0.8 for k in (chosen, fastest)] == [True, False]
    assert chosen.speed.cycles < 1.15 * fastest.speed.cycles
    assert chosen.system.luts < 0.9 * fastest.system.luts
    rate = int(target.clock_hz / fastest.speed.cycles)
    assert f"`--rate {rate}` gives" in planning.generated(chosen, target, Path(), False)


def test_a_rate_or_a_budget_picks_a_design_from_the_front():
    part, model = PARTS["xc7a15t"], random_model([200, 24, 4], density=1)
    front = explore(model, part)
    luts, cycles = (
        [*each] for each in zip(*((k.system.luts, k.speed.cycles) for k in front), strict=True)
    )
    assert plan(model, part) in front and len(front) > 5
    assert luts == sorted(set(luts), reverse=True) and cycles == sorted(set(cycles))
    assert plan(model, part, cycles=cycles[3] + 0.01) == front[3]
    small = plan(model, part, budget=replace(part.budget, luts=luts[3], dsps=9))
    assert small.system.luts <= luts[3] and small.system.dsps <= 9
    with pytest.raises(
        InputError, match=r"takes [\d.]+ cycles for a prediction, where 50 are wanted"
    ):
        plan(model, part, cycles=50)
    with pytest.raises(InputError, match=r"the smallest needs [\d,]+ LUTs where 900 are available"):
        plan(model, part, budget=replace(part.budget, luts=900))


def test_explore_gives_a_table_and_a_plot_and_spares_the_users_files(tmp_path):
    save_model(random_model([40, 8, 3]), tmp_path)
    target = find_part()
    wanted = planning.goal(target, "auto", 10, None, "LUTs=6000, dsps=12")
    for _ in range(2):
        result = planning.explore(tmp_path, target, wanted, None, no_progress)
    assert result.fields["designs"][0]["sampling"] in (tmp_path / "explore.svg").read_text()
    assert all(k["estimated"]["luts"] <= 6000 for k in result.fields["designs"])
    assert planning.goal(target, "auto", 10, 1e5, "50%") == {
        "sampling": "auto",
        "samples": 10,
        "cycles": 1000,
        "budget": Resources(10400, 20800, 45, 25),
    }
    (tmp_path / "mine.svg").write_text("<svg/>")
    with pytest.raises(InputError, match="did not write it"):
        planning.explore(tmp_path, target, wanted, tmp_path / "mine.svg", no_progress)


def test_a_budget_counts_the_parts_own_cells_and_half_block_rams():
    target = find_part(board="ulx3s-45f")
    half = planning.goal(target, "auto", 10, None, "50%")["budget"]
    assert astuple(target.family.estimate(half)) == pytest.approx(
        astuple(target.resources * 0.5), rel=1e-3
    )
    assert planning.goal(find_part(), "auto", 10, None, "ramb36=2.5")["budget"].ramb36 == 2.5


def test_an_ecp5s_refusal_counts_its_own_cells():
    target = find_part(board="ulx3s-45f")
    with pytest.raises(InputError, match=r"LUT4s where (59[7-9]|600) are"):  # in whole LUTs
        plan(random_model([4, 2]), target, **planning.goal(target, "auto", 10, None, "luts=600"))


def test_a_design_of_ones_own_takes_the_models_task(tmp_path):
    targets = Targets(("y",), *np.ones((3, 1)))
    model = replace(random_model([2, 1]), classes=(), targets=targets)
    design = CoreDesign(design_for(model).layers)
    assert write_project(model, design, tmp_path, find_part()).design.regression


def test_a_rate_out_of_reach_is_refused_with_the_best_that_is_not(tmp_path):
    save_model(random_model([4, 2]), tmp_path)
    target = find_part()

    def generated(rate):
        wanted = planning.goal(target, "auto", 1, rate, None)
        return planning.generate(tmp_path, target, wanted, "core", None, no_progress).text

    with pytest.raises(InputError, match="gives 7,692,307 predictions a second"):
        generated(7_692_308)
    text = generated(7_692_307)
    assert "13 a prediction" in text and "or 7,692,307 a second" in text
    assert "summary on chip takes up to 64 cycles, which is 1,562,500 a second" in text


@pytest.mark.parametrize("budget", ["half", "luts", "luts=-1", "nan%", "gates=3", ""])
def test_a_budget_that_cannot_be_read_is_refused(budget):
    with pytest.raises(InputError, match="is neither a share"):
        planning.goal(find_part(), "auto", 10, None, budget)


def test_the_smallest_ecp5_holds_a_small_classifier():
    target = find_part(board="ulx3s-12f")
    planned = plan(random_model([64, 64, 10]), target)
    assert 9000 < target.family.estimate(planned.system).luts <= 0.8 * target.resources.luts
