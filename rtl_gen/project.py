"""A model's folder: writing its Verilog and memories, and opening them again."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..golden import InputError, Model, load_model, save_model
from ..golden.exporting import differing_memories, memory_files
from ..golden.files import FileSet, is_ours
from .base import TOP
from .design import CoreDesign
from .resources import Part, Resources
from .verilog import check_name, core_verilog, mark

_DESIGN_FILE = "design.json"
_DESIGN_MARK = b'"generator": "bayesrtl"'


@dataclass(frozen=True)
class Project:
    """A folder with a model, and Verilog that was generated for it."""

    folder: Path
    model: Model
    design: CoreDesign
    top: str
    part: Part

    def sources(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in sorted(self.folder.glob("rtl/*.v"))}

    def memories(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in sorted(self.folder.glob("mem/*.mem"))}

    def require_current_memories(self) -> None:
        if differing := differing_memories(self.model, self.folder):
            raise InputError(
                f"{self.folder / 'mem' / differing[0]} does not hold this model's values: "
                "run `bayesrtl generate`"
            )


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
    contents[rtl / _DESIGN_FILE] = json.dumps(record, indent=1).encode() + b"\n"
    ours = {path for path in rtl.glob("*.v") if is_ours(path, mark("generate"))}
    ours |= {path for path in rtl.glob(_DESIGN_FILE) if is_ours(path, _DESIGN_MARK)}
    (FileSet(contents, ours) | memories).write()
    save_model(model, folder)
    return Project(folder, model, design, name, part)


def open_project(folder: Path | str) -> Project:
    folder = Path(folder)
    model, path = load_model(folder), folder / "rtl" / _DESIGN_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no Verilog: run `bayesrtl generate` first")
    try:
        record = json.loads(path.read_bytes())
        design, top = CoreDesign.from_dict(record), record["top"]
        part = Part(record["part"]["name"], Resources(**record["part"]["resources"]))
        check_name(top)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}): run `bayesrtl generate`") from error
    if not design.runs(model.network):
        raise InputError(f"{path.parent} was made for another model: run `bayesrtl generate`")
    return Project(folder, model, design, top, part)
