"""A model in words."""

from pathlib import Path

from ..golden import Columns, LayerSpec, Model, Targets
from ..golden.geometry import Pair
from ..training.heads import choice
from ..training.spelling import listed
from .layout import table

_KINDS = {"number": "Numbers", "boolean": "Booleans", "category": "Categories", "text": "Text"}
_CLASS_COLUMNS = {
    "float accuracy": ("float_accuracy", ".2%"),
    "deployed accuracy": ("accuracy", ".2%"),
    "float ECE": ("float_ece", ".4f"),
    "deployed ECE": ("ece", ".4f"),
    "std / float's": ("std_ratio", ".2f"),
}
_REGRESSION_COLUMNS = {
    "float RMSE": ("float_rmse", ".4g"),
    "deployed RMSE": ("rmse", ".4g"),
    "float coverage": ("float_coverage", ".1%"),
    "deployed": ("coverage", ".1%"),
    "std / float's": ("std_ratio", ".2f"),
}


def trained(model: Model, folder: Path) -> str:
    kind = "a regression" if model.targets else f"a classifier of {len(model.classes):,} classes"
    return f"Trained and quantized the model in {folder}, {kind}\n{summary(model)}"


def summary(model: Model) -> str:
    """What became of the data, the formats, and the quality."""
    layers = table(
        ["layer", "size", "input bits", "mu bits", "sigma bits", "sigma coding"],
        (
            [
                i,
                _size(s),
                s.x.bits,
                s.weight.mu_bits,
                s.weight.sigma_bits,
                s.weight.coding,
            ]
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


def _figures(
    quality: dict[str, float], columns: dict[str, tuple[str, str]], suffix: str = ""
) -> list[str]:
    """Some are lacking: cross-validation's networks, for one, are never quantized."""
    return [
        format(quality[key + suffix], spec) if key + suffix in quality else "-"
        for key, spec in columns.values()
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
    noise = (f"{n} {std:.4g}" for n, std in zip(targets.names, targets.noise_std, strict=True))
    return (
        f"{table(['data', 'target', 'rows', *_REGRESSION_COLUMNS], rows)}\n\n"
        f"  Coverage is of the 95% interval. The data's own noise: {', '.join(noise)}."
    )
