"""The steps that need only a saved model. They load neither torch nor Amaranth."""

from pathlib import Path
from typing import Any

from .. import golden, training
from ..golden.aliases import Progress
from ..golden.table import check_table_path
from .session import Result


def export(folder: Path, format: str) -> Result:
    files = golden.export(golden.load_model(folder), folder, format)
    return Result("export", {"files": files}, "\n".join(map(str, files)))


def predict(
    folder: Path, inputs: Path, out: Path, name: str, samples: int, seed: int, progress: Progress
) -> Result:
    check_table_path(out)
    fields: dict[str, Any] = {"out": out, "backend": name, "samples": samples, "seed": seed}
    raw = training.read_inputs(inputs)
    if name == "rtl":
        from ..sim import RtlBackend

        rtl = RtlBackend(folder, progress=progress)
        model, prediction = rtl.model, rtl.predict(raw, samples=samples, seed=seed)
        fields["cycles"] = rtl.cycles
    else:
        model = golden.load_model(folder)
        backend = golden.GoldenBackend(model) if name == "golden" else golden.FloatBackend(model)
        prediction = backend.predict(raw, samples=samples, seed=seed, progress=progress)
    prediction.write_csv(out)
    far = model.far_outside(raw)
    fields |= {"inputs": len(prediction), "far_outside": far.tolist()}
    text = f"Wrote {len(prediction):,} predictions of {samples} samples to {out}"
    if cycles := fields.get("cycles"):
        text += f"\n  Simulated cycles: {cycles:,}, or {cycles / len(raw) / samples:,.1f} a pass"
    if len(far):
        text += (
            f"\n  {len(far):,} inputs, from input {far[0]} on, lie far outside the training range. "
            "Do not trust their predictions; --json lists them."
        )
    if samples == 1:
        text += "\n  One sample cannot disagree with itself, so every mutual_information is 0."
    return Result("predict", fields, text)
