"""A model in words."""

from collections.abc import Callable
from pathlib import Path

from ..golden import Columns, LayerSpec, Model, Targets
from ..golden.geometry import Pair
from ..training.heads import choice
from ..training.spelling import listed
from .figures import number
from .layout import table

_KINDS = {"number": "Numbers", "boolean": "Booleans", "category": "Categories", "text": "Text"}
_Columns = dict[str, tuple[str, Callable[[float], str]]]
_CLASS_COLUMNS: _Columns = {
    "float accuracy": ("float_accuracy", "{:.2%}".format),
    "deployed accuracy": ("accuracy", "{:.2%}".format),
    "float ECE": ("float_ece", "{:.4f}".format),
    "deployed ECE": ("ece", "{:.4f}".format),
    "std / float's": ("std_ratio", "{:.2f}".format),
}
_REGRESSION_COLUMNS: _Columns = {
    "float RMSE": ("float_rmse", number),
    "deployed RMSE": ("rmse", number),
    "float coverage": ("float_coverage", "{:.1%}".format),
    "deployed": ("coverage", "{:.1%}".format),
    "std / float's": ("std_ratio", "{:.2f}".format),
}


def trained(model: Model, folder: Path) -> str:
    kind = "a regression" if model.targets else f"a classifier of {len(model.classes):,} classes"
    return f"Trained and quantized the model in {folder}, {kind}\n{summary(model)}"


def summary(model: Model) -> str:
    """What became of the data, the formats, and the quality."""
    layers = table(
        ["layer", "size", "input bits", "mu bits", "sigma bits", "sigma coding"],
        (
            [i, _size(s), s.x.bits, s.weight.mu_bits, s.weight.sigma_bits, s.weight.coding]
            for i, s in enumerate(layer.spec for layer in model.network.layers)
        ),
    )
    lines = [*(_columns(model.columns) if model.columns else ()), *model.notes]
    about = "\n".join(f"  {line}" for line in [*lines, choice.describe(model)] if line)
    quality = _regression_quality(model, model.targets) if model.targets else _class_quality(model)
    return "\n\n".join(filter(None, [about, layers, quality]))


def _size(spec: LayerSpec) -> str:
    if not (conv := spec.conv):
        return f"{spec.inputs}x{spec.outputs}"

    def sides(pair: Pair) -> str:
        return "x".join(map(str, pair if conv.size[0] > 1 else pair[1:]))

    kernel, size = sides(conv.window.kernel), sides(conv.pooled)
    return f"{spec.channels} to {spec.outputs} channels, kernel {kernel}, map {size}"


def _columns(columns: Columns) -> list[str]:
    groups = {
        title: [column.name for column in columns.used if column.kind == kind]
        for kind, title in _KINDS.items()
    }
    groups["With missing values"] = [column.name for column in columns.used if column.missing]
    return [f"{title}: {listed(names)}." for title, names in groups.items() if names]


def _figures(quality: dict[str, float], columns: _Columns, suffix: str = "") -> list[str]:
    """Some are lacking: cross-validation's networks, for one, are never quantized."""
    return [
        shown(quality[key + suffix]) if key + suffix in quality else "-"
        for key, shown in columns.values()
    ]


def _class_quality(model: Model) -> str:
    rows = ([k, f"{q['rows']:,}", *_figures(q, _CLASS_COLUMNS)] for k, q in model.quality.items())
    return table(["data", "rows", *_CLASS_COLUMNS], rows)


def _regression_quality(model: Model, targets: Targets) -> str:
    rows = []
    for name, suffix in zip(targets.names, targets.suffixes, strict=True):
        for split, q in model.quality.items():
            figures = _figures(q, _REGRESSION_COLUMNS, suffix)
            rows.append([split, name, f"{q['rows']:,}", *figures])
    noise = (f"{n} {number(std)}" for n, std in zip(targets.names, targets.noise_std, strict=True))
    return (
        f"{table(['data', 'target', 'rows', *_REGRESSION_COLUMNS], rows)}\n\n"
        f"  Coverage is of the 95% interval. The data's own noise: {', '.join(noise)}."
    )
