"""One command's run: its progress bars, its output and its exit status."""

import json
import sys
from dataclasses import dataclass, replace
from io import TextIOWrapper
from types import TracebackType
from typing import Any, Self

from rich import progress as bars
from rich.console import Console

from ..golden import CheckError, InputError
from .layout import printable

CHECK_FAILED, BAD_INPUT = 1, 2


def _shown(text: str) -> str:
    """A user's name must not move the cursor, or give the terminal any other command."""
    return "\n".join(map(printable, text.split("\n")))


@dataclass(frozen=True)
class Result:
    """What a step found, for programs and for people."""

    step: str
    fields: dict[str, Any]
    text: str
    passed: bool = True

    def reused(self, when: str) -> "Result":
        """As the result of a step that was not done again."""
        text = f"Nothing has changed since {self.step} ran at {when}:\n{self.text}"
        return replace(self, fields=self.fields | {"reused": True}, text=text)


class Session:
    """Results go to standard output. Progress and errors go to standard error."""

    def __init__(self, as_json: bool, *, nested: bool = False) -> None:
        self._as_json, self._nested = as_json, nested
        self._fields: dict[str, Any] = {}
        self._announced: set[str] = set()
        self._task: tuple[str, bars.TaskID] | None = None
        self._bars = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        if isinstance(sys.stdout, TextIOWrapper):  # a user's names may lie outside its encoding
            sys.stdout.reconfigure(errors="backslashreplace")
        return self

    def progress(self, task: str, done: int, total: int) -> None:
        if self._task is None or self._task[0] != task:
            self._clear()
            self._task = task, self._bars.add_task(task)
            if self._bars.console.is_terminal:
                self._bars.start()
            elif task not in self._announced:
                self._announced.add(task)
                print(f"{task}...", file=sys.stderr, flush=True)
        self._bars.update(self._task[1], completed=done, total=total)

    def _clear(self) -> None:
        if self._task is not None:
            if self._bars.live.is_started:
                self._bars.stop()
            self._bars.remove_task(self._task[1])
            self._task = None

    def show(self, result: Result) -> None:
        """Print a result. One that did not pass ends the command."""
        self._clear()
        self._fields |= {result.step: result.fields} if self._nested else result.fields
        if not self._as_json:
            print(_shown(result.text), end="\n\n" if self._nested else "\n", flush=True)
        if not result.passed:
            raise CheckError(f"{result.step} failed")

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._clear()
        if isinstance(error, MemoryError):
            error = InputError(f"there is not enough memory. {error}".strip())
        if error is not None and not isinstance(error, InputError | CheckError | OSError):
            return
        if error is not None:
            print(_shown(f"error: {error}"), file=sys.stderr)
            self._fields["error"] = str(error)
        if self._as_json:
            print(json.dumps(self._fields, default=str))
        if error is not None:
            sys.exit(CHECK_FAILED if isinstance(error, CheckError) else BAD_INPUT)
