"""Golden's passes a second on a dense network, against its peers'. All run on one thread.

    python benchmarks/golden_speed.py MODEL_FOLDER INPUTS_FILE [--emulators PYTHON]

bayesian-torch, blitz and torchbnn draw fresh weights for each input and pass, as golden does, but
in floats. They need `make benchmark-setup`. hls4ml and da4ml are bit-accurate, but draw nothing:
they run the weights' means. PYTHON has hls4ml==1.3.1 and da4ml==0.6.0.
"""

import argparse
import json
import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import row, table
from threadpoolctl import threadpool_limits

from bayesrtl import golden, training

SAMPLES = 10
PEER_DRAWS = 400_000_000
PEER_PASSES = 20_000
DA4ML_WEIGHTS = 5_000
"""It gives every weight adders of its own, so it is meant for small networks."""
EMULATORS = Path(__file__).resolve().with_name("golden_speed_emulators.py")


def golden_rate(model, raw):
    start = time.process_time()
    golden.GoldenBackend(model).predict(raw, samples=SAMPLES)
    return len(raw) * SAMPLES / (time.process_time() - start)


def samplers():
    """Each library's layer, as a function from its sizes to one that draws and runs it."""
    import torchbnn
    from bayesian_torch.layers import LinearReparameterization
    from blitz.modules import BayesianLinear

    def without_kl(*sizes):
        layer = LinearReparameterization(*sizes)
        return lambda x: layer(x, return_kl=False)

    return {
        "bayesian-torch": without_kl,
        "blitz": BayesianLinear,
        "torchbnn": lambda *sizes: torchbnn.BayesLinear(0, 1, *sizes),
    }


def sampler_rate(make, model, raw):
    import torch

    torch.set_num_threads(1)
    layers = [make(*layer.mu.shape) for layer in model.posterior]
    rows = torch.as_tensor(model.preprocessing.normalize(raw), dtype=torch.float32)
    start = time.process_time()
    with torch.inference_mode():
        for x in rows.split(1):
            for layer in layers[:-1]:
                x = layer(x).relu()
            layers[-1](x)
    return len(raw) / (time.process_time() - start)


def emulator_figures(peer, python, model, raw):
    """Its seconds to build, and its inputs a second."""
    layers, x = [], model.quantize(raw)
    values = x
    for layer in model.network.layers:
        spec, mu = layer.spec, layer.mu << layer.spec.weight.mu_shift
        values = layer.activate(values @ mu + layer.bias_mu)
        layers.append(
            {"mu": mu.tolist(), "bias": layer.bias_mu.tolist(), "shift": layer.shift}
            | {"x": (spec.x.bits, spec.x.signed), "y": (spec.y.bits, spec.y.signed)}
            | {"sum": spec.sum.bits}
        )
    with TemporaryDirectory() as folder:
        Path(folder, "layers.json").write_text(json.dumps(layers))
        np.savez(Path(folder, "rows.npz"), x=x, expected=values)
        printed = subprocess.check_output([python, EMULATORS, peer], cwd=folder)
    building, predicting = json.loads(printed.splitlines()[-1])
    return building, len(x) / predicting


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder")
    parser.add_argument("inputs")
    parser.add_argument("--emulators", metavar="PYTHON", type=lambda path: Path(path).absolute())
    options = parser.parse_args()
    model = golden.load_model(options.folder)
    raw = training.read_rows(options.inputs, model)
    weights = sum(layer.mu.size for layer in model.posterior)
    some = raw[: PEER_DRAWS // weights]
    with threadpool_limits(1):
        ours = golden_rate(model, raw)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # before torch loads
        print(f"Golden ran {len(raw):,} inputs in {megabytes:.0f} MB.")
        table("", "Passes a second", "Golden's ratio", "Seconds to build")
        row("bayesrtl", f"{ours:,.0f}", "", "")
        for name, make in samplers().items():
            rate = sampler_rate(make, model, some[:PEER_PASSES])
            row(name, f"{rate:,.0f}", f"{ours / rate:.1f}", "")
    for name in ["hls4ml", *["da4ml"] * (weights <= DA4ML_WEIGHTS)] if options.emulators else ():
        building, rate = emulator_figures(name, options.emulators, model, some)
        row(name, f"{rate:,.0f}", f"{ours / rate:.1f}", f"{building:.1f}")


if __name__ == "__main__":
    main()
