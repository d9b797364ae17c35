"""Folders of images, brought to one small size."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..golden import InputError
from ..golden.aliases import Progress, no_progress
from .streams import require_size

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 1024
"""A dense layer on more would not fit a small part."""

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_SAMPLE = 200
_CHANNELS = {1, 3}


def is_images(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def _visible(path: Path, root: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)


def _entries(folder: Path) -> Iterator[Path]:
    # rglob does not enter linked folders, and a class's folder often is one.
    found = (k for top in folder.iterdir() for k in (top.rglob("*") if top.is_dir() else [top]))
    return (k for k in found if _visible(k, folder))


def other_files(folder: Path) -> list[Path]:
    """Those that `image_files` passes over."""
    return sorted(k for k in _entries(folder) if k.suffix.lower() not in _SUFFIXES and k.is_file())


def image_files(path: Path) -> list[Path]:
    """All under a folder, by name, with 2 before 10."""
    if not path.is_dir():
        return [path]
    files = [k for k in _entries(path) if k.suffix.lower() in _SUFFIXES]
    if not files:
        raise InputError(f"{path} holds no images ({', '.join(sorted(_SUFFIXES))})")
    return sorted(files, key=lambda k: (re.sub(r"\d+", lambda n: n[0].zfill(20), str(k)), k))


def labelled_files(folder: Path) -> tuple[list[Path], list[str]]:
    """The images, and for each the name of its class's folder."""
    files = image_files(folder)
    for file in files:
        if file.parent == folder or file == folder:
            raise InputError(f"{file} has no class: put each image in a folder named for its own")
    labels = [file.relative_to(folder).parts[0] for file in files]
    if set(map(str.lower, labels)) <= _SPLITS:
        raise InputError(
            f"{folder} holds splits, not classes: name its training folder, and the other as --test"
        )
    return files, labels


def names_in(folder: Path, files: Sequence[Path]) -> np.ndarray:
    return np.array([file.relative_to(folder).as_posix() for file in files], object)


def _open(path: Path, size: tuple[int, int] | None = None) -> "Image":
    """Upright, in RGB, and on white where it is transparent."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if size:
                file.draft(None, (4 * max(size),) * 2)  # a JPEG decodes far faster when small
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith("I"):
                image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
            if image.mode == "F":
                raise InputError("its pixels are floats, whose range is unknown")
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image {path}: {error}") from error


def choose_shape(files: Sequence[Path]) -> tuple[int, ...]:
    """The typical size, shrunk to `MOST_PIXELS`, and with colours only if some image has them."""
    sizes, coloured = [], False
    for file in files[:: -(-len(files) // _SAMPLE)]:
        image = _open(file, (MOST_PIXELS // 4,) * 2)
        sizes.append(image.size[::-1])
        coloured = coloured or bool(np.ptp(np.asarray(image), axis=2).any())
    size = np.quantile(sizes, 0.5, axis=0, method="lower")
    height, width = np.maximum(size * min((MOST_PIXELS / size.prod()) ** 0.5, 1) + 1e-9, 1)
    return (int(height), int(width), 3)[: 2 + coloured]


def read_images(
    files: Sequence[Path], shape: tuple[int, ...], progress: Progress = no_progress
) -> np.ndarray:
    """Bytes `[image, *shape]`. The channels may be first or last in `shape`."""
    planes = len(shape) == 3 and shape[0] in _CHANNELS and shape[2] not in _CHANNELS
    last = (*shape[1:], shape[0]) if planes else shape
    if len(last) not in (2, 3) or not set(last[2:]) <= _CHANNELS:
        raise InputError(f"the model takes inputs of shape {shape}, which are not images")
    require_size(files[0].parent, len(files) * int(np.prod(shape)))
    images, size = np.empty((len(files), *shape), np.uint8), (last[1], last[0])
    for index, file in enumerate(files):
        image = _open(file, size).convert("RGB" if last[2:] == (3,) else "L")
        pixels = np.asarray(image.resize(size)).reshape(last)
        images[index] = np.moveaxis(pixels, 2, 0) if planes else pixels
        progress("Reading", index + 1, len(files))
    return images
