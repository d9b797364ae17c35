"""Other programs, which end when we do, however we end, and so does all that they start."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

Command = Sequence[str | Path]
T = TypeVar("T")

# Its input ends when we close it or die, even by SIGKILL. It then kills its process group.
_KEEPER = ("/bin/sh", "-c", "read _; kill -s KILL 0")
TICK = 0.25
_thread = threading.local()


@contextmanager
def started(command: Command, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """`Popen`, but the program and its children are killed when the block or this process ends."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with ExitStack() as stack:
        keeper = None
        if os.name == "posix":
            keeper = subprocess.Popen(_KEEPER, stdin=subprocess.PIPE, process_group=0)
            options["process_group"] = stack.enter_context(keeper).pid
        process = stack.enter_context(subprocess.Popen(command, **options))
        try:
            yield process
        finally:
            if keeper:
                os.killpg(keeper.pid, signal.SIGKILL)
            process.kill()


def stop_if_unwanted() -> None:
    """For a job of `side_by_side` to call while it waits."""
    if (unwanted := getattr(_thread, "unwanted", None)) and unwanted.is_set():
        raise CancelledError


def run(
    command: Command,
    folder: Path,
    env: Mapping[str, str] | None = None,
    *,
    seconds: float = float("inf"),
    progressed: Callable[[], bool] = lambda: False,
) -> tuple[int, str]:
    """The program's exit status, and all that it printed.

    Raises `TimeoutError` after `seconds` in which `progressed` was never true. Ticks are counted,
    so that a machine's sleep is not taken for a hang.
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    with started(command, cwd=folder, env=env, **pipes) as process:
        idle = 0.0
        while idle < seconds:
            stop_if_unwanted()
            with suppress(subprocess.TimeoutExpired):
                printed, _ = process.communicate(timeout=TICK)
                return process.returncode, printed
            idle = 0 if progressed() else idle + TICK
    raise TimeoutError


def ending(status: int) -> str:
    """An exit status in words."""
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"


def _as_they_end(indices: dict[Future[T], int]) -> Iterator[tuple[int, T]]:
    """In ticks: a Ctrl-C that the system gives to another thread does not end a wait."""
    while indices:
        for future in wait(indices, TICK, FIRST_COMPLETED).done:
            yield indices.pop(future), future.result()


@contextmanager
def side_by_side(jobs: Sequence[Callable[[], T]]) -> Iterator[Iterator[tuple[int, T]]]:
    """Each job's index and result, as it ends. Leaving the block stops what the others `run`."""
    unwanted = threading.Event()
    pool = ThreadPoolExecutor(
        cores(), initializer=setattr, initargs=(_thread, "unwanted", unwanted)
    )
    try:
        yield _as_they_end({pool.submit(job): index for index, job in enumerate(jobs)})
    finally:
        unwanted.set()
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    """That this process may use, which in a container are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
