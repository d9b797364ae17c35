"""Each fault must be found by simulation, whatever the comparison of files says."""

import re
import shutil
from dataclasses import replace

import pytest

from bayesrtl.golden import CheckError, InputError, Mapping, export, load_model, save_model
from bayesrtl.sim import RtlBackend, verify
from factories import project_for, random_model

DEAD = 2


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Hidden neuron `DEAD` never fires, so no input of the core reads its weights in layer 1."""
    model = random_model([5, 4, 2], [Mapping(2), Mapping(2)])
    first, second = model.network.layers
    bias = first.bias_mu.copy()
    bias[DEAD] = first.spec.bias.min
    network = replace(model.network, layers=(replace(first, bias_mu=bias), second))
    folder = tmp_path_factory.mktemp("original")
    return project_for(replace(model, network=network), folder, dsp_share=1).folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def failure(folder, test):
    (outcome,) = verify(folder, inputs=2, only=test).outcomes
    assert outcome.name == test
    return outcome.failure


def edit(folder, file, old, new):
    path = folder / "rtl" / f"bayesrtl_core{file}.v"
    text, changed = re.subn(old, new, path.read_text())
    assert changed
    path.write_text(text)


@pytest.mark.parametrize(
    ("name", "address", "bit", "test"),
    [
        ("layer0_weights0", 7, 0, "layer0.every_word"),  # the lowest bit of a mu
        ("layer0_weights0", 5, 4, "layer0.every_word"),  # a bias's sigma
        ("layer1_weights0", DEAD, 10, "layer1.every_word"),  # a sigma behind the dead neuron
        ("layer0_bias", DEAD, 0, "layer0.every_word"),  # hidden by the ReLU
        ("layer0_scale", 0, 5, "core.typical_inputs"),
        ("live_outputs", 0, 0, "core.typical_inputs"),
    ],
)
def test_one_changed_bit_of_a_memory_is_found(folder, name, address, bit, test):
    path = folder / "mem" / f"{name}.mem"
    words = path.read_text().split()
    words[address] = f"{int(words[address], 16) ^ 1 << bit:x}"
    path.write_text("\n".join(words))
    assert failure(folder, test)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "_layer0",
            r"(oldest) \+ ",
            r"\1 - ",
            r"input 0, sample 0, output \d: the Verilog gave -?\d+, golden -?\d+",
        ),
        ("_layer1", r"(_a\)) \* ", r"\1 + ", "the Verilog gave"),
        ("", r"(tlast) != ", r"\1 == ", "error flag"),
        # Each pass waits for the one before, so the answers are right but late.
        ("", r"(= \| \{ )(i_valid, keys_valid)", r"\1under_way, \2", "slow: 4 passes took"),
        ("", r"(assign m_axis_tdata = )", r"\1 1'bx ^ ", "m_axis_tdata is [01]*X"),
    ],
)
def test_one_changed_operator_is_found(folder, file, old, new, message):
    edit(folder, file, old, new)
    assert re.search(message, failure(folder, "core.typical_inputs"))


@pytest.mark.parametrize(
    ("file", "old", "new", "test"),
    [
        (
            "",
            r"\.samples\(samples\)",
            ".samples({4'h0, samples[11:0]})",
            "core.every_bit_of_the_sample_count_counts",
        ),
        ("", r"= ! position;", "= 1'b1;", "core.settings_are_read_with_the_first_beat"),
        ("_layer1", r"(= key_i_valid) & \w+", r"\1", "layer1.queues_fill/held=key_o"),
    ],
)
def test_faults_that_ordinary_frames_miss_are_found(folder, file, old, new, test):
    edit(folder, file, old, new)
    assert failure(folder, test)


def test_a_manifest_that_is_not_the_models_fails_and_a_users_verilog_is_ignored(folder):
    (folder / "rtl/board_top.v").write_text('`include "pins.vh"')
    path = folder / "mem/manifest.json"
    path.write_text(path.read_text().replace('"c0"', '"c9"'))
    assert verify(folder, inputs=1, only="core.typical").failures == [
        "mem/manifest.json differs from the model"
    ]
    (folder / "rtl/bayesrtl_core_layer1.v").unlink()
    with pytest.raises(InputError, match=r"layer1\.v is missing"):
        verify(folder)


def test_verilog_that_does_not_compile_fails_the_check(folder):
    (folder / "rtl/bayesrtl_core_layer1.v").write_text("module")
    with pytest.raises(CheckError, match="cannot compile"):
        verify(folder)


def test_stale_files_are_refused(folder):
    save_model(random_model([5, 4, 2], [Mapping(2), Mapping(2)], seed=1), folder)
    assert verify(folder, inputs=1, fail_fast=True).outcomes[-1].failure
    with pytest.raises(InputError, match="does not hold this model's values"):
        RtlBackend(folder)
    save_model(random_model([5, 3, 2]), folder)
    for command in (verify, lambda folder: export(load_model(folder), folder)):
        with pytest.raises(InputError, match="made for another model"):
            command(folder)
