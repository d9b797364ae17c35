"""The command that takes a network trained elsewhere."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from . import hardware_options as h
from . import options as o

app = Typer()

Checkpoint = Annotated[
    Path, Argument(metavar="CHECKPOINT", help="A state dict (torch or safetensors), or .onnx.")
]
Calibration = Annotated[
    Path, Option(metavar="FILE", help="Raw rows that the network was not trained on.")
]

Activation = Annotated[
    str | None, Option(metavar="relu", help="What stands between each two layers of a state dict.")
]
Layers = Annotated[
    str | None,
    Option(
        metavar="fc1,bn1,relu,fc2",
        help="Or every step in order: conv1:padding=2,relu,maxpool:2,...",
    ),
]
NoBias = Annotated[
    str | None, Option(metavar="NAMES", help="blitz layers made with bias=False, or none.")
]
Ignore = Annotated[
    str | None, Option(metavar="NAMES", help="Layers or tensors that predictions do not use.")
]
Key = Annotated[
    str | None, Option(metavar="NAME", help="The state dict to take, if the file has several.")
]
BatchNormEps = Annotated[float, Option(metavar="EPS", help="A state dict does not hold it.")]

InputOffset = Annotated[
    str | None, Option(metavar="NUMBERS", help="The network takes (raw - offset) / scale.")
]
InputScale = Annotated[
    str | None,
    Option(metavar="NUMBERS", help="One, one for each value or channel, or a .npy file."),
]
Classes = Annotated[str | None, Option(metavar="NAMES", help="In the order of the outputs.")]
TargetOffset = Annotated[
    str | None, Option(metavar="NUMBERS", help="A regression's target is output * scale + offset.")
]
TargetScale = Annotated[str | None, Option(metavar="NUMBERS", help="One, or one for each target.")]
NoiseStd = Annotated[
    str | None, Option(metavar="NUMBERS", help="A regression's noise. Default: calibrated.")
]
Check = Annotated[bool, Option(help="Refuse statements that the labels contradict.")]
Seed = Annotated[int, Option(help="Of the fine-tuning.")]


@app.command("import")
def import_(
    checkpoint: Checkpoint,
    calibration: Calibration,
    out: o.OutFolder,
    target: o.Target = None,
    encoding: o.Encoding = None,
    test: o.Test = None,
    activation: Activation = None,
    layers: Layers = None,
    no_bias: NoBias = None,
    ignore: Ignore = None,
    key: Key = None,
    batch_norm_eps: BatchNormEps = 1e-5,
    input_offset: InputOffset = None,
    input_scale: InputScale = None,
    task: o.Task = None,
    classes: Classes = None,
    target_offset: TargetOffset = None,
    target_scale: TargetScale = None,
    noise_std: NoiseStd = None,
    check: Check = True,
    seed: Seed = 0,
    board: h.Board = None,
    part: h.PartName = None,
    json: o.Json = False,
) -> None:
    """Take a network that was trained elsewhere, and quantize it to fit a part."""
    from .. import golden, rtl_gen, training
    from ..boards import find_part
    from ..golden.storage import check_model_folder
    from . import learning, model_text
    from .session import Result, Session

    with Session(json) as session:
        chip = find_part(board=board, part=part)
        check_model_folder(out)
        model = training.import_model(
            checkpoint,
            calibration,
            test=test,
            memory_bits=chip.weight_bits,
            seed=seed,
            place=partial(rtl_gen.place, part=chip),
            progress=session.progress,
            activation=activation,
            layers=layers,
            no_bias=no_bias,
            ignore=ignore,
            key=key,
            batch_norm_eps=batch_norm_eps,
            input_offset=input_offset,
            input_scale=input_scale,
            task=task,
            classes=classes,
            target=target,
            encoding=encoding,
            target_offset=target_offset,
            target_scale=target_scale,
            noise_std=noise_std,
            check=check,
        )
        golden.save_model(model, out)
        text = f"Imported {checkpoint} as the model in {out}\n{model_text.summary(model)}"
        session.show(Result("import", learning.model_fields(model, out), text))
