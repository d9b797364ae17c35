"""The planner's front of area against speed, as a picture."""

import io
from collections.abc import Sequence

from matplotlib import style
from matplotlib.figure import Figure

from ..rtl_gen import Plan, Resources

MARK = b"<dc:title>bayesrtl explore</dc:title>|<title>bayesrtl explore</title>"


@style.context({"svg.hashsalt": "bayesrtl"}, after_reset=True)
def front_svg(
    plans: Sequence[Plan], areas: Sequence[Resources], rates: Sequence[float], target: str
) -> bytes:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    panel, luts = figure.subplots(), [area.luts for area in areas]
    panel.step(luts, rates, where="pre", color="0.75", linewidth=1)
    for sampling, marker, color in ("shared", "o", "C0"), ("weights", "s", "C1"):
        if rows := [k for k, plan in enumerate(plans) if plan.sampling == sampling]:
            points = [luts[k] for k in rows], [rates[k] for k in rows]
            panel.plot(*points, marker, color=color, markersize=4, label=sampling)
    panel.set(yscale="log", xlabel=f"{next(iter(areas[0].named()))} of the top level, estimated")
    panel.set_ylabel(f"Predictions of {plans[0].speed.samples} samples a second, estimated")
    panel.set_title(f"On {target}", fontsize=10, parse_math=False)
    panel.grid(alpha=0.3)
    panel.legend(loc="lower right", title="Sampling")
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Title": "bayesrtl explore", "Date": None})
    return picture.getvalue()
