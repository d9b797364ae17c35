"""CIFAR-10's official binary batches, loose or inside their archives."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from math import prod
from pathlib import Path, PurePosixPath

import numpy as np

from ..golden import InputError
from .streams import open_unpacked

CLASSES = (
    "airplane",
    "automobile",
    "bird",
    "cat",
    "deer",
    "dog",
    "frog",
    "horse",
    "ship",
    "truck",
)
IMAGE_SHAPE = (3, 32, 32)
"""Red, green and blue planes, as the files hold them."""

MAX_BYTES = 1 << 28
"""The most that a batch may hold, or an archive unpack to. The whole set is 184 MB."""

_RECORD_BYTES = 1 + prod(IMAGE_SHAPE)
_BATCH = re.compile(r"(data_batch_[1-5]|test_batch)\.bin")
_TEST_BATCH = "test_batch.bin"
_UNPACKED_FOLDER = "cifar-10-batches-bin"


def read_cifar10(folder: Path | str) -> dict[str, np.ndarray]:
    """The batches in `folder`, as the arguments of `Dataset.from_arrays`.

    `x` and `y` join whichever training batches are there, in the order of their numbers, and
    `x_test` and `y_test` are given if the test batch is. Images are `uint8`, of `IMAGE_SHAPE`,
    and labels index `CLASSES`.

    Batches may lie in `folder`, in its `cifar-10-batches-bin`, or in its `cifar*.tar.gz` archives,
    which are read in memory. Copies of one batch must be equal. Raises `InputError`.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    batches: dict[str, np.ndarray] = {}
    origins: dict[str, str] = {}
    for name, origin, data in _find_batches(folder):
        records = _parse(origin, data)
        if not np.array_equal(batches.setdefault(name, records), records):
            raise InputError(f"{origins[name]} and {origin} differ: remove the wrong one")
        origins[name] = origin
    test = batches.pop(_TEST_BATCH, None)
    if not batches:
        raise InputError(
            f"{folder} holds none of data_batch_1.bin to data_batch_5.bin, loose or in a "
            "cifar*.tar.gz archive. It takes CIFAR-10's binary version, not the Python or "
            "Matlab one"
        )
    x, y = _split(np.concatenate([batches[name] for name in sorted(batches)]))
    if test is None:
        return {"x": x, "y": y}
    x_test, y_test = _split(test)
    return {"x": x, "y": y, "x_test": x_test, "y_test": y_test}


def _find_batches(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    """Each batch's name, where it lies, and its bytes."""
    for path in sorted([*folder.glob("*"), *folder.glob(f"{_UNPACKED_FOLDER}/*")]):
        try:
            if _BATCH.fullmatch(path.name):
                _require_size(path, path.stat().st_size)
                yield path.name, str(path), path.read_bytes()
            elif path.name.lower().startswith("cifar") and path.name.endswith(".tar.gz"):
                yield from _archived_batches(path)
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is truncated, damaged or not an archive: {error}") from error
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def _archived_batches(path: Path) -> Iterator[tuple[str, str, bytes]]:
    # Unpacked first, since tarfile neither bounds what it reads nor reaches gzip's checksum.
    with open_unpacked(path) as file:
        unpacked = file.read(MAX_BYTES + 1)
    _require_size(path, len(unpacked))
    with tarfile.open(fileobj=BytesIO(unpacked), mode="r:") as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if member.isfile() and _BATCH.fullmatch(name):
                _require_size(path, member.size)
                batch = archive.extractfile(member)
                assert batch is not None, "a regular file has contents"
                yield name, f"{name} in {path}", batch.read()


def _require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES:,} bytes, too many for CIFAR-10")


def _parse(origin: str, data: bytes) -> np.ndarray:
    """One row a record: the label, then the pixels."""
    if not data or len(data) % _RECORD_BYTES:
        raise InputError(
            f"{origin} is truncated or not a CIFAR-10 batch: it has {len(data):,} bytes, "
            f"and a batch is one or more records of {_RECORD_BYTES:,}"
        )
    records = np.frombuffer(data, np.uint8).reshape(-1, _RECORD_BYTES)
    if (wrong := np.flatnonzero(records[:, 0] >= len(CLASSES))).size:
        raise InputError(
            f"{origin}: record {wrong[0]} has the label {records[wrong[0], 0]}, "
            f"and CIFAR-10's are 0 to {len(CLASSES) - 1}"
        )
    return records


def _split(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return records[:, 1:].copy().reshape(-1, *IMAGE_SHAPE), records[:, 0].astype(np.int64)
