"""Processor time and peak memory of every command and its Python call, at three sizes.

    python benchmarks/suite.py [--light] [--small] [--few-calls] [--again] [CASE ...]
    python benchmarks/suite.py peers --data FOLDER [--emulators PYTHON] [--again]

The inputs are synthetic, and each large one is ten times the usual one. Everything gets one thread.
A command's figures are its whole process's, with the tools that it runs. A call's time leaves out
Python's start and the import of numpy, Amaranth or torch. Simulator builds, synthesis and
embeddings start from a cold cache. Results are kept in --work, so a run that was stopped goes on,
and --again measures anew. --light leaves out what compiles or synthesizes, and --small the two
larger sizes. --few-calls leaves those sizes out only for the calls that compile or synthesize,
since the tools take the same time whoever starts them. It fails if anything outgrows its work.

The peers need a FOLDER with mnist/. PYTHON is as for golden_speed.py.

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
from suite_cases import CASES, SIZES, Case
from tables import row, table

HERE = Path(__file__).resolve().parent
BAYESRTL = [sys.executable, "-c", "from bayesrtl.cli.main import run; run()"]
HELPER = [sys.executable, HERE / "suite_cases.py"]
USERS_CACHE = Path(os.environ.get("BAYESRTL_CACHE") or user_cache_path("bayesrtl")).absolute()
MOST_GROWTH = 12
"""Ten times the work, and a fifth for the timing's noise."""


def environment(cache, kept=Case.kept):
    if not cache.exists():
        cache.mkdir(parents=True)
        for name in kept:
            (USERS_CACHE / name).mkdir(parents=True, exist_ok=True)
            (cache / name).symlink_to(USERS_CACHE / name)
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


def base(name, work):
    if not (folder := work / "bases" / name).exists():
        (making := work / "bases" / "making").mkdir()
        run([*HELPER, "base", name], making, work / "cache")
        making.rename(folder)
    return folder


def measure(name, size, way, work):
    case, folder, shared = CASES[name], work / "case", work / "cache"
    shutil.rmtree(folder, ignore_errors=True)
    if case.base:
        shutil.copytree(base(case.base.format(size=size), work), folder)
    folder.mkdir(exist_ok=True)
    run([*HELPER, "prepare", name, str(size)], folder, shared)
    # What is done beforehand may come from a cache. What is measured starts with none.
    cache = shared if case.before or "{port}" in case.command else work / "cold"
    shutil.rmtree(work / "cold", ignore_errors=True)
    environment(cache, case.kept)
    if case.before:
        run([*BAYESRTL, *case.before.split()], folder, cache)
    with virtual_board(case, folder, cache) as port:
        if way == "call":
            printed, _, megabytes = run([*HELPER, "call", name, str(size)], folder, cache)
            return float(printed.split()[-1]), megabytes
        arguments = case.command.format(n=case.amounts[size], port=port).split()
        figures = run([*BAYESRTL, *arguments], folder, cache)[1:]
    if name == "build":  # so that "build again" need not compile it all again
        shutil.copytree(
            cache, shared, ignore=shutil.ignore_patterns(*case.kept), dirs_exist_ok=True
        )
    return figures


def peers(options, work):
    """The scripts that race them, with the models that those need."""
    mnist, shared = options.data.resolve() / "mnist", work / "cache"
    emulators = ["--emulators", options.emulators.absolute()] if options.emulators else []
    racing = [sys.executable, HERE / "golden_speed.py"]

    def on_mnist():
        run([*BAYESRTL, "train", "mnist", "--data", mnist, "-o", "mnist"], work, shared)
        run([*BAYESRTL, "generate", "mnist", "--sampling", "weights"], work, shared)
        images = next(mnist.glob("t10k-images*"))
        return run([*racing, "mnist", images, *emulators], work, shared)[0]

    def on_a_table():
        folder = base("model 1", work)
        run([*HELPER, "prepare", "predict", "2"], folder, shared)
        return run([*racing, "m", "rows.csv", *emulators], folder, shared)[0]

    def training():
        script = [sys.executable, HERE / "training_speed.py", "--data", mnist]
        run([*script, "--peers", "bayesian-torch", "torchbnn"], work, shared)
        return (work / "log").read_text()

    return {
        "Predicting MNIST": on_mnist,
        "Predicting with the usual model": on_a_table,
        "Training MNIST to 98%": training,
    }


def growth(found):
    """Of the time and of the memory, from the usual size to the large one."""
    if len(found) < len(SIZES):
        return ()
    (seconds, megabytes), (more_seconds, more_megabytes) = found[1:]
    return more_seconds / seconds, more_megabytes / megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--few-calls", action="store_true")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--emulators", metavar="PYTHON", type=Path)
    parser.add_argument("--work", type=Path, default=Path("out/suite"))
    options = parser.parse_args()
    racing = options.cases == ["peers"]
    if racing != bool(options.data):
        parser.error("`peers` and --data go together, without any other case")
    if not racing and (unknown := set(options.cases) - CASES.keys()):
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

    if racing:
        for title, race in peers(options, work).items():
            print(f"\n{title}\n{kept(title, race)}")
        return None
    outgrown = []
    table("Case", "Sizes", "Way", *map(str.title, SIZES), "Growth of time, memory")
    for name in options.cases or [k for k, c in CASES.items() if not (options.light and c.heavy)]:
        case = CASES[name]
        titles = name, f"{' / '.join(f'{n:,}' for n in case.amounts)} {case.unit}"
        for way in ("command", "call") if case.call else ("command",):
            few = options.small or (options.few_calls and case.heavy and way == "call")
            found = [
                kept(f"{name}/{way}/{SIZES[size]}", measure, name, size, way, work)
                for size in range(1 if few else len(case.amounts))
            ]
            cells = [f"{seconds:.2f} s, {megabytes:,.0f} MB" for seconds, megabytes in found]
            cells += [""] * (len(SIZES) - len(cells))
            row(*titles, way, *cells, ", ".join(f"{each:.1f}" for each in growth(found)))
            outgrown += [name] * (max(growth(found), default=0) > MOST_GROWTH)
            titles = "", ""
    return f"These grow faster than their work: {', '.join(outgrown)}" if outgrown else None


if __name__ == "__main__":
    sys.exit(main())
