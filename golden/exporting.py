"""Memory images as files, with their manifest."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .contents import memory_images
from .errors import InputError
from .files import FileSet, is_ours, locked, require_writable
from .formats import LayerSpec
from .manifest import describe
from .mapping import Mapping
from .memories import MemoryImage
from .model import Model

MANIFEST = "manifest.json"
DESIGN_FILE = "rtl/design.json"

JSON_MARK = b'"generator": "bayesrtl"'


def _hex_words(image: MemoryImage) -> list[str]:
    digits = -(-image.layout.width // 4)
    return [word[::-1].tobytes().hex()[-digits:] for word in image.words()]


def _mem(image: MemoryImage) -> bytes:
    return "".join(f"{word}\n" for word in _hex_words(image)).encode()


def _coe(image: MemoryImage) -> bytes:
    words = ",\n".join(_hex_words(image))
    return f"memory_initialization_radix=16;\nmemory_initialization_vector=\n{words};\n".encode()


def _npz(image: MemoryImage) -> bytes:
    buffer = io.BytesIO()
    arrays: dict[str, Any] = image.values
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


FORMATS: dict[str, Callable[[MemoryImage], bytes]] = {
    "mem": _mem,
    "coe": _coe,
    "bin": lambda image: image.words().tobytes(),
    "npz": _npz,
}


def _listed_files(folder: Path) -> set[Path]:
    """The files that an earlier export wrote, and that are therefore ours to replace."""
    manifest = folder / MANIFEST
    require_writable(manifest, JSON_MARK)
    if not manifest.exists():
        if (orphan := folder / "live_outputs.mem").exists():
            raise InputError(f"{orphan} has no {MANIFEST} to say whose it is: delete {folder}")
        return set()
    try:
        memories = json.loads(manifest.read_bytes())["memories"]
        names = {name for memory in memories for name in memory["sha256"]}
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{manifest} is damaged ({error}): delete {folder}") from error
    return {manifest} | {path for path in folder.iterdir() if path.name in names}


def memory_files(model: Model, folder: Path | str, formats: Iterable[str] = ()) -> FileSet:
    """What `folder/mem` should hold: `formats`, and any exported before, so that none is stale."""
    target = Path(folder) / "mem"
    wanted = set(formats)
    if unknown := wanted - set(FORMATS):
        raise InputError(f"unknown format {min(unknown)!r}: choose from {', '.join(FORMATS)}")
    ours = _listed_files(target)
    wanted |= _formats_of(ours)
    return FileSet(_contents(model, memory_images(model.network), target, wanted), ours)


def _formats_of(files: set[Path]) -> set[str]:
    return {path.suffix[1:] for path in files} & set(FORMATS)


def _contents(
    model: Model, images: list[MemoryImage], target: Path, wanted: set[str]
) -> dict[Path, bytes]:
    contents: dict[Path, bytes] = {}
    memories = []
    for image in images:
        files = {f"{image.layout.name}.{kind}": FORMATS[kind](image) for kind in sorted(wanted)}
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        memories.append({**asdict(image.layout), "width": image.layout.width, "sha256": sums})
        contents |= {target / name: data for name, data in files.items()}
    manifest = json.dumps(describe(model, memories), indent=1).encode() + b"\n"
    return {target / MANIFEST: manifest, **contents}


def built_for(folder: Path | str) -> tuple[tuple[LayerSpec, ...], tuple[Mapping, ...], bool]:
    """The specs and the mappings of the Verilog in `folder`, and whether it is a regression's."""
    design = json.loads((Path(folder) / DESIGN_FILE).read_bytes())
    specs = tuple(LayerSpec.from_dict(layer["spec"]) for layer in design["layers"])
    return specs, tuple(Mapping(**k["mapping"]) for k in design["layers"]), design["regression"]


def require_matching_verilog(model: Model, folder: Path | str) -> None:
    """Raise `InputError` if `folder` holds Verilog that cannot run this model's memories."""
    path = Path(folder) / DESIGN_FILE
    if not is_ours(path, JSON_MARK):
        return
    specs, mappings = zip(*((k.spec, k.mapping) for k in model.network.layers), strict=True)
    with suppress(KeyError, TypeError, ValueError):
        if built_for(folder) == (specs, mappings, model.network.regression):
            return
    raise InputError(
        f"{path.parent} was made for another model or by an older bayesrtl: run `bayesrtl generate`"
    )


def export(model: Model, folder: Path | str, format: str = "mem") -> list[Path]:
    """Write the memories to `folder/mem` as `mem`, `coe`, `bin` or `npz`, with their manifest."""
    with locked(folder):
        require_matching_verilog(model, folder)
        files = memory_files(model, folder, [format])
        files.write(folder)
    return [path for path in files.contents if path.suffix in (f".{format}", ".json")]


def differing_memories(model: Model, folder: Path | str) -> list[str]:
    """The `.mem` files whose words are not the model's, and the manifest if it is not.

    A file that is missing, short or malformed raises `InputError`, since tools read such a file
    without complaint and fill the rest with zeros or X.
    """
    differing, images = [], memory_images(model.network)
    target = Path(folder) / "mem"
    manifest = target / MANIFEST
    listed = _listed_files(target) if manifest.is_file() else set()
    expected = _contents(model, images, target, {"mem", *_formats_of(listed)})
    for layout in (image.layout for image in images):
        path = target / layout.file
        if not path.is_file():
            raise InputError(f"{path} is missing: run `bayesrtl generate`")
        words = path.read_bytes().lower().split()
        if len(words) != layout.depth:
            raise InputError(f"{path} has {len(words)} words where {layout.depth} are needed")
        for address, word in enumerate(words):
            if not re.fullmatch(rb"[0-9a-f]+", word):
                raise InputError(f"{path}: word {address} is not hexadecimal")
        if [int(word, 16) for word in words] != [int(word, 16) for word in expected[path].split()]:
            differing.append(layout.file)
    if not manifest.is_file() or manifest.read_bytes().split() != expected[manifest].split():
        differing.append(MANIFEST)
    return differing
