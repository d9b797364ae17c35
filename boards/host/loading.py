"""Giving a bitstream the model in a folder, with no synthesis."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...golden import InputError, Model, export, load_model, save_model
from ...golden.aliases import Progress, no_progress
from ...golden.exporting import MANIFEST, built_for
from ...golden.files import locked, write_file
from ...rtl_gen.system.description import Description, LoadImage
from ...rtl_gen.system.registers import MAGIC
from .board import Board
from .suiting import suited


@dataclass(frozen=True)
class Loaded:
    to: str
    """The port or the file."""
    bytes: int
    checksum: int
    remapped: bool
    """Whether the saved model took the bitstream's lanes, and with them other draws."""


def _finish(found: Model, model: Model, folder: Path | str, to: str, image: LoadImage) -> Loaded:
    """Save a remapped model. If the folder's Verilog is the bitstream's, renew its memories."""
    if remapped := Description.of(found.network) != Description.of(model.network):
        save_model(model, folder)
        if (Path(folder) / "mem" / MANIFEST).exists():
            with suppress(InputError):
                export(model, folder)
    return Loaded(to, len(image.data), image.checksum, remapped)


def load_board(
    folder: Path | str,
    port: str | None = None,
    *,
    baud: int | None = None,
    progress: Progress = no_progress,
) -> Loaded:
    """Send the model in `folder` to the board, and check it by reading the memories back.

    The model must have the bitstream's sizes and formats. If it has other lanes it is saved with
    the bitstream's, so that golden goes on giving the same bits as the board.
    """
    with locked(folder, progress):
        found = load_model(folder)
        with Board(folder, port, baud=baud) as board:
            model = suited(found, board.description)
            image = LoadImage.of(model.network)
            board.load(image, progress)
        return _finish(found, model, folder, board.port, image)


def _generated(folder: Path) -> Description:
    try:
        return Description(*built_for(folder))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} holds no Verilog of this bayesrtl: run `bayesrtl generate`, or name the "
            "bitstream's folder with --like"
        ) from error


def write_image(folder: Path | str, path: Path | str, *, like: Path | str | None = None) -> Loaded:
    """Write the model in `folder` to `path`, for the C driver's `bayesrtl_load`.

    As in `load_board`, the model first takes the lanes of the bitstream: those of the Verilog in
    the folder `like`, or else in its own.
    """
    with locked(folder):
        found = load_model(folder)
        model = suited(found, _generated(Path(like or folder)))
        image = LoadImage.of(model.network)
        write_file(Path(path), bytes(image), mark=rb"\A" + MAGIC.to_bytes(4, "little"))
        return _finish(found, model, folder, str(path), image)
