"""Writing outputs: whole or not at all, one command at a time, and never over another's file."""

import glob
import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .aliases import Progress, no_progress
from .errors import InputError

_HEAD_BYTES = 1024
_JOURNAL = ".bayesrtl-journal"
_held: set[tuple[int, Path]] = set()


def is_ours(path: Path, mark: bytes, head: int = _HEAD_BYTES) -> bool:
    """Whether the pattern `mark` is found near the file's start, as in all ours of its kind."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(mark, file.read(head)) is not None


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists and bayesrtl did not write it: move it, or write elsewhere")


def require_writable(path: Path, mark: bytes, head: int = _HEAD_BYTES) -> None:
    """Raise `InputError` if `path` holds something that we did not write."""
    empty = path.is_file() and not path.stat().st_size
    if path.exists() and not empty and not is_ours(path, mark, head):
        raise _not_ours(path)
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder")


def _temporary(path: Path, pid: int | str) -> Path:
    return path.with_name(f".{path.name}.{pid}.tmp")


def _sweep(path: Path) -> None:
    """Remove what killed commands left of `path`."""
    for left in path.parent.glob(_temporary(Path(glob.escape(path.name)), "*").name):
        if os.name == "posix" and (pid := left.suffixes[-2][1:]).isdecimal():
            try:
                os.kill(int(pid), 0)  # only asks whether the process exists
            except ProcessLookupError:
                left.unlink(missing_ok=True)
            except (PermissionError, OverflowError):
                continue


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A file to fill beside `path`. After the block it is on the disk, and after an error gone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep(path)
    temporary = _temporary(path, os.getpid())
    try:
        yield temporary
        with temporary.open("ab") as file:
            os.fsync(file.fileno())
    except BaseException as error:
        temporary.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)  # a full disk's error names no file
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to fill, which takes `path`'s place if the block ends without an error."""
    path = path.resolve()  # links stay links
    with _staging(path) as temporary:
        yield temporary
    temporary.replace(path)


def _stage(contents: Mapping[Path, bytes]) -> None:
    """Put all of `contents` beside their paths, or none."""
    with ExitStack() as undo:
        for path, data in contents.items():
            with _staging(path.resolve()) as temporary:
                temporary.write_bytes(data)
            undo.callback(temporary.unlink, missing_ok=True)
        undo.pop_all()


def _put_in_place(path: Path, pid: int) -> None:
    with suppress(FileNotFoundError):  # it is there already
        _temporary(path := path.resolve(), pid).replace(path)


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Replace the files in order, and only once all their new contents are on disk."""
    _stage(contents)
    for path in contents:
        _put_in_place(path, os.getpid())


def write_file(path: Path, data: bytes, *, mark: bytes) -> None:
    require_writable(path, mark)
    write_atomically({path: data})


def _finish_writing(folder: Path) -> None:
    """Carry out the folder's journal, if it has one. Doing so twice does no harm."""
    if not (journal := folder / _JOURNAL).is_file():
        return
    try:
        plan = json.loads(journal.read_bytes())
        pid, new, old = int(plan["pid"]), [*map(Path, plan["new"])], [*map(Path, plan["old"])]
        if any(name.anchor or ".." in name.parts for name in new + old):
            raise ValueError("it names a file outside its folder")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{journal} is damaged ({error}): delete it") from error
    for name in new:
        _put_in_place(folder / name, pid)
    for name in old:
        (folder / name).unlink(missing_ok=True)
    journal.unlink()


@contextmanager
def _exclusively(folder: Path, progress: Progress) -> Iterator[None]:
    """The lock is on the folder itself: it needs no file, and it ends with the process."""
    with ExitStack() as stack:
        # Windows has no such locks, and nor have some network file systems.
        with suppress(ImportError, OSError):
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress(f"Waiting for another command to finish with {folder}", 0, 1)
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


@contextmanager
def locked(folder: Path | str, progress: Progress = no_progress) -> Iterator[None]:
    """Have a model's folder to ourselves, with any writing that a kill cut short completed.

    Hold it from reading the model to saving a changed one, and while reading files that must
    agree. It may be nested. A folder that does not exist yet has nothing to guard.
    """
    folder = Path(folder)
    if (key := (threading.get_ident(), folder.resolve())) in _held or not folder.is_dir():
        yield
        return
    with _exclusively(folder, progress):
        _held.add(key)
        try:
            _finish_writing(folder)
            yield
        finally:
            _held.remove(key)


@dataclass(frozen=True)
class FileSet:
    """New files that together replace `ours`, the files that we wrote before."""

    contents: dict[Path, bytes]
    ours: set[Path]

    def __or__(self, other: "FileSet") -> "FileSet":
        return FileSet(self.contents | other.contents, self.ours | other.ours)

    def write(self, folder: Path | str) -> None:
        """All or none, in the model's `folder`: after a kill, the next `locked` does the rest."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            for path in self.contents:
                if path.is_dir() or (path not in self.ours and path.exists()):
                    raise _not_ours(path)
            new, old = (
                [path.relative_to(folder).as_posix() for path in paths]
                for paths in (self.contents, self.ours - self.contents.keys())
            )
            plan = json.dumps({"pid": os.getpid(), "new": new, "old": old}).encode()
            _stage(self.contents | {folder / _JOURNAL: plan})
            _put_in_place(folder / _JOURNAL, os.getpid())
            _finish_writing(folder)
