"""From the options of `summary_options` to a `Summary`, and the step that picks a threshold."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .. import golden, training
from ..golden import InputError, Model, Summary
from ..golden.aliases import Progress
from ..golden.summary import LEAST_SAMPLES, MOST_SAMPLES
from .session import Result
from .summary_options import Abstaining, Counting

_SAMPLES = 10


def _counted(counting: Counting) -> tuple[int, Summary]:
    least, early = counting.least, counting.early_stop or counting.margin is not None
    if least is None and early:
        least = LEAST_SAMPLES
    usual = _SAMPLES if least is None else MOST_SAMPLES
    return usual if counting.samples is None else counting.samples, Summary(least, counting.margin)


def sampling(
    folder: Path, model: Model, counting: Counting, abstaining: Abstaining
) -> dict[str, Any]:
    """`samples` and `summary`, as `training.predict` takes them."""
    samples, summary = _counted(counting)
    if abstaining.abstain:
        if abstaining.threshold is not None:
            raise InputError("give --abstain for DIR's threshold, or --threshold, and not both")
        picked = golden.load_threshold(folder, model)
        its_own = picked.samples, replace(picked.summary, threshold=0)
        if counting != Counting() and (samples, summary) != its_own:
            raise InputError(
                f"the threshold was picked for {_in_words(*its_own)}, and holds only for that: "
                "leave the sampling options out, or run `bayesrtl threshold` with them"
            )
        return {"samples": picked.samples, "summary": picked.summary}
    asked = abstaining.summary or summary.least or abstaining.threshold is not None
    summary = replace(summary, threshold=abstaining.threshold or 0.0)
    return {"samples": samples, "summary": summary if asked else None}


def _in_words(samples: int, summary: Summary) -> str:
    if summary.least:
        return f"{summary.least} to {samples} samples and a margin of {summary.margin:g}"
    return f"{samples} samples"


def threshold(
    folder: Path,
    source: str,
    error: list[float],
    counting: Counting,
    options: dict[str, Any],
    progress: Progress,
) -> Result:
    """`options` are those of `training.pick_threshold`."""
    samples, summary = _counted(counting)
    picked = training.pick_threshold(
        folder, source, error, samples=samples, summary=summary, progress=progress, **options
    )
    model, limit = golden.load_model(folder), picked.summary.threshold
    ports = {"samples": samples, "summary": 1, **asdict(picked.summary.rule(model, samples))}
    if targets := model.targets:
        rule = ", ".join(
            f"{limit * k:.4g} for {name}"
            for name, k in zip(targets.names, targets.scale, strict=True)
        )
        rule, found = f"from a model_std of {rule}", ", ".join(f"{k:.4g}" for k in picked.error)
        found = f"an RMSE of {found}"
    else:
        rule, found = f"below a confidence of {limit:.5g}", f"{picked.error[0]:.2%} wrong"
    lines = [
        f"Abstain {rule}, with {_in_words(samples, summary)}",
        f"That answers {picked.answered:,} of {picked.rows:,} rows "
        f"({picked.answered / picked.rows:.1%}), with {found}.",
        f"`bayesrtl predict --abstain` uses it, until the model in {folder} changes.",
        f"For the core's ports or registers: {', '.join(f'{k} {v}' for k, v in ports.items())}",
    ]
    if picked.left_out:
        lines.insert(2, f"Those are its validation rows. {picked.left_out:,} others were left out.")
    fields = {k: v for k, v in asdict(picked).items() if k not in ("summary", "weights")}
    fields |= asdict(picked.summary) | {"ports": ports}
    return Result("threshold", fields, "\n  ".join(lines))
