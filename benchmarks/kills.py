"""SIGKILL at random moments of real commands: no model may be lost, and no process left.

python benchmarks/kills.py [--kills 100] [--seed 0]

Each command is forked from this process, so that no kill is spent on imports. Half of the kills
come at a random time. Writing takes milliseconds, so the others come before a random one of the
command's changes to its folder.
"""

import argparse
import mmap
import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import row, table
from typer.testing import CliRunner

from bayesrtl.cli.main import app

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from interruptions import (
    before_change,
    descendants,
    eventually,
    forked,
    kill,
    on_change,
    settled,
    status_of,
)

MODEL = "model.safetensors"
RECIPE = "data: {npz: data.npz}\nhidden: []\nhead: {method: ge3}\n"
COMMANDS = {
    "train": "train recipe.yaml --seed 1 -o {}",
    "generate": "generate {} --name other --spare-classes 2",
    "add-class": "add-class {} new.npz",
    "export": "export {} --format coe",
    "verify": "verify {} --inputs 1 --sim verilator",
    "synth": "synth {}",
}
GENERATE = "generate {} --spare-classes 1"
NEXT = (GENERATE, "predict {} rows.npy -o predictions.csv")
TOOLS, TOOL_SECONDS = ("verify", "synth"), 6  # these are killed within so long, and change no model
COLUMNS = ("Kills", "Old folder", "New folder", "Lost or mixed", "Processes left", "Next failed")


def command(words, folder):
    result = CliRunner().invoke(app, words.format(folder).split())
    if result.exit_code:
        print(words, result.output, result.exception, file=sys.stderr)
    return result.exit_code


def state(folder):
    """Without the records of steps, which hold the time."""
    return {name: data for name, data in settled(folder).items() if not name.startswith("records")}


def prepare(root):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 3
    x = rng.normal(size=(120, 3)) + 4 * np.eye(3)[y]
    np.savez("data.npz", x=x[y < 2], y=np.array(["ant", "bee"])[y[y < 2]])
    np.savez("new.npz", x=x[:10] / 4 + 2, y=["cat"] * 10)
    np.save("rows.npy", x[:3])
    Path("recipe.yaml").write_text(RECIPE)
    for words in ("train recipe.yaml -o {}", GENERATE):
        assert command(words, root / "original") == 0


def fresh(root, words):
    """A copy of the folder. The tools must not find their results in the cache."""
    shutil.rmtree(root / "folder", ignore_errors=True)
    folder = shutil.copytree(root / "original", root / "folder")
    if words.startswith(TOOLS):
        with (folder / "rtl/bayesrtl_core.v").open("a") as verilog:
            verilog.write(f"// {time.time_ns()}\n")
    return folder


def rehearse(root, words):
    """The command's seconds, its number of changes, and the folder that it leaves."""
    if words.startswith(TOOLS):
        return TOOL_SECONDS, 0, None
    folder, tally = fresh(root, words), mmap.mmap(-1, 1 << 16)

    def work():
        on_change(folder, lambda _: tally.write(b"x"))
        sys.exit(command(words, folder))

    began = time.monotonic()
    assert status_of(forked(work), 600) == 0
    return time.monotonic() - began, tally[:].count(b"x"), state(folder)


def strike(root, words, rehearsal, rng, counts):
    (seconds, changes, after), folder = rehearsal, fresh(root, words)
    before = state(folder)
    after = after or before
    change = rng.randrange(changes) if changes and rng.random() < 0.5 else None

    def work():
        if change is not None:
            before_change(folder, change, kill)
        sys.exit(command(words, folder))

    process = forked(work)
    process.join(rng.uniform(0, seconds) if change is None else 600)
    process.kill()
    if status_of(process) != -signal.SIGKILL:
        return  # it had finished
    whole = (folder / MODEL).read_bytes() in (before[MODEL], after[MODEL])
    found = state(folder)
    kept = "Old folder" if found == before else "New folder" if found == after else None
    counts.update(["Kills", kept if kept and whole else "Lost or mixed"])
    eventually(lambda: not descendants(process), 5)
    counts["Processes left"] += len(descendants(process))
    counts["Next failed"] += any(command(each, folder) for each in NEXT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, counts = random.Random(options.seed), {name: Counter() for name in COMMANDS}
    with TemporaryDirectory() as name:
        os.chdir(root := Path(name))
        prepare(root)
        rehearsals = {name: rehearse(root, words) for name, words in COMMANDS.items()}
        while (total := sum(counts.values(), Counter()))["Kills"] < options.kills:
            name = min(counts, key=lambda name: counts[name]["Kills"])
            strike(root, COMMANDS[name], rehearsals[name], rng, counts[name])
    table("Command", *COLUMNS)
    for name, count in (counts | {"All": total}).items():
        row(name, *(count[column] for column in COLUMNS))
    sys.exit(any(total[column] for column in COLUMNS[3:]))


if __name__ == "__main__":
    main()
