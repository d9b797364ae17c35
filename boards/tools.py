"""The open tools that verification and synthesis run, and installing them without root."""

import asyncio
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from ..golden import InputError
from ..golden.aliases import Progress, no_progress
from ..golden.cache import cache_folder

_COMPLETE = "installed"


@cache
def _version(program: str, flag: str) -> str:
    asked = "puts [info patchlevel]"  # of tclsh, which has no such flag
    done = subprocess.run([program, flag], input=asked, capture_output=True, text=True, check=False)
    found = re.search(r"\d+\.\d+", done.stdout)
    return found[0] if found else "0.0"


def require_plain_cache() -> None:
    if " " in str(folder := cache_folder()):
        raise InputError(
            f"Verilator cannot build in {folder}: set BAYESRTL_CACHE to a path with no spaces"
        )


@dataclass(frozen=True)
class Tool:
    name: str
    version_flag: str
    oldest: tuple[int, int]
    package: str | None = None
    """On conda-forge, if it is not `name`."""

    @property
    def prefix(self) -> Path:
        return cache_folder() / "tools" / self.name

    def find(self) -> Path | None:
        """The program on PATH if it is new enough, or else the one that `install_tools` left."""
        program, flag = shutil.which(self.name), self.version_flag
        if program and tuple(map(int, _version(program, flag).split("."))) >= self.oldest:
            return Path(program)
        return self.prefix / "bin" / self.name if (self.prefix / _COMPLETE).exists() else None

    def require(self) -> Path:
        if program := self.find():
            return program
        oldest = ".".join(map(str, self.oldest))
        raise InputError(f"{self.name} {oldest} or newer is needed: run `bayesrtl tools install`")

    def version(self) -> str:
        return _version(str(self.require()), self.version_flag)

    def environment(self) -> dict[str, str]:
        """The environment with this tool, and the compiler that came with it, first on PATH."""
        path = os.pathsep.join([str(self.require().parent), os.environ.get("PATH", os.defpath)])
        return {**os.environ, "PATH": path}

    async def _install(self) -> None:
        import rattler

        specs = [f"{self.package or self.name}>={self.oldest[0]}.{self.oldest[1]}"]
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual)
        await rattler.install(records, self.prefix, show_progress=False)
        (self.prefix / _COMPLETE).touch()


ICARUS = Tool("iverilog", "-V", (12, 0))
VERILATOR = Tool("verilator", "--version", (5, 36))  # the oldest cocotb takes
YOSYS = Tool("yosys", "-V", (0, 50))
TCLSH = Tool("tclsh", "-", (8, 5), package="tk")  # runs the Vivado script where there is no Vivado


def install_tools(progress: Progress = no_progress) -> dict[str, Path]:
    """Install from conda-forge each tool that is missing or too old. Returns where they all are."""
    tools = ICARUS, VERILATOR, YOSYS, TCLSH
    require_plain_cache()
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / "tools.lock"):
        for done, tool in enumerate(tools):
            if not tool.find():
                progress("Installing tools", done, len(tools))
                try:
                    asyncio.run(tool._install())
                except Exception as error:  # rattler's errors share no base class
                    raise InputError(f"cannot install {tool.name}: {error}") from error
    return {tool.name: tool.require() for tool in tools}
