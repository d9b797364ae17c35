"""Which steps have run on a folder as it is now. Nothing here needs Amaranth, or opens a model."""

import errno
import hashlib
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from ..golden.cache import digest
from ..golden.files import locked
from ..golden.records import outdated_page, read_record, record_file, require_recordable
from ..golden.storage import MODEL_FILE
from .tools import ICARUS, VERILATOR, YOSYS, Tool

P = ParamSpec("P")
T = TypeVar("T")

MODEL, VERILOG, MEMORIES = "the model", "the Verilog", "the memories"
TOP_LEVEL, PROJECT = "the top level", "the board's project"

_FILES = {
    MODEL: (MODEL_FILE,),
    VERILOG: ("rtl/*.v", "rtl/design.json"),
    MEMORIES: ("mem/*.mem", "mem/manifest.json"),
    TOP_LEVEL: ("board/*.v", "board/board.json"),
    PROJECT: ("board/*.*", "*.core"),
}
_EXPORTED = rb'"sha256": \{[^}]*\}'  # the manifest's lists, which exporting another format extends
_PACKAGES = ("golden", "training", "rtl_gen", "boards", "sim", "cli")


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")


def files_digest(paths: Mapping[str, Path]) -> str:
    """Of files of any size, under these names."""
    hashes = {}
    for name, path in paths.items():
        with path.open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").digest()
    return digest(hashes)


@cache
def _own_digest() -> str:
    """Of our source, since two checkouts can differ under one version number."""
    root = Path(__file__).parent.parent
    paths = (path for package in _PACKAGES for path in (root / package).rglob("*.*"))
    return files_digest(
        {str(k.relative_to(root)): k for k in paths if "__pycache__" not in k.parts and k.is_file()}
    )


def _digest(folder: Path, part: str) -> str:
    paths = (path for pattern in _FILES[part] for path in folder.glob(pattern) if path.is_file())
    contents = {path.name: path.read_bytes() for path in paths}
    if "manifest.json" in contents:
        contents["manifest.json"] = re.sub(_EXPORTED, b"", contents["manifest.json"])
    return digest(contents)


@dataclass(frozen=True)
class Record:
    """What a step found when it last ran."""

    result: Any
    settings: dict[str, Any]
    passed: bool
    when: str
    subject: dict[str, str]
    """The digest or the version of each thing that it depended on."""
    changed: list[str]
    """Those that have changed since. With any, the record is out of date."""


@dataclass(frozen=True)
class Step:
    """Work whose result follows from these `parts` of a folder, these `tools`, and our source."""

    name: str
    parts: tuple[str, ...] = ()
    tools: tuple[Tool, ...] = ()

    def subject(self, folder: Path | str) -> dict[str, str]:
        """A tool that is not installed has no say, so a folder can be read on another machine."""
        with locked(folder):
            found = {part: _digest(Path(folder), part) for part in self.parts}
        versions = {tool.name: tool.version() for tool in self.tools if tool.find()}
        return found | versions | {"bayesrtl": _own_digest()}

    def read(self, folder: Path | str) -> Record | None:
        with locked(folder):
            if (fields := read_record(folder, self.name)) is None:
                return None
            then, now = fields["subject"], self.subject(folder)
        return Record(**fields, changed=[part for part in now if then.get(part) != now[part]])

    def current(self, folder: Path | str, **settings: object) -> Record | None:
        """Its record, if running it again with these `settings` would find the same."""
        record = self.read(folder)
        return record if record and not record.changed and record.settings == settings else None

    def keep(
        self,
        folder: Path | str,
        result: object,
        settings: Mapping[str, object],
        *,
        passed: bool = True,
        subject: dict[str, str] | None = None,
    ) -> None:
        """Record `result`, unless the folder is no longer the `subject` that it is of."""
        with locked(folder):
            now, last = self.subject(folder), self.read(folder)
            # A failure stands against a pass of other, perhaps easier, tests.
            refuted = last and not (last.changed or last.passed or last.settings == settings)
            if (subject or now) != now or (passed and refuted):
                return
            fields = {"when": timestamp(), "passed": passed, "settings": settings, "subject": now}
            files = record_file(folder, self.name, fields | {"result": result})
            try:
                (files if passed else files | outdated_page(folder)).write(folder)
            except OSError as error:  # a folder that can only be read can still be checked
                if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                    raise

    def begin(self, folder: Path | str, **settings: object) -> Callable[..., None]:
        """A call that records a result and whether it passed, of the folder as it is now."""
        require_recordable(folder, self.name)
        before = self.subject(folder)
        return lambda result, passed=True: self.keep(
            folder, result, settings, passed=passed, subject=before
        )

    def recorded(
        self, *settings: str, unless: str = ""
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """For a function of a `folder` that returns a dataclass with `passed`.

        `settings` are the arguments that decide its result. With the argument `unless`, it does
        only a part of the step, which is not recorded.
        """

        def decorate(function: Callable[P, T]) -> Callable[P, T]:
            @wraps(function)
            def run(*args: P.args, **kwargs: P.kwargs) -> T:
                call = inspect.signature(function).bind(*args, **kwargs)
                call.apply_defaults()
                given = call.arguments
                part = given.get(unless)
                # It may be an array, which has no truth value.
                if not Path(given["folder"]).is_dir() or (part is not None and len(part)):
                    return function(*args, **kwargs)
                keep = self.begin(given["folder"], **{k: given[k] for k in settings})
                result: Any = function(*args, **kwargs)
                keep(asdict(result), result.passed)
                return result  # type: ignore[no-any-return]

            return run

        return decorate


CORE = MODEL, VERILOG, MEMORIES

GENERATE = Step("generate", (*CORE, PROJECT))
VERIFY = Step("verify", CORE, (ICARUS, VERILATOR))
NETLIST = Step("netlist", (*CORE, TOP_LEVEL), (YOSYS, VERILATOR))
SYNTH = Step("synth", (*CORE, TOP_LEVEL), (YOSYS,))
ROUTE = Step("route", (*CORE, PROJECT))
