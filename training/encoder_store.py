"""From an encoder's name to its graph in the cache, made again whenever its files change."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..golden import InputError
from ..golden.aliases import Progress
from ..golden.cache import cache_folder, digest
from ..golden.files import locked, write_atomically
from .encoder_graph import FILES, SETTINGS

_VERSION = 1
"""Of a graph's files, and of how a text is embedded."""


@dataclass(frozen=True)
class Stored:
    key: str
    """Changes with anything that decides an embedding, and not with where the encoder lies."""
    graph: str | None
    """Its folder. None if only sentence-transformers can run the encoder."""
    source: str
    """The folder that it came from."""
    stamp: str
    """Of `source`, at the time."""
    accelerated: bool = False
    """Whether sentence-transformers runs it on a GPU here."""

    @property
    def current(self) -> bool:
        whole = not self.graph or all(Path(self.graph, name).is_file() for name in FILES)
        return whole and _stamp(Path(self.source)) == self.stamp


def _files(folder: Path) -> list[Path]:
    """But for hidden ones, such as a clone's history."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += (Path(parent, name) for name in names if not name.startswith("."))
    return sorted(filter(Path.is_file, found))


def _stamp(folder: Path) -> str:
    """Quick. No tool sets back the time of a file's last change, as some do its mtime."""
    stats = {str(path): path.stat() for path in _files(folder)}
    return digest({}, [(k, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for k, s in stats.items()])


def _key(folder: Path) -> str:
    hashes = {}
    for path in _files(folder):
        with path.open("rb") as file:
            hashes[str(path.relative_to(folder))] = hashlib.file_digest(file, "sha256").digest()
    return digest(hashes, _VERSION)


def stored(name: str, progress: Progress) -> Stored:
    """`name` is on the hub, or an absolute folder. The hub is asked only the first time."""
    root = (cache_folder() / "encoders").resolve()
    note = root / f"{digest({}, name, str(root), _VERSION)}.json"
    if found := _noted(note):
        return found
    if (Path(name).is_absolute() or name.startswith(".")) and not Path(name).exists():
        raise InputError(f"there is no encoder at {name}: give its folder with --encoder")
    root.mkdir(0o700, parents=True, exist_ok=True)
    with locked(root, progress):
        if not (found := _noted(note)):
            progress("Preparing the encoder, once", 0, 1)
            found = _store(name, root)
            write_atomically({note: json.dumps(asdict(found)).encode()})
            _prune(root)
            progress("Preparing the encoder, once", 1, 1)
    return found


def _prune(root: Path) -> None:
    """Remove the graphs of encoders that have changed since."""
    notes = "".join(note.read_text() for note in root.glob("*.json"))
    for graph in root.glob(f"*/{SETTINGS}"):
        if graph.parent.name not in notes:
            shutil.rmtree(graph.parent)


def _noted(note: Path) -> Stored | None:
    with suppress(FileNotFoundError, TypeError, ValueError):
        if (found := Stored(**json.loads(note.read_bytes()))).current:
            return found
    return None


def _store(name: str, root: Path) -> Stored:
    local = Path(name) if Path(name).is_absolute() else None
    stamp = _stamp(local) if local else ""  # before it is read, so that no later edit is missed
    if local and (local / SETTINGS).is_file():  # from `save_encoder`
        return Stored(_key(local), name, name, stamp)
    from .encoder_original import Original

    loaded, scratch = Original(name), root / "scratch"
    source = local or loaded.downloads()
    stamp = stamp or _stamp(source)
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed command left
    try:
        loaded.save(scratch / "saved")
        graph = root / (key := _key(scratch / "saved"))
        (made := scratch / "graph").mkdir()
        if not all((graph / file).is_file() for file in FILES):
            shutil.rmtree(graph, ignore_errors=True)
            if loaded.convert(made):
                made.rename(graph)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    folder = str(graph) if graph.exists() else None
    return Stored(key, folder, str(source), stamp, loaded.accelerated)
