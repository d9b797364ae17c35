"""Simulator builds, cached by their sources. Memories load at run time, so weights share one."""

import errno
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from ..boards.tools import VERILATOR, Tool, require_plain_cache
from ..boards.turns import turn
from ..golden import CheckError
from ..golden.cache import cache_folder, digest
from ..golden.processes import Command, cores, ending, run

_KEPT_BUILDS = 200
_COMPLETE = "complete"
_RULES = "verilated.mk"
# Each file costs the compiler half a second. Functions keep the size that Verilator gives them.
_FEW_FILES = ("--output-split", "100000", "--output-split-cfuncs", "20000")


def run_build(command: Command, folder: Path, tool: Tool) -> None:
    # An outer make's flags and variables are not meant for ours.
    env = {k: v for k, v in tool.environment().items() if k not in ("MAKEFLAGS", "MFLAGS")}
    status, printed = run(command, folder, env | {"LC_ALL": "C", "TMPDIR": str(folder)})
    if not status:
        return
    if (full := os.strerror(errno.ENOSPC)) in printed:
        raise OSError(errno.ENOSPC, full, str(folder))
    lines = printed.strip().splitlines() or [f"it ended with {ending(status)}"]
    errors = [line for line in lines if "error" in line.lower()] or lines[-5:]
    raise CheckError(f"{tool.name} cannot compile the Verilog:\n" + "\n".join(errors[:5]))


def cached_build(
    contents: Mapping[str, bytes], tool: Tool, settings: object, build: Callable[[Path], None]
) -> Path:
    """A folder in which `build` has run on `contents`."""
    root = cache_folder() / "builds"
    folder = root / digest(contents, tool.name, tool.version(), settings)
    root.mkdir(parents=True, exist_ok=True)
    with turn(folder.with_suffix(".lock")):
        if (folder / _COMPLETE).exists():
            (folder / _COMPLETE).touch()
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir()
            for name, data in contents.items():
                (folder / name).write_bytes(data)
            build(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        for leftover in {*folder.glob("*.o"), *folder.glob("Vcore*")}:
            leftover.unlink()
        (folder / _COMPLETE).touch()
    with turn(root / "prune.lock"):
        used = sorted(root.glob(f"*/{_COMPLETE}"), key=lambda marker: marker.stat().st_mtime)
        for marker in used[:-_KEPT_BUILDS]:
            marker.unlink()  # first, so that a kill leaves no half of a build that looks whole
            shutil.rmtree(marker.parent, ignore_errors=True)
            marker.parent.with_suffix(".lock").unlink(missing_ok=True)
    return folder


def verilated_with(
    main: bytes,
    sources: Mapping[str, bytes],
    top: str,
    options: Sequence[str],
    library: Path | None = None,
) -> Path:
    """The program of C++ source `main`, which knows module `top` as class `Vcore`.

    `options` go to Verilator. The program is linked with the shared `library`.
    """
    require_plain_cache()
    rules = files(__package__).joinpath(_RULES).read_bytes()
    command = [
        *("--cc", "--exe", "-O3", "-Wno-fatal", "-Mdir", ".", "--prefix", "Vcore"),
        *("--top-module", top, *options, *(f"./{name}" for name in sources)),
    ]
    # Through a link beside the program: make takes no path with spaces, and a cache may be moved.
    linked = [f"USER_LDLIBS=-Llibs -l:{library.name} -Wl,-rpath,'$$ORIGIN/libs'"] if library else []

    def build(folder: Path) -> None:
        verilator = VERILATOR.require()
        if library:
            (folder / "libs").symlink_to(library.parent)
        run_build([verilator, *command], folder, VERILATOR)
        name = digest({_RULES: rules}, verilator, verilator.stat().st_mtime)
        (shared := cache_folder() / "verilator" / name).mkdir(parents=True, exist_ok=True)
        make = ["make", f"-j{cores()}", "-f", _RULES, f"SHARED={shared}", *linked]
        with turn(shared / "lock"):
            make += [] if any(shared.glob("*.o")) else ["FIRST=1"]
            run_build([*make, "shared"], folder, VERILATOR)
        run_build([*make, "program"], folder, VERILATOR)

    contents = {**sources, "main.cpp": main, _RULES: rules}
    return cached_build(contents, VERILATOR, (command, library, linked), build) / "program"


def verilated(loop: str, sources: Mapping[str, bytes], top: str, options: Sequence[str]) -> Path:
    """The program that `<loop>.cpp` makes with module `top`."""
    main = files(__package__).joinpath(f"{loop}.cpp").read_bytes()
    return verilated_with(main, sources, top, [*_FEW_FILES, *options])
