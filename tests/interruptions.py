"""Commands in processes of their own, killed or starved: for the tests and benchmarks/kills.py."""

import errno
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from bayesrtl.golden.files import locked

MARK = "BAYESRTL_TEST_MARK"
_CHANGES = ("os.rename", "os.remove", "os.mkdir")


def forked(work, *arguments):
    """Started. Whatever it starts in turn has its id in the variable `MARK`."""

    def marked():
        os.environ[MARK] = str(os.getpid())
        work(*arguments)

    process = multiprocessing.get_context("fork").Process(target=marked)
    process.start()
    return process


def status_of(process, seconds=120):
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode


def descendants(process):
    """Their ids and names. They are found by their mark, since an orphan has another parent."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"\0{MARK}={process.pid}\0".encode() in b"\0" + (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def on_change(folder, call):
    """From now on in this process, `call` comes before each change to the files in `folder`."""

    def hook(event, arguments):
        changes = event in _CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
        if changes and str(arguments[0]).startswith(str(folder)):
            call(event)

    sys.addaudithook(hook)


def before_change(folder, number, strike):
    numbers = count()
    on_change(folder, lambda event: next(numbers) == number and strike(event))


def kill(_):
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(event):
    if event == "open":  # renaming and removing need no room
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def files_in(folder, pattern="*"):
    paths = (path for path in Path(folder).rglob(pattern) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def settled(folder):
    """The files as the next command finds them."""
    with locked(folder):
        return files_in(folder, "[!.]*")
