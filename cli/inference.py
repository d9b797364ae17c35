"""The steps that need only a saved model. They load neither torch nor Amaranth."""

import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import golden, training
from ..golden.aliases import Progress
from ..golden.files import locked
from ..golden.model import FAR_OUTSIDE
from .session import Result

if TYPE_CHECKING:
    from ..training.predicting import Written

_REASONS = 10


def export(folder: Path, format: str) -> Result:
    with locked(folder):
        model = golden.load_model(folder)
        if format != "encoder":
            files = golden.export(model, folder, format)
        elif model.encoder:
            files = training.save_encoder(model.encoder, folder / "encoder")
        else:
            raise golden.InputError("the model takes no text, so it has no encoder to export")
    return Result("export", {"files": files}, "\n".join(map(str, files)))


def open_backend(
    name: str, folder: Path, port: str | None, baud: int | None, progress: Progress
) -> AbstractContextManager[golden.Backend]:
    if name == "board":
        from ..boards.host import BoardBackend

        return BoardBackend(folder, port, baud=baud)
    if (port, baud) != (None, None):
        raise golden.InputError("--port and --baud are for --backend board")
    if name == "rtl":
        from ..sim import RtlBackend

        return nullcontext(RtlBackend(folder, progress=progress))
    model = golden.load_model(folder)
    return nullcontext((golden.GoldenBackend if name == "golden" else golden.FloatBackend)(model))


@contextmanager
def _unwinding() -> Iterator[None]:
    """Left alone, SIGTERM would skip the `finally` that removes a half-written table."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _simulated(cycles: int, busy: list[float] | None, written: "Written") -> list[str]:
    if not busy:
        each = cycles / written.inputs
        return [f"Simulated cycles: {cycles:,}, or {each:,.1f} an input, discarded passes included"]
    shares = ", ".join(f"{share:.0%} in layer {index}" for index, share in enumerate(busy))
    return [
        f"Simulated cycles: {cycles:,}, or {cycles / written.passes:,.1f} a pass",
        f"The multipliers were busy {shares}",
    ]


def predict(
    backend: golden.Backend,
    name: str,
    inputs: Path,
    out: Path,
    options: dict[str, Any],
    progress: Progress,
    *,
    list_rows: bool,
) -> Result:
    """`options` are those of `training.write_predictions`. Lists of rows can be large."""
    with _unwinding():
        written = training.write_predictions(backend, inputs, out, progress=progress, **options)
    samples, count = options["samples"], written.inputs
    listed = written.flagged if list_rows else {}
    far = {row for why, rows in listed.items() if FAR_OUTSIDE in why for row in rows}
    fields: dict[str, Any] = {
        "out": out,
        "backend": name,
        "samples": samples,
        "seed": options["seed"],
        "inputs": count,
        "skipped": written.skipped,
        "flagged": {reason: list(rows) for reason, rows in listed.items()},
        "far_outside": sorted(far),
    }
    lines = [f"Wrote {count:,} predictions of {samples} samples to {out}"]
    if summary := options["summary"]:
        mean = written.passes / count
        fields |= asdict(summary) | {"mean_samples": mean, "abstained": written.abstained}
        if summary.least:
            taken = f"{summary.least} to {samples} samples, {mean:,.2f} on average,"
            lines = [f"Wrote {count:,} predictions of {taken} to {out}"]
        lines.append(f"Abstained on {written.abstained:,} ({written.abstained / count:.1%})")
    if name == "rtl":
        fields |= {key: getattr(backend, key) for key in ("cycles", "busy")}
        lines += _simulated(fields["cycles"], fields["busy"], written)
    if written.skipped:
        lines.append(
            f"{written.skipped:,} empty rows or repeated headers have no prediction, so the "
            "later rows of the two files do not line up."
        )
    if written.flagged:
        lines.append("Do not trust the rows that are flagged; --json lists them:")
    for reason, rows in sorted(written.flagged.items(), key=lambda each: -len(each[1]))[:_REASONS]:
        which = f"{len(rows):,} inputs, from input {rows[0]} on" if rows[1:] else f"input {rows[0]}"
        lines.append(f"  {which}: {reason}")
    if samples == 1 or (summary and summary.least == 1):
        lines.append("One sample cannot disagree with itself: its mutual_information says nothing.")
    return Result("predict", fields, "\n  ".join(lines))
