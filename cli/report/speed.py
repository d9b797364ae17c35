"""The core's cycles and each layer's busy share, from a short simulation of typical inputs."""

from pathlib import Path
from typing import Any

import numpy as np

from ...boards.ledger import CORE, Step
from ...boards.tools import VERILATOR
from ...golden import CheckError, InputError, Model
from ...golden.aliases import Ints, Progress
from ...golden.cache import digest
from ...golden.errors import require_range
from ...golden.files import locked
from ...golden.network import MAX_SAMPLES
from ...golden.records import EVALUATION, read_record, weights_digest
from ...rtl_gen.timing import estimate_speed
from ...sim import RtlBackend
from ...sim.busy import working_cycles
from ...sim.stimuli import input_densities, sparse_inputs

SPEED = Step("speed", CORE, (VERILATOR,))

_RANDOM_INPUTS, _FEWEST_INPUTS, _ENOUGH_CYCLES = 32, 4, 500_000


def evaluation_of(model: Model, folder: Path) -> dict[str, Any] | None:
    """The folder's, if it is of this model and of the rows that it was last measured on."""
    record = read_record(folder, EVALUATION)
    if not (record and model.quality and record["weights"] == weights_digest(model)):
        return None
    *_, last = model.quality.values()
    return record if all(k.items() <= last.items() for k in record.get("figures", ())) else None


def _inputs(model: Model, folder: Path) -> tuple[Ints, bool]:
    """Quantized inputs, and whether they are rows of the data."""
    if evaluation := evaluation_of(model, folder):
        return np.array(evaluation["typical"]), True
    first = model.network.layers[0].spec
    return sparse_inputs(first, _RANDOM_INPUTS, input_densities(model)[0]), False


def simulate_speed(folder: Path, samples: int, progress: Progress) -> None:
    """Leave a current record, if the folder has Verilog for its model and Verilator is there."""
    require_range("samples", samples, 1, MAX_SAMPLES)
    with locked(folder, progress):
        try:
            VERILATOR.require()
            backend = RtlBackend(folder, progress=progress)
        except InputError:  # the page says what is wrong
            return
        x, real = _inputs(backend.model, folder)
        settings = {"samples": samples, "inputs": digest({"x": x.tobytes()})}
        last, keep = SPEED.current(folder, **settings), SPEED.begin(folder, **settings)
    if last and last.passed:
        return
    network, design = backend.model.network, backend.project.design
    each = estimate_speed(design, backend.model.activity, samples).cycles
    x = x[: max(int(_ENOUGH_CYCLES / each), _FEWEST_INPUTS)]
    try:
        run = backend.run(x, samples=samples)
        if not np.array_equal(run.outputs, network.run(x, samples=samples)):
            raise CheckError("the Verilog's outputs differ from golden's")
    except InputError:  # a file is missing, which the page says
        return
    except CheckError as error:
        keep({"failure": str(error)}, False)
        return
    work = working_cycles(network, design, x, samples=samples)
    keep(
        {
            "inputs": len(x),
            "real": real,
            "cycles": run.cycles / len(x),
            "latency": int(run.finished[0]),
            "busy": [cycles / run.cycles for cycles in work],
        }
    )
