"""The files that a recipe trains on, as a digest. Nothing here reads them as data."""

from collections.abc import Iterator
from pathlib import Path

from ..boards.ledger import files_digest
from ..training import Recipe
from ..training.images import image_files

_IN_A_FOLDER = {"mnist": ("*ubyte*",), "cifar10": ("*.bin", "*.tar.gz", "cifar*/*.bin")}


def _sources(recipe: Recipe, data: Path | None, test: Path | None) -> Iterator[tuple[str, Path]]:
    """Each file, under a name that stays the same when the data is moved."""
    source, folder = recipe.data, data or recipe.folder
    named = {"data": source.table or source.npz or source.images, **dict(source.idx or ())}
    roots = {key: folder / path for key, path in named.items() if path}
    for key, root in (roots | ({"test": test} if test else {})).items():
        yield from ((f"{key}/{path.relative_to(root)}", path) for path in image_files(root))
    for pattern in _IN_A_FOLDER.get(source.name or "", ()) if data else ():
        yield from ((path.name, path) for path in folder.glob(pattern) if path.is_file())
    if recipe.encoder and (encoder := Path(recipe.encoder)).is_dir():
        yield from ((str(path.absolute()), path) for path in encoder.rglob("*") if path.is_file())


def data_digest(recipe: Recipe, data: Path | None, test: Path | None) -> str | None:
    """None if a file is missing, or is a pipe that only training may read."""
    files = dict(_sources(recipe, data, test))
    readable = all(path.is_file() for path in files.values()) and (not data or data.is_dir())
    return files_digest(files) if readable else None
