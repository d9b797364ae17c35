"""The main job from a built wheel and from a git URL, each in a clean environment.

python benchmarks/install.py [--also torch==2.13.0]

It installs the last commit. Everything happens outside the checkout, in a folder whose name has
spaces and which holds a user's own `sim.py` and `golden.py`. A third environment has no torch:
it predicts, and drives a virtual board.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tables import row, table

CHECKOUT = Path(__file__).resolve().parents[1]
OWN = ("sim", "golden", "training", "boards", "cli", "rtl_gen")
HOST_NEEDS = ("numpy", "platformdirs", "pydantic", "pyserial", "rich", "safetensors", "typer")
SCRIPT = """
import numpy, golden, sim
from sklearn.datasets import load_digits
from bayesrtl.sim import verify
assert (golden.NAME, sim.NAME) == ("my golden", "my sim")
assert verify("my model", only="layer0.every_word").passed
numpy.save("rows.npy", load_digits().data[:20])
"""
CLEAN = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL_ENV"))}


def run(folder, *command):
    subprocess.run(command, cwd=folder, env=CLEAN, check=True, stdout=subprocess.DEVNULL)


def environment(folder):
    """A user's folder, and the programs of a new environment in it."""
    folder.mkdir()
    for name in OWN:
        (folder / f"{name}.py").write_text(f'NAME = "my {name}"\n')
    run(folder, sys.executable, "-m", "venv", "my env")
    return folder / "my env/bin"


def install(programs, *requirements):
    run(programs, programs / "pip", "install", "--quiet", "--no-compile", *requirements)


def main_job(folder, *requirements):
    programs, began = environment(folder), time.monotonic()
    install(programs, *requirements)
    installed, bayesrtl = time.monotonic(), programs / "bayesrtl"
    run(folder, bayesrtl, "tools", "install")
    run(folder, bayesrtl, "build", "digits", "-o", "my model")
    (folder / "mine.py").write_text(SCRIPT)
    run(folder, programs / "python", "mine.py")
    for backend in ("golden", "rtl"):
        predict(programs, folder, backend)
    assert (folder / "rtl.csv").read_bytes() == (folder / "golden.csv").read_bytes()
    return f"{installed - began:.0f}", f"{time.monotonic() - installed:.0f}"


def predict(programs, folder, backend, *options):
    words = "predict", "my model", "rows.npy", "-o", f"{backend}.csv", "--backend", backend
    run(folder, programs / "bayesrtl", *words, *options)


def host(folder, wheel, built):
    """Its results for the model in `built` must be those of the environment there."""
    programs, began = environment(folder), time.monotonic()
    install(programs, "--no-deps", wheel)
    install(programs, *HOST_NEEDS)
    installed = time.monotonic()
    assert not list(programs.parent.glob("lib/*/site-packages/torch*"))
    for name in ("my model", "rows.npy"):
        (folder / name).symlink_to(built / name)
    serve = [built / "my env/bin/bayesrtl", "board", "virtual", "my model", "--json"]
    with subprocess.Popen(serve, cwd=built, env=CLEAN, stdout=subprocess.PIPE) as board:
        try:
            predict(programs, folder, "golden")
            predict(
                programs, folder, "board", "--port", json.loads(board.stdout.readline())["port"]
            )
        finally:
            board.kill()
    for name in ("golden.csv", "board.csv"):
        assert (folder / name).read_bytes() == (built / "golden.csv").read_bytes()
    return f"{installed - began:.0f}", f"{time.monotonic() - installed:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--also", nargs="*", default=[], help="requirements, to pin versions")
    also = parser.parse_args().also
    with TemporaryDirectory() as name:
        root = Path(name)
        run(root, "git", "clone", "--quiet", CHECKOUT, "clone")
        run(root, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./clone")
        (wheel,), url = root.glob("*.whl"), f"git+{(root / 'clone').as_uri()}"
        table("From", "Seconds to install", "Seconds to run, with all results equal")
        row("The wheel", *main_job(root / "from a wheel", wheel, *also))
        row("The wheel, with no torch", *host(root / "a host", wheel, root / "from a wheel"))
        row("A git URL", *main_job(root / "from a url", url, *also))


if __name__ == "__main__":
    main()
