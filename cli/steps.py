"""The steps from data to synthesized Verilog."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from .. import boards, golden, rtl_gen, sim, training
from ..boards import find_part as find_part
from ..boards.tools import YOSYS
from ..golden import InputError
from ..golden.aliases import Progress
from ..golden.storage import check_model_folder
from ..rtl_gen import Part
from ..rtl_gen.verilog import check_name
from ..sim.regression import check_options
from ..training import Recipe
from ..training.labels import TaskName
from . import text
from .session import Result


def check_build(
    board: str | None, part: str | None, name: str, simulator: str | None, inputs: int
) -> Part:
    """Refuse before training what a later step would refuse."""
    check_name(name)
    check_options(simulator, inputs)
    YOSYS.require()
    return find_part(board=board, part=part)


def _sizes(hidden: str) -> list[int]:
    try:
        return [] if hidden.strip().lower() in ("", "none") else [int(n) for n in hidden.split(",")]
    except ValueError:
        raise InputError(f"--hidden takes sizes such as 200,200, not {hidden!r}") from None


def recipe(source: str, task: TaskName | None, hidden: str | None, seed: int | None) -> Recipe:
    sizes = None if hidden is None else _sizes(hidden)
    return training.load_recipe(source, task=task, hidden=sizes, seed=seed)


def train(
    recipe: Recipe,
    folder: Path,
    data: Path | None,
    test: Path | None,
    part: Part,
    progress: Progress,
) -> Result:
    check_model_folder(folder)
    place = partial(rtl_gen.place, part=part)
    model = training.train(
        recipe, data=data, test=test, memory_bits=part.weight_bits, place=place, progress=progress
    )
    golden.save_model(model, folder)
    layers = [asdict(layer.spec) for layer in model.network.layers]
    fields = {
        "folder": folder,
        "task": "regress" if model.targets else "classify",
        "classes": model.classes,
        "targets": model.targets.names if model.targets else (),
        "layers": layers,
        "quality": model.quality,
    }
    return Result("train", fields, text.trained(model, folder))


def generate(folder: Path, part: Part, sampling: str, name: str, progress: Progress) -> Result:
    before = [layer.mapping for layer in golden.load_model(folder).network.layers]
    progress("Planning and writing Verilog", 0, 1)
    plan = rtl_gen.generate(
        folder, part, sampling=sampling, name=name, others=boards.PARTS.values()
    )
    remapped = plan.mappings != before
    fields = {
        "part": part.name,
        "top": name,
        "remapped": remapped,
        "layers": [
            {**asdict(k.mapping), "folds": k.mapping.folds(k.spec), "dsps": k.dsps}
            for k in plan.design.layers
        ],
        "estimated": asdict(plan.speed) | asdict(plan.resources),
    }
    return Result("generate", fields, text.generated(plan, part, folder, remapped))


def verify(
    folder: Path, simulator: str | None, inputs: int, waves: bool, progress: Progress
) -> Result:
    result = sim.verify(folder, simulator=simulator, inputs=inputs, waves=waves, progress=progress)
    fields = {"passed": result.passed, "failures": result.failures, **asdict(result)}
    return Result("verify", fields, text.verified(result), result.passed)


def synth(folder: Path, progress: Progress) -> Result:
    progress("Synthesizing", 0, 1)
    fit = boards.synth(folder)
    figures = asdict(fit.synthesis.resources) | asdict(fit.synthesis)
    fields = {"part": fit.part.name, "fits": fit.fits, **figures}
    return Result("synth", fields, text.synthesized(fit), fit.fits)


def install_tools(progress: Progress) -> Result:
    tools = boards.install_tools(progress)
    return Result("tools", {"tools": tools}, "\n".join(f"{k}: {v}" for k, v in tools.items()))
