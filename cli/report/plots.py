"""The charts of quality, as inline SVG. No user's text goes into them: the page has the titles."""

import io
from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...golden.regression import REACH

Series = Mapping[str, Mapping[str, Any]]
"""`training.evaluation`'s curves, under `float` and perhaps `deployed`."""

_COLOURS = {"float": "#d9822b", "deployed": "#1f62c4"}
_GREY = "#5b6472"
_STYLE: dict[Any, Any] = {  # on matplotlib's defaults: a user's own may need LaTeX, or be dark
    "svg.fonttype": "none",
    "svg.hashsalt": "bayesrtl",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-3, 5),  # longer labels would push the axis's title out
    "grid.color": "#e8ebef",
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "lines.linewidth": 1.5,
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _GREY),
}


def wilson(right: float, rows: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike the normal one, it holds for few rows and for 100%."""
    middle, scale = right + REACH**2 / 2, rows + REACH**2
    reach = REACH * sqrt(right * (rows - right) / rows + REACH**2 / 4)
    return (middle - reach) / scale, (middle + reach) / scale


def _panel(x: str, y: str) -> Axes:
    figure = Figure(figsize=(4.3, 3.2))
    figure.subplots_adjust(0.17, 0.15, 0.95, 0.94)
    return figure.add_subplot(xlabel=x, ylabel=y)


def _svg(panel: Axes) -> Markup:
    text, figure = io.StringIO(), panel.figure
    assert isinstance(figure, Figure)
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


@style.context(_STYLE, after_reset=True)
def reliability(series: Series, regression: bool) -> Markup:
    panel = _panel(
        *(("Interval", "Targets inside it") if regression else ("Confidence", "Accuracy"))
    )
    panel.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=0.8, label="calibrated")
    for name, curves in series.items():
        points, colour = (curves["stated"], curves["observed"]), _COLOURS[name]
        rows = np.array(curves.get("bin_rows", 0))
        if regression:  # a bin of a few rows is noise, so no line joins a classifier's
            panel.plot(*points, color=colour)
        elif name == list(series)[-1]:
            low, high = np.array(list(map(wilson, rows * points[1], rows))).T
            panel.vlines(points[0], low, high, colour, alpha=0.25, linewidth=2)
        sizes = 14 if regression else 8 + 170 * np.sqrt(rows / rows.sum())
        panel.scatter(*points, sizes, colour, alpha=0.75, linewidths=0, clip_on=False, zorder=3)
        panel.plot([], [], "o", color=colour, markersize=5, label=name)
    panel.set(xlim=(0, 1), ylim=(0, 1))
    for axis in panel.xaxis, panel.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    panel.legend(loc="upper left", bbox_to_anchor=(0, 0.95))
    return _svg(panel)


@style.context(_STYLE, after_reset=True)
def risk(series: Series, regression: bool) -> Markup:
    panel = _panel("Inputs answered, surest first", f"Their {'RMSE' if regression else 'errors'}")
    for name, curves in series.items():
        line = ".-" if len(curves["risk"]) < 20 else "-"
        points = curves["coverage"], curves["risk"]
        panel.plot(*points, line, color=_COLOURS[name], label=name)
    top = 1.3 * max(max(curves["risk"]) for curves in series.values()) or 0.01
    top = top if regression else min(top, 1)
    # A good classifier's errors all lie among its last few inputs.
    first_error = min(k["coverage"][np.argmax(np.array(k["risk"]) > 0)] for k in series.values())
    panel.set(xlim=(max(1 - 4 * (1.02 - first_error), 0), 1), ylim=(-0.02 * top, top))
    panel.locator_params(nbins=6, steps=[1, 2, 5, 10])
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if not regression:
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.legend(loc="upper left")
    return _svg(panel)


@style.context(_STYLE, after_reset=True)
def against_truth(series: Series) -> Markup:
    panel, (name, curves) = _panel("True value", "Prediction"), list(series.items())[-1]
    truth, mean, std = (np.array(curves[key]) for key in ("truth", "prediction", "std"))
    panel.vlines(truth, mean - REACH * std, mean + REACH * std, _COLOURS[name], alpha=0.15)
    missed = abs(mean - truth) > REACH * std
    for rows, colour, label in (~missed, _COLOURS[name], "inside"), (missed, "black", "outside"):
        panel.scatter(truth[rows], mean[rows], 7, colour, linewidths=0, zorder=3, label=label)
    # A flagged row's interval can be enormous.
    low, high = min(truth.min(), mean.min()), max(truth.max(), mean.max())
    margin = 0.08 * (high - low) or 1
    ends = low - margin, high + margin
    panel.plot(ends, ends, "--", color=_GREY, linewidth=0.8)
    panel.set(xlim=ends, ylim=ends)
    panel.locator_params(nbins=5)
    panel.legend(loc="upper left", markerscale=2)
    return _svg(panel)
