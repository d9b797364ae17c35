"""Finding a recipe: in a YAML file, among the shipped ones, or as the default for a data file."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..golden import InputError
from ..golden.documents import read_yaml, validate
from .labels import TaskName
from .recipe import Recipe
from .tables.sources import is_table

_SHIPPED = Path(__file__).parent / "recipes"


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def load_recipe(
    source: Recipe | Path | str,
    *,
    hidden: tuple[int, ...] | list[int] | None = None,
    seed: int | None = None,
    task: TaskName | None = None,
    head: str | None = None,
    n_aug: int | None = None,
    target: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoder: Path | str | None = None,
    encoding: str | None = None,
    keep_case: bool | None = None,
) -> Recipe:
    """The recipe in a YAML file, a shipped one by its name, or the default for a data file.

    The options replace the recipe's. Other hidden sizes also drop the formats that it fixes,
    which were chosen for its own sizes.
    """
    # Keys that were left out stay so, since their defaults depend on the data.
    if isinstance(source, Recipe):
        fields, origin = source.model_dump(exclude_unset=True), "the recipe"
    else:
        fields, origin = _read_fields(source, named_target=bool(target)), str(source)
    recipe = validate(Recipe, fields, origin)
    fields = recipe.model_dump(exclude_unset=True)
    if hidden is not None and tuple(hidden) != recipe.hidden:
        fields.get("quantization", {}).pop("layers", None)
    columns = recipe.data.columns | dict(columns) if columns else None
    fields["head"] = fields.get("head", {}) | _given(method=head, n_aug=n_aug)
    fields["data"] |= _given(target=target, columns=columns, encoding=encoding, keep_case=keep_case)
    fields |= _given(hidden=hidden, seed=seed, task=task, encoder=encoder and str(encoder))
    return validate(Recipe, fields, origin)


def _given(**options: object) -> dict[str, object]:
    return {key: value for key, value in options.items() if value is not None}


def _read_fields(source: Path | str, *, named_target: bool) -> dict[str, Any]:
    shipped = shipped_recipes()
    path = _SHIPPED / f"{source}.yaml" if str(source) in shipped else Path(source)
    if not path.exists():
        near = get_close_matches(str(source), shipped, n=1)
        hint = f". Did you mean {near[0]!r}?" if near else ""
        raise InputError(f"{source} is neither a file nor a recipe ({', '.join(shipped)}){hint}")
    if path.is_dir():
        return {"data": {"images": path.resolve().name}, "folder": path.resolve().parent}
    folder, suffix = path.parent.absolute(), path.suffix.lower()
    if suffix == ".npz" and not named_target:
        return {"data": {"npz": path.name}, "folder": folder}
    if is_table(path) or suffix in (".npy", ".npz"):
        return {"data": {"table": path.name}, "folder": folder}
    if suffix not in (".yaml", ".yml"):
        raise InputError(
            f"{path} is neither a recipe (.yaml) nor data (.csv, .tsv, .xlsx, .parquet, .npy, "
            ".npz, or a folder of images)"
        )
    fields = read_yaml(path)
    if isinstance(encoder := fields.get("encoder"), str) and (folder / encoder).is_dir():
        fields["encoder"] = str(folder / encoder)
    return fields | {"folder": folder / str(fields.get("folder", ""))}
