"""A model's folder: writing its Verilog and memories, and opening them again."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..golden import InputError, Model, load_model, save_model
from ..golden.exporting import (
    DESIGN_FILE,
    JSON_MARK,
    differing_memories,
    memory_files,
    require_matching_verilog,
)
from ..golden.files import FileSet, is_ours
from .base import TOP
from .design import CoreDesign
from .resources import Part, Resources
from .verilog import check_name, core_modules, core_verilog, mark


@dataclass(frozen=True)
class Project:
    """A folder with a model, and Verilog that was generated for it."""

    folder: Path
    model: Model
    design: CoreDesign
    top: str
    part: Part

    def sources(self) -> dict[str, bytes]:
        """The core's own files. A user's beside them are no part of it."""
        paths = _verilog_files(self.folder, self.design, self.top)
        if missing := next((path for path in paths if not path.is_file()), None):
            raise InputError(f"{missing} is missing: run `bayesrtl generate`")
        return {path.name: path.read_bytes() for path in paths}

    def memories(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in sorted(self.folder.glob("mem/*.mem"))}

    def require_current_memories(self) -> None:
        if differing := differing_memories(self.model, self.folder):
            raise InputError(
                f"{self.folder / 'mem' / differing[0]} does not hold this model's values: "
                "run `bayesrtl generate`"
            )


def _verilog_files(folder: Path, design: CoreDesign, top: str) -> list[Path]:
    return [folder / "rtl" / f"{module}.v" for module in core_modules(design, top)]


def _read_record(folder: Path) -> tuple[CoreDesign, str, Part]:
    path = folder / DESIGN_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no Verilog: run `bayesrtl generate` first")
    try:
        record = json.loads(path.read_bytes())
        check_name(record["top"])
        part = Part(record["part"]["name"], Resources(**record["part"]["resources"]))
        return CoreDesign.from_dict(record), record["top"], part
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}): run `bayesrtl generate`") from error


def write_project(
    model: Model, design: CoreDesign, folder: Path | str, part: Part, *, name: str = TOP
) -> Project:
    """Write `design`'s Verilog, and the model and its memories under `design`'s mapping."""
    folder = Path(folder)
    model = model.remap([layer.mapping for layer in design.layers])
    if not design.runs(model.network):
        raise InputError("the design was made for other sizes or formats than the model's")
    rtl = folder / "rtl"
    memories = memory_files(model, folder, ["mem"])
    record = {"generator": "bayesrtl", "top": name, "part": asdict(part), **asdict(design)}
    contents = {rtl / file: text.encode() for file, text in core_verilog(design, name).items()}
    contents[folder / DESIGN_FILE] = json.dumps(record, indent=1).encode() + b"\n"
    # A copy that a user made has our header too, so only the names that we wrote are ours.
    written = set(contents)
    with suppress(InputError):
        written |= set(_verilog_files(folder, *_read_record(folder)[:2]))
    ours = {path for path in written if is_ours(path, mark("generate") + b"|" + JSON_MARK)}
    (FileSet(contents, ours) | memories).write()
    save_model(model, folder)
    return Project(folder, model, design, name, part)


def open_project(folder: Path | str) -> Project:
    model, record = load_model(folder), _read_record(Path(folder))
    require_matching_verilog(model, folder)
    return Project(Path(folder), model, *record)
