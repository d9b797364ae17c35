"""DIR/board: the top level around the core, and the projects that make a bitstream of it."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Unpack

from .. import rtl_gen
from ..golden import InputError
from ..golden.cache import digest
from ..golden.contents import memory_images
from ..golden.files import locked
from ..rtl_gen import Goal, Plan, Project, open_project
from ..rtl_gen.base import TOP
from ..rtl_gen.system import files as wrappers
from ..rtl_gen.verilog import core_modules
from .families import XC7
from .record import FOLDER, RECORD, recorded
from .rendering import render
from .targets import Target


@dataclass(frozen=True)
class System:
    """A project with its top level: the board's, or with no board the core on AXI4-Lite."""

    project: Project
    top: str
    device: str
    board: str | None
    clock_hz: int
    baud: int | None
    reset_level: int | None
    """Of the `reset` port while its button is pressed. None with no button."""
    verilog: list[str]
    """The top level's files in `folder`."""

    @property
    def folder(self) -> Path:
        return self.project.folder / FOLDER

    def sources(self, *, simulated: bool = False) -> dict[str, bytes]:
        """All its Verilog. If `simulated`, the `clock` pin drives the core with no PLL between."""
        paths = [self.folder / name for name in self.verilog]
        if missing := next((path for path in paths if not path.is_file()), None):
            raise InputError(f"{missing} is missing: run `bayesrtl generate`")
        sources = self.project.sources() | {path.name: path.read_bytes() for path in paths}
        if simulated and self.board:
            name = self.project.top
            sources[f"{name}_clock.v"] = render("clock.v", name=name, pll=None, pair=False)
        return sources


def _core_digest(project: Project) -> str:
    return digest({}, project.top, project.part.name, asdict(project.design))


def _encoded(texts: Mapping[str, str]) -> dict[str, bytes]:
    return {name: text.encode() for name, text in texts.items()}


def _top_level(target: Target, project: Project) -> dict[str, bytes]:
    """A board's Verilog, around the UART link."""
    name, board = project.top, target.board
    assert board and target.baud
    link = wrappers.uart_verilog(project.design, name, clock_hz=target.clock_hz, baud=target.baud)
    return _encoded(link) | {
        f"{name}_clock.v": render(
            "clock.v", name=name, pll=target.pll, pair=bool(board.clock_n), family=target.family
        ),
        f"{name}_board.v": render("board.v", name=name, target=target, board=board),
    }


def _project_files(target: Target, name: str) -> dict[str, str]:
    """The template of each constraint file and script."""
    if target.family is XC7:
        files = {f"{name}.xdc": "pins.xdc", "vivado.tcl": "vivado.tcl"}
    else:
        files = {f"{name}.lpf": "pins.lpf"}
    return files | {k: k for k in ("open_flow.sh", "program.sh") if target.board}


def board_files(target: Target, project: Project) -> dict[str, bytes]:
    """All that goes beside `project`'s core, by path in its folder. For `write_project`."""
    name, board = project.top, target.board
    axi = _encoded(wrappers.axi_verilog(project.design, name))
    verilog = _top_level(target, project) if board else axi
    top = f"{name}_board" if board else f"{name}_axi"
    values = {
        "name": name,
        "top": top,
        "target": target,
        "board": board,
        "core": [f"{module}.v" for module in core_modules(project.design, name)],
        "verilog": list(verilog),
        "axi": list(axi),
        "memories": [image.layout.file for image in memory_images(project.model.network)],
    }
    files = verilog | {
        file: render(template, **values) for file, template in _project_files(target, name).items()
    }
    record = {
        "generator": "bayesrtl",
        "top": top,
        "device": target.device.name,
        "board": board and board.name,
        "clock_hz": target.clock_hz,
        "baud": target.baud,
        "reset_level": int(not board.reset.active_low) if board and board.reset else None,
        "usb": asdict(board.usb) if board and board.usb else None,
        "verilog": list(verilog),
        "core_digest": _core_digest(project),
        "digest": digest(files),  # so that the record differs whenever a bitstream would
    }
    files |= axi | _encoded(wrappers.c_driver())
    files[RECORD] = json.dumps(record, indent=1).encode() + b"\n"
    # FuseSoC wants a core's files at or below its core file.
    core_file = {f"{name}.core": render("fusesoc.core", **values)}
    return core_file | {f"{FOLDER}/{file}": data for file, data in files.items()}


def generate(
    folder: Path | str,
    target: Target,
    *,
    name: str = TOP,
    spare_classes: int | None = None,
    **goal: Unpack[Goal],
) -> Plan:
    """`rtl_gen.generate`, and with it `board/` and a FuseSoC core file for `target`."""
    return rtl_gen.generate(
        folder,
        target,
        name=name,
        spare_classes=spare_classes,
        others=target.others,
        beside=partial(board_files, target),
        **goal,
    )


def open_system(folder: Path | str) -> System:
    with locked(folder):
        project = open_project(folder)
        with recorded(folder) as record:
            found = System(project, **{k.name: record[k.name] for k in fields(System)[1:]})
            if not all(re.fullmatch(r"\w+(\.v)?", name) for name in [found.top, *found.verilog]):
                raise ValueError("a name is no module's")
            current = record["core_digest"] == _core_digest(project)
    if not current:
        raise InputError(f"{found.folder} was made for another core: run `bayesrtl generate`")
    return found
