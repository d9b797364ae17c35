"""Taking turns at an entry of the cache, which another command may hold for minutes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..golden.processes import TICK, stop_if_unwanted


@contextmanager
def turn(path: Path) -> Iterator[None]:
    """Hold the lock file `path`. A job that is no longer wanted stops waiting for it."""
    lock = FileLock(path, timeout=TICK)
    while not lock.is_locked:
        stop_if_unwanted()
        with suppress(Timeout):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
