"""Processor time and peak memory of every command and its Python call, at three sizes.

    python benchmarks/suite.py [--light] [--small] [--again] [--data FOLDER] [CASE ...]

The inputs are synthetic, and each large one is ten times the usual one. Everything gets one thread.
A command's figures are its whole process's, with the tools that it runs. A call's time leaves out
Python's start and the import of numpy, Amaranth or torch. Simulator builds and synthesis start from
a cold cache. Results are kept in --work, so a run that was stopped goes on, and --again measures
anew. --light leaves out what compiles or synthesizes, and --small the two larger sizes. --data, a
folder with mnist/, adds the peers.

`board build` and `board program` need a vendor's tools or a board: see boards_ulx3s.py.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path
from suite_cases import CASES, SIZES
from tables import row, table

HERE = Path(__file__).resolve().parent
BAYESRTL = [sys.executable, "-c", "from bayesrtl.cli.main import run; run()"]
HELPER = [sys.executable, HERE / "suite_cases.py"]
TOOLS = Path(os.environ.get("BAYESRTL_CACHE") or user_cache_path("bayesrtl")).absolute() / "tools"


def environment(cache):
    if not cache.exists():
        cache.mkdir(parents=True)
        (cache / "tools").symlink_to(TOOLS)
    return os.environ | {"OMP_NUM_THREADS": "1", "BAYESRTL_CACHE": str(cache)}


def run(command, folder, cache):
    """What it printed, its seconds and its megabytes. This process stays small, to add none."""
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=environment(cache), stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        printed = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[2:]} failed in {folder}:\n{printed}{(folder / 'log').read_text()}")
    return printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@contextmanager
def virtual_board(case, folder, cache):
    if "{port}" not in case.command:
        yield None
        return
    command = [*BAYESRTL, "board", "virtual", "m", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=environment(cache), **pipes) as board:
        try:
            port = json.loads(board.stdout.readline())["port"]
            (folder / "port").write_text(port)
            yield port
        finally:
            board.terminate()


def measure(name, size, way, work):
    case, folder, shared = CASES[name], work / "case", work / "cache"
    shutil.rmtree(folder, ignore_errors=True)
    if case.base:
        base = work / "bases" / (which := case.base.format(size=size))
        if not base.exists():
            folder.mkdir()
            run([*HELPER, "base", which], folder, shared)
            folder.rename(base)
        shutil.copytree(base, folder)
    folder.mkdir(exist_ok=True)
    run([*HELPER, "prepare", name, str(size)], folder, shared)
    # What is done beforehand may come from a cache. What is measured starts with none.
    cache = shared if case.before or "{port}" in case.command else work / "cold"
    shutil.rmtree(work / "cold", ignore_errors=True)
    if case.before:
        run([*BAYESRTL, *case.before.split()], folder, cache)
    with virtual_board(case, folder, cache) as port:
        if way == "call":
            printed, _, megabytes = run([*HELPER, "call", name, str(size)], folder, cache)
            return float(printed), megabytes
        arguments = case.command.format(n=case.amounts[size], port=port).split()
        figures = run([*BAYESRTL, *arguments], folder, cache)[1:]
    if cache != shared and name == "build":  # so that "build again" need not compile it all again
        shutil.copytree(cache, shared, ignore=shutil.ignore_patterns("tools"), dirs_exist_ok=True)
    return figures


def peers(data, work):
    """The scripts that race bayesian-torch and torchbnn, with a model for the one that needs it."""
    mnist, shared = data.resolve() / "mnist", work / "cache"

    def predicting():
        run([*BAYESRTL, "train", "mnist", "--data", mnist, "-o", "mnist"], work, shared)
        images = next(mnist.glob("t10k-images*"))
        return run([sys.executable, HERE / "golden_speed.py", "mnist", images], work, shared)[0]

    def training():
        run([sys.executable, HERE / "training_speed.py", "--data", mnist], work, shared)
        return (work / "log").read_text()

    return {"Predicting MNIST": predicting, "Training MNIST to 98%": training}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("out/suite"))
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"there is no case {min(unknown)!r}")
    work = options.work.resolve()
    shutil.rmtree(work / "bases", ignore_errors=True)  # other code may have made them
    (work / "bases").mkdir(parents=True)
    path = work / "results.json"
    results = json.loads(path.read_text()) if path.exists() else {}

    def kept(key, make, *arguments):
        if options.again or key not in results:
            results[key] = make(*arguments)
            path.write_text(json.dumps(results, indent=1))
        return results[key]

    table("Case", "Way", "Sizes", *map(str.title, SIZES), "Time, large / usual")
    for name in options.cases or [k for k, c in CASES.items() if not (options.light and c.heavy)]:
        case = CASES[name]
        sizes = f"{', '.join(f'{n:,}' for n in case.amounts)} {case.unit}"
        for way in ("command", "call") if case.call else ("command",):
            # The tools take the same time, whoever starts them.
            count = 1 if options.small or (case.heavy and way == "call") else len(case.amounts)
            found = [
                kept(f"{name}/{way}/{SIZES[size]}", measure, name, size, way, work)
                for size in range(count)
            ]
            cells = [f"{seconds:.2f} s, {megabytes:,.0f} MB" for seconds, megabytes in found]
            growth = f"{found[2][0] / max(found[1][0], 0.01):.1f}" if found[2:] else ""
            row(name, way, sizes, *cells, *[""] * (len(SIZES) - len(cells)), growth)
    for title, race in peers(options.data, work).items() if options.data else ():
        print(f"\n{title}\n{kept(title, race)}")


if __name__ == "__main__":
    main()
