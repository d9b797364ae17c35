"""Finding the four files of a set laid out as MNIST is, and downloading MNIST itself."""

import hashlib
from pathlib import Path

import numpy as np

from ..golden import InputError
from ..golden.cache import cache_folder
from .idx import read_idx
from .streams import open_unpacked

MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
FILES = {
    "x": "train-images-idx3-ubyte",
    "y": "train-labels-idx1-ubyte",
    "x_test": "t10k-images-idx3-ubyte",
    "y_test": "t10k-labels-idx1-ubyte",
}
# Of the unpacked content, since mirrors compress it differently.
MD5 = {
    "x": "6bbc9ace898e44ae57da46a324031adb",
    "y": "a25bea736e30d166cdddb491f175f624",
    "x_test": "2646ac647ad5339dbf082846283269ea",
    "y_test": "27ae3e4e09519cfbb04c329615203637",
}


def read_mnist(folder: Path | None) -> dict[str, np.ndarray]:
    """The set in `folder`, taken as it is; without one, MNIST from the user's cache, checked."""
    paths = {key: _find(folder, name) if folder else _fetch(key) for key, name in FILES.items()}
    return {key: read_idx(path) for key, path in paths.items()}


def _find(folder: Path, name: str) -> Path:
    for spelling in (name, name.replace("-idx", ".idx")):
        for path in (folder / spelling, folder / f"{spelling}.gz"):
            if path.is_file():
                return path
    raise InputError(f"{folder} holds no {name}, gzipped or not")


def _is_intact(path: Path, md5: str) -> bool:
    try:
        read_idx(path)
    except InputError:
        return False
    with open_unpacked(path) as file:
        return hashlib.md5(file.read(), usedforsecurity=False).hexdigest() == md5


def _fetch(key: str) -> Path:
    path = cache_folder() / "mnist" / f"{FILES[key]}.gz"
    if _is_intact(path, MD5[key]):
        return path
    import pooch

    pooch.get_logger().setLevel("WARNING")  # it would advise a checksum of the packed file
    faults = []
    for mirror in MIRRORS:
        try:
            path.unlink(missing_ok=True)
            pooch.retrieve(mirror + path.name, None, fname=path.name, path=path.parent)
            if _is_intact(path, MD5[key]):
                return path
            path.unlink()
            faults.append(f"{mirror}: wrong checksum")
        except OSError as error:
            faults.append(f"{mirror}: {type(error).__name__}")
    raise InputError(
        f"cannot download {path.name} ({'; '.join(faults)}). "
        "Put MNIST's four files in a folder, and name it with --data"
    )
