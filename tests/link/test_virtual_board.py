"""The unmodified driver against the real top level. All share one design, and so one build."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from fault_campaign import MAPPINGS, SIZES, Campaign, inputs, two_models
from serial import Serial
from typer.testing import CliRunner

from bayesrtl.boards.host import Board, BoardBackend, load_board
from bayesrtl.boards.host.frames import Request
from bayesrtl.cli.main import app
from bayesrtl.golden import (
    CheckError,
    GoldenBackend,
    InputError,
    IntFormat,
    Mapping,
    Network,
    Summary,
    Targets,
    WeightFormat,
    load_model,
    save_model,
)
from bayesrtl.golden.exporting import differing_memories
from bayesrtl.rtl_gen.system import LoadImage, Register
from bayesrtl.rtl_gen.system.protocol import Kind
from bayesrtl.sim import Fault, VirtualBoard, verify_board
from factories import draw, random_model

pytestmark = pytest.mark.xdist_group("virtual board")

TARGETS = Targets(tuple("abcde"), *np.ones((3, 5)))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return two_models(tmp_path_factory.mktemp("a folder with spaces"))


@pytest.fixture
def folder(models):
    return next(iter(models))


@pytest.fixture
def board(folder):
    with VirtualBoard(folder, seconds=300) as board:
        yield board


def command(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"])
    return result.exit_code, json.loads(result.stdout)


def test_it_gives_goldens_predictions_and_then_a_new_models(board, models, folder, tmp_path):
    x = inputs(np.random.default_rng(0), 12)
    retrained = random_model(SIZES, [Mapping(21), Mapping(1)], live=3, seed=2)
    save_model(retrained, tmp_path)
    with pytest.raises(InputError, match="other lanes"):
        BoardBackend(tmp_path, board.port)
    for each in (folder, tmp_path):
        with BoardBackend(each, board.port) as backend:
            got = backend.predict(x, samples=3, seed=2**32 - 1, first=2**32 - 12)
            assert backend.board.channel.lost == 0
        golden = GoldenBackend(load_model(each))
        expected = golden.predict(x, samples=3, seed=2**32 - 1, first=2**32 - 12)
        assert np.array_equal(got.probabilities, expected.probabilities)
        assert load_board(tmp_path, board.port).remapped == (each == folder)
    saved = load_model(tmp_path).network.layers
    assert [k.mapping for k in saved] == MAPPINGS
    assert np.array_equal(saved[0].mu, retrained.network.layers[0].mu)
    with pytest.raises(InputError, match="holds another model"):
        BoardBackend(folder, board.port)


def test_summaries_equal_goldens_however_long_the_board_is_silent(board, models, folder):
    x, golden = inputs(np.random.default_rng(0), 12), GoldenBackend(models[folder])
    with BoardBackend(folder, board.port) as backend:
        for rows, samples, summary in (
            (12, 9, Summary(least=2, margin=0.7, threshold=0.5)),
            (12, 2, None),
            (1, 300, Summary()),
        ):
            board.inject(Fault.RESET, to_host=False, after=200)
            got, expected = (
                k.predict(x[:rows], samples=samples, summary=summary) for k in (backend, golden)
            )
            assert got.cells() == expected.cells()
            assert np.array_equal(got.decisions, expected.decisions)


def test_a_check_and_a_load_wait_for_discarded_passes(board, models, folder, monkeypatch):
    """A large core's outlast many requests. This one's are drawn out by reporting them."""
    image = LoadImage.of(models[folder].network)
    with Board(folder, board.port) as host:
        read = host.read
        for step in host.require, host.load:
            waits = iter([(Register.STATUS.mask("WAITING"), image.checksum)] * 40)
            monkeypatch.setattr(host, "read", lambda *k, waits=waits: next(waits, 0) or read(*k))
            step(image)
            assert next(waits, None) is None


def test_a_model_retrained_in_the_bitstreams_folder_keeps_that_folder_whole(
    board, folder, tmp_path
):
    copy = shutil.copytree(folder, tmp_path / "copy")
    save_model(random_model(SIZES, seed=3), copy)
    status, loaded = command("board", "load", copy, "--port", board.port)
    assert (status, loaded["remapped"]) == (0, True)
    assert differing_memories(load_model(copy), copy) == []


def test_models_that_do_not_suit_are_refused_and_change_nothing(board, folder, tmp_path):
    for model, message in (
        (random_model([100, 21, 5]), "for a 101-21-5 network, and this one is 100-21-5"),
        (replace(random_model(SIZES), classes=(), targets=TARGETS), "is for a classifier"),
        (random_model([101, 20, 5]), r"(?s)other hidden sizes.*hidden: \[21\]"),
        (random_model(SIZES, weights=[WeightFormat(mu_shift=1)] * 2), "(?s)formats.*mu_shift: 2"),
    ):
        save_model(model, tmp_path)
        for call in (load_board, BoardBackend):
            with pytest.raises(InputError, match=message):
                call(tmp_path, board.port)
    BoardBackend(folder, board.port).close()


def test_faults_give_no_wrong_answer_and_no_hang(board, models):
    campaign = Campaign(board, models)
    campaign.run(40)
    assert campaign.faults == {"drop": 9, "flip": 9, "extra": 9, "reset": 9, "killed host": 4}
    assert campaign.counts["wrong"] == 0 and campaign.counts["answers"] >= 200
    assert campaign.counts["refusals"] == 8


def test_outputs_travel_narrow_until_one_needs_more(board, tmp_path):
    model = random_model(SIZES, MAPPINGS)
    first, last = model.network.layers
    quiet = replace(first, bias_mu=first.bias_mu * 0, bias_gain=0)
    network = Network((quiet, replace(last, bias_mu=last.bias_mu * 0)), 5)
    save_model(replace(model, network=network), tmp_path)
    load_board(tmp_path, board.port)
    loud = inputs(np.random.default_rng(1), 8)
    with BoardBackend(tmp_path, board.port) as backend:
        sizes = []
        for x in (loud * 0, loud * 0, loud):
            board.traffic()
            assert np.array_equal(backend.run(x), network.run(x))
            sizes.append(board.traffic().bytes_to_host)
        backend.board._needed_bits = 1  # the one input, which is also the last, is asked for again
        assert np.array_equal(backend.run(loud[:1]), network.run(loud[:1]))
    assert sizes[1] < 0.7 * sizes[0] and sizes[2] > sizes[0]


@pytest.mark.parametrize(("samples", "count"), [(1, 280), (20, 70)])
def test_the_driver_keeps_the_busier_wire_full(board, folder, samples, count):
    x = draw(np.random.default_rng(0), IntFormat(5), (count, SIZES[0]))
    with BoardBackend(folder, board.port) as backend:
        board.traffic()
        backend.run(x, samples=samples)
        traffic = board.traffic()
        assert backend.board.read(Register.FAULTS) == (0,)  # the buffer never overflowed
    busier = max(traffic.bytes_to_board, traffic.bytes_to_host)
    assert (busier == traffic.bytes_to_board) == (samples == 1)
    assert 0.9 < busier / traffic.seconds / 1.2e6 <= 1.001


def test_an_overrun_drops_whole_frames_and_the_next_host_starts_afresh(board, models, folder):
    with Board(folder, board.port) as first:
        first.require(LoadImage.of(models[folder].network), samples=1000)
        slow = Request(Kind.PREDICT, 31, 0, bytes(range(64)))
        first.channel.serial.write_timeout = 60
        first.channel.serial.write(slow.frame(0) * 60)
    # The restart queues behind those bytes, which a simulator on a busy machine takes slowly.
    Board(folder, board.port, timeout=120).close()
    assert verify_board(folder, board.port, inputs=1, samples=1).passed


def test_a_port_serves_one_host_and_a_stopped_board_is_an_error(board, folder):
    with BoardBackend(folder, board.port) as backend:
        with pytest.raises(InputError, match="cannot use"):
            Board(folder, board.port)
        board.close()
        with pytest.raises(CheckError, match="failed"):
            backend.run(np.zeros((1, SIZES[0]), int))


def test_a_link_that_never_delivers_a_request_is_given_up(board, folder):
    with BoardBackend(folder, board.port) as backend:
        for _ in range(100):  # so often that only short requests pass
            board.inject(Fault.FLIP, to_host=False, after=70, value=2)
        with pytest.raises(CheckError, match="30 attempts"):
            backend.run(np.full((1, SIZES[0]), 31))


def test_an_interrupted_call_leaves_nothing_for_the_next(board, models, folder, monkeypatch):
    x = inputs(np.random.default_rng(2), 6)
    with BoardBackend(folder, board.port) as backend:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(
                "bayesrtl.boards.host.board.unpack_outputs", Mock(side_effect=KeyboardInterrupt)
            )
            backend.run(x, seed=1)
        assert np.array_equal(backend.run(x, seed=2), models[folder].network.run(x, seed=2))


def test_board_test_finds_a_wrong_bit(board, folder, monkeypatch):
    status, result = command("board", "test", folder, "--port", board.port, "--inputs", 2)
    assert (status, result["differing"], result["outputs"]) == (0, 0, 13 * (10 * 5 + 10))
    run = Network.run
    monkeypatch.setattr(Network, "run", lambda *a, **k: run(*a, **k) ^ np.eye(1, 5, 3, int))
    status, result = command(
        "board", "test", folder, "--port", board.port, "--samples", 1, "--inputs", 2
    )
    assert (status, result["differing"]) == (1, 13)
    assert result["first_difference"].startswith("input 0, sample 0, output 3: the board gave")


def test_the_command_serves_a_light_driver_and_leaves_no_process(folder):
    words = [Path(sys.executable).with_name("bayesrtl"), "board", "virtual", folder, "--json"]
    with subprocess.Popen([*words, "--seconds", "100"], stdout=subprocess.PIPE) as server:
        try:
            port = json.loads(server.stdout.readline())["port"]
            script = (
                "import sys; from bayesrtl.boards.host import BoardBackend\n"
                "BoardBackend(*sys.argv[1:]).predict([[1] * 101])\n"
                "sys.exit(sorted({'torch', 'amaranth'} & sys.modules.keys()) or 0)"
            )
            subprocess.run([sys.executable, "-P", "-c", script, folder, port], check=True)
            held = Serial(port)
        finally:
            server.kill()
    with held, pytest.raises(OSError):  # the terminal hangs up when the simulator has gone
        held.timeout = 30
        held.read(1000)


def test_it_ends_at_its_time_limit(folder):
    with VirtualBoard(folder, seconds=1) as board:
        board.wait()
        with pytest.raises(CheckError, match="stopped"):
            board.traffic()
