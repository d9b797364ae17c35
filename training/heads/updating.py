"""`add-class`: a model's folder, with the classes of a file added."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...golden import InputError, Model, load_model
from ...golden.aliases import Progress, no_progress
from ...golden.exporting import MANIFEST, memory_files, require_matching_verilog
from ...golden.files import locked
from ...golden.spares import require_head
from ...golden.storage import model_file
from ..inputs import Examples, Reader
from .choice import new_classes


@dataclass(frozen=True)
class Added:
    model: Model
    classes: tuple[str, ...]
    """The new ones."""
    left_out: int
    """Examples of classes that the model had."""
    stale_verilog: bool
    """Whether the folder's Verilog cannot run the model, which then needs `generate`."""


def add_class(
    folder: Path | str,
    source: Any,
    *,
    encoder: Path | str | None = None,
    encoding: str | None = None,
    progress: Progress = no_progress,
) -> Added:
    """Add the classes of the labelled `source` to the model in `folder`, and renew its memories.

    `source`, `encoder` and `encoding` are as for `read_examples`.
    """
    with locked(folder, progress):
        before = load_model(folder)
        require_head(before)
        found = Reader.of(before, encoder, encoding, progress).examples(source, "classify")
        return _add(Path(folder), before, found, progress)


def _add(folder: Path, before: Model, found: Examples, progress: Progress) -> Added:
    raw, labels = found.taken_by(before)
    names, rows, _ = new_classes(before, raw, labels, found.flags)

    from .adding import add_classes  # torch takes seconds, which a refusal should not wait for

    model, stale = add_classes(before, raw, labels, progress=progress), False
    try:
        require_matching_verilog(model, folder)
    except InputError:
        stale = True
    files = model_file(model, folder)
    if not stale and (folder / "mem" / MANIFEST).exists():
        files |= memory_files(model, folder)
    files.write(folder)
    return Added(model, names, len(raw) - len(rows), stale)
