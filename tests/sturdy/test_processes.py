"""Tools that crash or hang, and commands that are killed while tools run."""

import errno
import os
import signal
import sys
import threading
import time
from functools import partial

import pytest
from interruptions import descendants, eventually, forked, status_of

from bayesrtl.boards.tools import ICARUS
from bayesrtl.boards.turns import turn
from bayesrtl.golden import CheckError, Probit
from bayesrtl.golden.processes import run, side_by_side
from bayesrtl.rtl_gen import write_core
from bayesrtl.sim import runner, verify
from bayesrtl.sim.builds import cached_build, run_build

FAMILY = ["sh", "-c", "sleep 100 & sleep 100"]
SPINNING = b"""`timescale 1ns/1ps
    module top(input [4:0] uniform, output reg [5:0] eps = 0);
    initial #0.5 forever eps = ~eps;
    endmodule"""


def spin():
    runner.run_bench(
        "probit", (Probit(), 0), sources={"top.v": SPINNING}, top="top", simulator="icarus"
    )


def running(command, name):
    return [pid for pid, found in descendants(command).items() if found == name]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_no_tool_or_child_of_one_outlives_the_command(stop, tmp_path):
    def work():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with side_by_side([partial(run, FAMILY, tmp_path)] * 3) as finished:
            list(finished)

    command = forked(work)
    assert eventually(lambda: len(running(command, "sleep")) >= 2)
    os.kill(command.pid, stop)
    assert status_of(command, 30) == (1 if stop == signal.SIGINT else -stop)
    assert eventually(lambda: not descendants(command), 30)


def test_a_spinning_simulator_ends_with_a_killed_command():
    command = forked(spin)
    assert eventually(lambda: running(command, "vvp"))
    command.kill()
    assert eventually(lambda: not descendants(command), 30)


def test_a_crash_of_the_simulator_is_named():
    def work():
        with pytest.raises(CheckError, match=r"ended with signal 9 \(Killed\) in probit"):
            spin()

    command = forked(work)
    os.kill(eventually(lambda: running(command, "vvp"))[0], signal.SIGKILL)
    assert status_of(command) == 0


def test_only_time_without_progress_counts_as_a_hang(tmp_path):
    slow = partial(run, ["sh", "-c", "sleep 1; echo done"], tmp_path, seconds=0.25)
    assert slow(progressed=lambda: True) == (0, "done\n")
    with pytest.raises(TimeoutError):
        run(FAMILY, tmp_path, seconds=0.25)


def test_a_bench_shows_its_progress(tmp_path, monkeypatch):
    signs = []

    def watched(*arguments, progressed, **options):
        result = run(*arguments, **options)
        signs.extend([progressed(), progressed()])
        return result

    monkeypatch.setattr(runner, "run", watched)
    assert verify(write_core("lfsr", tmp_path / "lfsr.v")[0]).passed
    assert signs == [True, False]


def test_a_build_that_was_cut_short_is_done_again(tmp_path, monkeypatch):
    tool = ICARUS.require()
    monkeypatch.setenv("PATH", f"{tool.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("BAYESRTL_CACHE", str(tmp_path))
    build = partial(cached_build, {"source": b""}, ICARUS, None)

    def cut_short(folder):
        (folder / "half").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    assert status_of(forked(build, cut_short)) == -signal.SIGKILL
    full = [sys.executable, "-c", f"raise OSError({errno.ENOSPC}, {os.strerror(errno.ENOSPC)!r})"]
    with pytest.raises(OSError, match="No space left"):  # and not "cannot compile the Verilog"
        build(lambda folder: run_build(full, folder, ICARUS))
    folder = build(lambda folder: (folder / "whole").touch())
    assert {path.name for path in folder.iterdir()} == {"source", "whole", "complete"}
    assert build(cut_short) == folder


def test_an_interrupt_that_reaches_another_thread_is_not_lost(tmp_path):
    def job():
        time.sleep(0.3)  # until the main thread waits
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        run(FAMILY, tmp_path)

    def work():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with side_by_side([job]) as finished:
            list(finished)

    assert status_of(forked(work), 10) == 1


def test_a_job_that_waits_for_another_commands_turn_ends_with_its_block(tmp_path):
    waiting, had_turn = threading.Event(), []

    def job():
        waiting.set()
        with turn(tmp_path / "lock"):
            had_turn.append(True)

    with turn(tmp_path / "lock"), side_by_side([job]):
        waiting.wait()
    assert not had_turn
