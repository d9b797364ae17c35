"""A kill or a full disk at every step of writing a folder, and two commands on one."""

import errno
import json
import resource
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from threading import Event

import pytest
from interruptions import before_change, files_in, fill_disk, forked, kill, settled, status_of

from bayesrtl.boards import PARTS
from bayesrtl.golden import InputError, load_model, save_model
from bayesrtl.golden.files import locked, replacing
from bayesrtl.rtl_gen import core_verilog, generate, generation, open_project, project
from factories import project_for, random_model

pytestmark = pytest.mark.xdist_group("folders")
MODEL = "model.safetensors"


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    """A folder, a call that adds, replaces and removes files in it, and its files after that."""
    root, model = tmp_path_factory.mktemp("change"), random_model([4, 3], seed=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(project, "core_verilog", cache(core_verilog))
        project_for(random_model([3, 2, 2]), root / "before")
        project_for(model, shutil.copytree(root / "before", root / "after"))
        yield root / "before", lambda folder: project_for(model, folder), files_in(root / "after")


def struck(change, root, strike):
    """A copy of the folder and an exit status for each step at which `strike` can come."""
    original, write, _ = change

    def work(folder, step):
        steps = []
        before_change(folder, step, lambda event: steps.append(event) or strike(event))
        try:
            write(folder)
        except OSError as error:
            sys.exit(error.errno if error.filename.startswith(str(folder)) else 1)
        sys.exit(0 if steps else 99)

    for step in count():
        folder = shutil.copytree(original, root / str(step))
        if (status := status_of(forked(work, folder, step))) == 99:
            return
        yield folder, status


def test_a_kill_at_any_step_leaves_the_old_folder_or_the_new(change, tmp_path):
    original, write, after = change
    before, seen = files_in(original), []
    for folder, status in struck(change, tmp_path, kill):
        assert status == -signal.SIGKILL
        assert (folder / MODEL).read_bytes() in (before[MODEL], after[MODEL])
        open_project(folder).require_current_memories()
        seen.append([before, after].index(settled(folder)))
        write(folder)
        assert files_in(folder) == after  # with nothing left of the killed one
    assert seen == sorted(seen) and seen.count(0) > 5 and seen.count(1) > 5


def test_a_full_disk_at_any_step_changes_nothing(change, tmp_path):
    before, statuses = files_in(change[0]), []
    for folder, status in struck(change, tmp_path, fill_disk):
        assert files_in(folder) == {errno.ENOSPC: before, 0: change[2]}[status]
        statuses.append(status)
    assert statuses.count(errno.ENOSPC) > 5


def test_a_write_that_stops_half_way_keeps_the_model_and_names_its_file(tmp_path):
    save_model(random_model([3, 2]), tmp_path)
    before = files_in(tmp_path)

    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with pytest.raises(OSError, match=f"/{MODEL}'"):
            save_model(random_model([4, 2]), tmp_path)

    assert status_of(forked(work)) == 0 and files_in(tmp_path) == before


def test_what_a_killed_writer_left_goes_and_a_live_ones_stays(tmp_path):
    path = tmp_path / "out [1].csv"

    def write(then):
        with replacing(path) as temporary:
            temporary.write_text("whole")
            then(temporary)

    assert status_of(forked(write, kill)) == -signal.SIGKILL and len(files_in(tmp_path)) == 1
    write(lambda ours: status_of(forked(write, id)) == 0 and ours.stat())
    assert files_in(tmp_path) == {path.name: b"whole"}


def test_a_model_saved_during_generate_is_not_lost(tmp_path, monkeypatch):
    save_model(random_model([3, 2]), tmp_path)
    plan, saving = generation.plan, []
    with ThreadPoolExecutor(1) as other:

        def slow_plan(*arguments, **options):
            saving.append(other.submit(save_model, random_model([5, 2]), tmp_path))
            with pytest.raises(TimeoutError):
                saving[0].result(0.3)
            return plan(*arguments, **options)

        monkeypatch.setattr(generation, "plan", slow_plan)
        generate(tmp_path, PARTS["xc7a35t"])
        saving[0].result()
    assert load_model(tmp_path).network.inputs == 5


def test_a_second_command_says_that_it_waits(tmp_path):
    waiting = Event()

    def second():
        with locked(tmp_path, lambda task, *_: "Waiting" in task and waiting.set()):
            return "done"

    with ThreadPoolExecutor(1) as other:
        with locked(tmp_path), locked(tmp_path / "."):
            result = other.submit(second)
            assert waiting.wait(60) and not result.done()
        assert result.result(60) == "done"


def test_a_journal_cannot_reach_outside_its_folder(tmp_path):
    (mine := tmp_path / "mine").write_text("kept")
    save_model(random_model([3, 2]), tmp_path / "model")
    journal = {"pid": 1, "new": [], "old": ["../mine"]}
    (tmp_path / "model/.bayesrtl-journal").write_text(json.dumps(journal))
    with pytest.raises(InputError, match="journal is damaged"):
        save_model(random_model([3, 2]), tmp_path / "model")
    assert mine.exists()
