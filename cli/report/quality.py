"""What the page shows of the model's answers: charts, and each class's accuracy."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from ...golden import Mapping
from ..figures import number, share
from . import plots
from .findings import UNSEEN, Findings
from .verdict import rows_named

_CLASSES_IN_VIEW, _ANSWERED = 20, 0.9


@dataclass(frozen=True)
class ClassRow:
    name: str
    rows: int
    accuracy: float
    interval: tuple[float, float]
    in_float: float
    taken_for: tuple[str, int] | None


@dataclass(frozen=True)
class Quality:
    method: str
    """Which model the charts are of, and on which rows."""
    caveats: list[str]
    charts: dict[str, dict[str, str]]
    """By target, or for a classifier under no name, and then by kind."""
    classes: list[ClassRow]
    more_classes: list[ClassRow]
    deployed: bool


def _saving(series: plots.Series, regression: bool) -> str:
    """One point of the risk curve, in words."""
    curves = list(series.values())[-1]
    point = bisect_left(curves["coverage"], _ANSWERED)
    coverage, risk, whole = curves["coverage"][point], curves["risk"][point], curves["risk"][-1]
    if coverage == 1 or not whole:
        return ""
    risk, whole = (number(each) if regression else share(each, 2) for each in (risk, whole))
    return f"With {share(coverage, 0)} answered it is {risk}, and with all {whole}."


def _classes(names: tuple[str, ...], series: plots.Series) -> list[ClassRow]:
    """Those that have rows. Of many, the worst come first."""
    shown, found = list(series.values())[-1], []
    for index, rows in enumerate(shown["class_rows"]):
        if rows:
            right, other = shown["class_right"][index], shown["taken_for"].get(str(index))
            in_float = series["float"]["class_right"][index] / rows
            taken_for = other and (names[other[0]], other[1])
            interval = plots.wilson(right, rows)
            found.append(ClassRow(names[index], rows, right / rows, interval, in_float, taken_for))
    return sorted(found, key=lambda k: k.accuracy) if len(found) > _CLASSES_IN_VIEW else found


def _caveats(found: Findings, evaluation: dict[str, Any], split: str) -> list[str]:
    lines = []
    if split == "cross-validation":
        lines.append(
            "The final model learned from every row, so the charts are of the float models that "
            "cross-validation fitted, on rows that also chose its settings. Train with "
            "`--test FILE` to chart the deployed model."
        )
        lines += ["Every class counts the same in them."] * bool(found.model.head)
    elif split not in UNSEEN:
        lines.append("The model learned from these rows, so they flatter it.")
    elif split == "validation":
        lines.append("These rows were not trained on, but they did choose settings and formats.")
    if found.model.targets and split in ("validation", "cross-validation"):
        lines.append(
            "Unless it was given, the noise was calibrated on them, so their coverage of 95% "
            "proves little."
        )
    measured = [Mapping(**fields) for fields in evaluation["mappings"]]
    if measured != [layer.mapping for layer in found.model.network.layers]:
        lines.append(
            "The core has other lanes than the model had when it was measured. Its predictions "
            "have the same distribution, from other draws."
        )
    if flagged := evaluation["flagged"]:
        rows = rows_named(found.evaluated_rows)
        lines.append(f"`predict` would flag {flagged:,} of the {rows} as out of range.")
    return lines


def quality(found: Findings) -> Quality | None:
    if not (evaluation := found.evaluation):
        return None
    model, split = found.model, found.evaluated_rows
    each = {name: evaluation[name] for name in ("float", "deployed")}
    if split not in UNSEEN and evaluation.get("folds"):
        split, each = "cross-validation", {"float": evaluation["folds"]}
    charts, classes = {}, []
    for index, name in enumerate(
        model.targets.names[: len(each["float"])] if model.targets else [""]
    ):
        series, regression = {k: v[index] for k, v in each.items()}, bool(model.targets)
        charts[name] = {
            "reliability": plots.reliability(series, regression),
            "risk": plots.risk(series, regression),
            "saving": _saving(series, regression),
        }
        if regression:
            charts[name]["truth"] = plots.against_truth(series)
        else:
            classes = _classes(model.classes, series)
    deployed = "deployed" in each
    return Quality(
        f"{'Bit-exact and float models' if deployed else 'Float models'} on "
        f"{model.quality[split]['rows']:,} {rows_named(split)}",
        _caveats(found, evaluation, split),
        charts,
        classes[:_CLASSES_IN_VIEW],
        classes[_CLASSES_IN_VIEW:],
        deployed,
    )
