"""The step from data to a saved model."""

from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .. import golden, rtl_gen, training
from ..boards.ledger import Step
from ..golden import InputError
from ..golden.aliases import Progress
from ..golden.cache import digest
from ..golden.files import locked
from ..golden.records import EVALUATION, require_recordable, weights_digest
from ..golden.storage import check_model_folder
from ..rtl_gen import Part
from ..training import Recipe
from . import model_text
from .groups import Training
from .session import Result
from .sources import data_digest

_TRAIN = Step("train")


def _sizes(hidden: str) -> list[int]:
    try:
        return [] if hidden.strip().lower() in ("", "none") else [int(n) for n in hidden.split(",")]
    except ValueError:
        raise InputError(f"--hidden takes sizes such as 200,200, not {hidden!r}") from None


def _kinds(options: list[str]) -> dict[str, str]:
    for option in options:
        if "=" not in option:
            raise InputError(f"--column takes NAME=KIND, such as zip=category, not {option!r}")
    return {name: kind.strip() for name, _, kind in (k.rpartition("=") for k in options)}


def recipe(source: str, options: Training) -> Recipe:
    head, hidden = options.head, options.hidden
    if options.ge3 and head not in (None, "ge3"):
        raise InputError(f"--ge3 means --head ge3, so it cannot go with --head {head}")
    return training.load_recipe(
        source,
        task=options.task,
        hidden=None if hidden is None else _sizes(hidden),
        seed=options.seed,
        target=options.target or None,
        columns=_kinds(options.column or []),
        encoding=options.encoding,
        keep_case=options.keep_case or None,
        encoder=options.encoder,
        head="ge3" if options.ge3 else head,
        n_aug=options.n_aug,
    )


def with_head(recipe: Recipe) -> Recipe:
    if recipe.head.method == "none":
        raise InputError("spare classes need a head, and the head is none")
    return training.load_recipe(recipe, head=recipe.head.method or "auto")


def _identity(model: golden.Model) -> str:
    """Of all that training decides, and that `generate` keeps."""
    trusted = {"trusted": model.trusted.tobytes()}
    return digest(trusted, weights_digest(model), repr(model.columns))


def _trained_before(folder: Path, settings: dict[str, Any]) -> Result | None:
    with locked(folder), suppress(InputError):  # a model that is damaged or gone is trained again
        if record := _TRAIN.current(folder, **settings):
            model = golden.load_model(folder)
            if record.result == _identity(model):
                return _trained(model, folder).reused(record.when)
    return None


def _trained(model: golden.Model, folder: Path) -> Result:
    return Result("train", model_fields(model, folder), model_text.trained(model, folder))


def train(
    recipe: Recipe,
    folder: Path,
    options: Training,
    part: Part,
    goal: "rtl_gen.Goal",
    force: bool,
    progress: Progress,
) -> Result:
    """`goal` only chooses the lanes that quality is measured under, so a new one trains nothing."""
    check_model_folder(folder)
    for name in (_TRAIN.name, EVALUATION):
        require_recordable(folder, name)
    data, test = options.data, options.test
    settings = {
        # A key that is left out follows from the data, and so differs from its default.
        "recipe": digest({}, recipe.model_dump_json(exclude_unset=True, exclude={"folder"})),
        "data": data_digest(recipe, data, test),
        "memory_bits": part.weight_bits,
        "libraries": [version(name) for name in ("numpy", "torch")],
    }
    if not force and settings["data"] and (result := _trained_before(folder, settings)):
        return result
    place = partial(rtl_gen.place, part=part, **goal)
    model = training.train(
        recipe, data=data, test=test, memory_bits=part.weight_bits, place=place, progress=progress
    )
    golden.save_model(model, folder)
    if settings["data"] == data_digest(recipe, data, test):  # or it changed while we read it
        _TRAIN.keep(folder, _identity(model), settings)
    return _trained(model, folder)


def model_fields(model: golden.Model, folder: Path) -> dict[str, Any]:
    return {
        "folder": folder,
        "task": "regress" if model.targets else "classify",
        "classes": model.classes,
        "targets": model.targets.names if model.targets else (),
        "columns": {k.name: k.kind for k in model.columns.inputs} if model.columns else {},
        "encoder": model.encoder and model.encoder.name,
        "head": model.head and model.head.method,
        "notes": model.notes,
        "layers": [asdict(layer.spec) for layer in model.network.layers],
        "quality": model.quality,
    }
