"""The steps that need only a saved model. They load neither torch nor Amaranth."""

from pathlib import Path
from typing import Any

from .. import golden, training
from ..golden.aliases import Progress
from ..golden.files import require_writable
from ..golden.prediction import CSV_MARK
from .session import Result


def export(folder: Path, format: str) -> Result:
    files = golden.export(golden.load_model(folder), folder, format)
    return Result("export", {"files": files}, "\n".join(map(str, files)))


def predict(
    folder: Path, inputs: Path, out: Path, name: str, samples: int, seed: int, progress: Progress
) -> Result:
    require_writable(out, CSV_MARK)
    fields: dict[str, Any] = {"out": out, "backend": name, "samples": samples, "seed": seed}
    if name == "rtl":
        from ..sim import RtlBackend

        rtl = RtlBackend(folder, progress=progress)
        prediction = rtl.predict(training.read_inputs(inputs), samples=samples, seed=seed)
        fields["cycles"] = rtl.cycles
    else:
        kind = golden.GoldenBackend if name == "golden" else golden.FloatBackend
        prediction = kind(golden.load_model(folder)).predict(
            training.read_inputs(inputs), samples=samples, seed=seed, progress=progress
        )
    prediction.write_csv(out)
    count = fields["inputs"] = len(prediction.probabilities)
    text = f"Wrote {count:,} predictions of {samples} samples to {out}"
    if cycles := fields.get("cycles"):
        text += f"\n  Simulated cycles: {cycles:,}, or {cycles / count / samples:,.1f} a pass"
    return Result("predict", fields, text)
