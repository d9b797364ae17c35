"""The suite's inputs and cases. Each runs in a process of its own, in a folder of its own."""

import csv
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

SIZES = ("small", "usual", "large")
COLUMNS = 20
ROWS = 300, 3_000, 30_000
SHAPES = (8, 8), (32, 48), (128, 140)
"""Inputs and hidden units of the hardware's models, which have 8 classes."""
WEIGHTS = tuple((inputs + 8) * hidden for inputs, hidden in SHAPES)
RATE = 50_000
"""The same for all, so that the hardware grows with the model."""
PLAN = f"--sampling weights --rate {RATE}"
QUICKLY = "training: {kl_weight: 0.1, epochs: 30}\nquantization: {steps: 100}\n"


def blobs(rows, columns, classes, seed=0):
    import numpy as np

    centres = np.random.default_rng(columns).normal(0, 4 / columns**0.5, (16, columns))
    random = np.random.default_rng(seed + 1)
    y = random.choice(classes, rows)
    return (centres[y] + random.normal(size=(rows, columns))).round(3), y


def write_table(name, rows, columns=COLUMNS, classes=range(8), seed=0):
    x, y = blobs(rows, columns, classes, seed)
    with Path(name).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(f"x{k}" for k in range(columns)), "y"])
        writer.writerows([*row, f"class {k}"] for row, k in zip(x.tolist(), y, strict=True))


def write_checkpoint(rows):
    import numpy as np
    import torch
    from torch import nn

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(COLUMNS, 32), nn.ReLU(), nn.Linear(32, 8))
    x, y = map(torch.tensor, blobs(3000, COLUMNS, range(8)))
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x.float()), y).backward()
        optimizer.step()
    torch.save(network.state_dict(), "network.pt")
    np.savez("rows.npz", **dict(zip("xy", blobs(rows, COLUMNS, range(8), 1), strict=True)))


def write_recipe(size, extra=""):
    inputs, hidden = SHAPES[size]
    write_table("table.csv", 2000, inputs)
    recipe = f"data: {{table: table.csv, target: y}}\nhidden: [{hidden}]\n{QUICKLY}{extra}"
    Path("recipe.yaml").write_text(recipe)


def plan(name="bayesrtl_core"):
    from bayesrtl import boards

    target = boards.find_part()
    return boards.generate(
        "m", target, name=name, sampling="weights", cycles=target.clock_hz / RATE
    )


def write_model(size, extra=""):
    from bayesrtl import golden, training

    write_recipe(size, extra)
    golden.save_model(training.train("recipe.yaml"), "m")


BASES = {
    **{f"model {k}": lambda k=k: (write_model(k), plan()) for k in range(3)},
    "head": lambda: write_model(1, "head: {method: ge3}"),
}
"""Folders that several cases start from."""


@dataclass(frozen=True)
class Case:
    command: str
    call: Callable | None
    """The same in Python, from the package `b` and the amount `n`."""
    unit: str
    amounts: tuple[int, ...]
    base: str = ""
    """Of `BASES`. `{size}` is the size's number."""
    prepare: Callable = lambda size, n: None
    before: str = ""
    """A command to run first, unmeasured."""
    imports: str = "bayesrtl.boards.system"
    """What a program that makes the call has loaded already."""
    heavy: bool = False
    """Whether it compiles or synthesizes."""


def on_rows(command, call, amounts, base="model 1", **options):
    def prepare(size, n):
        write_table("rows.csv", n, SHAPES[1][0], seed=1)

    return Case(command, call, "rows", amounts, base, prepare, **{"imports": "numpy"} | options)


def on_model(command, call, sizes=3, **options):
    return Case(command, call, "weights", WEIGHTS[:sizes], "model {size}", **options)


def predicting(backend):
    return lambda b, n: b.training.write_predictions(backend(b), "rows.csv", "p.csv")


def on_board(command, call):
    """`{port}` is a virtual board's, whose own time is not counted."""
    return on_model(f"{command} --port {{port}}", call, 2, imports="numpy", heavy=True)


def port():
    return Path("port").read_text()


BUILD = f"build recipe.yaml -o m {PLAN} --name built"
PREDICT = "predict m rows.csv -o p.csv"

CASES = {
    "train": Case(
        "train table.csv --target y -o m",
        lambda b, n: b.golden.save_model(
            b.training.train(b.training.load_recipe("table.csv", target="y")), "m"
        ),
        "rows",
        ROWS,
        prepare=lambda size, n: write_table("table.csv", n),
        imports="torch",
    ),
    "import": Case(
        "import network.pt --calibration rows.npz --activation relu -o m",
        lambda b, n: b.golden.save_model(
            b.training.import_model("network.pt", "rows.npz", activation="relu"), "m"
        ),
        "rows",
        (200, 2_000, 20_000),
        prepare=lambda size, n: write_checkpoint(n),
        imports="torch",
    ),
    "add-class": Case(
        "add-class m rows.csv",
        lambda b, n: b.training.add_class("m", "rows.csv"),
        "rows",
        (10, 100, 1_000),
        "head",
        lambda size, n: write_table("rows.csv", n, SHAPES[1][0], [8, 9], seed=1),
        imports="torch",
    ),
    "threshold": on_rows(
        "threshold m rows.csv --error 0.05",
        lambda b, n: b.training.pick_threshold("m", "rows.csv", 0.05),
        ROWS,
    ),
    "predict": on_rows(PREDICT, predicting(lambda b: b.golden.load_model("m")), (1, 5_000, 50_000)),
    "predict float": on_rows(
        f"{PREDICT} --backend float",
        predicting(lambda b: b.golden.FloatBackend(b.golden.load_model("m"))),
        (1, 5_000, 50_000),
    ),
    "predict rtl": on_rows(
        f"{PREDICT} --backend rtl",
        predicting(lambda b: b.sim.RtlBackend("m")),
        (1, 300, 3_000),
        before="report m",  # which compiles the simulator
        heavy=True,
    ),
    "export": on_model(
        "export m --format coe",
        lambda b, n: b.golden.export(b.golden.load_model("m"), "m", "coe"),
        imports="numpy",
    ),
    "explore": on_model(
        "explore m", lambda b, n: b.rtl_gen.explore(b.golden.load_model("m"), b.boards.find_part())
    ),
    "generate": on_model(f"generate m {PLAN}", lambda b, n: plan()),
    "report, estimated": on_model(
        "report m --no-simulate",
        lambda b, n: import_module("bayesrtl.cli.report").write_report("m", simulate=False),
    ),
    "board image": on_model(
        "board image m -o image.bin",
        lambda b, n: import_module("bayesrtl.boards.host").write_image("m", "image.bin"),
        imports="numpy",
    ),
    "core": Case(
        "core pe-array --lanes {n} -o array.v",
        lambda b, n: b.rtl_gen.write_core("pe-array", "array.v", lanes=n),
        "lanes",
        (2, 32, 320),
    ),
    "tools install": Case("tools install", lambda b, n: b.boards.install_tools(), "to do", (0,)),
    "verify": on_model("verify m", lambda b, n: b.sim.verify("m"), heavy=True),
    "synth": on_model("synth m", lambda b, n: b.boards.synth("m"), heavy=True),
    "verify --netlist": on_model(
        "verify m --netlist", lambda b, n: b.sim.verify_netlist("m"), 1, heavy=True
    ),
    "board load": on_board(
        "board load m", lambda b, n: import_module("bayesrtl.boards.host").load_board("m", port())
    ),
    "board test": on_board("board test m", lambda b, n: b.sim.verify_board("m", port())),
    "build": Case(
        BUILD, None, "weights", WEIGHTS[:2], prepare=lambda size, n: write_recipe(size), heavy=True
    ),
    "build again": Case(
        BUILD,
        None,
        "weights",
        WEIGHTS[:2],
        prepare=lambda size, n: write_recipe(size),
        before=BUILD,
        heavy=True,
    ),
}


def _call(case, size):
    """Print the processor time of the call and of the programs that it runs."""
    import os

    import bayesrtl

    for name in ("golden", "training", "rtl_gen", "boards", "sim"):
        import_module(f"bayesrtl.{name}")
    import_module(case.imports)
    start = sum(os.times()[:4])
    case.call(bayesrtl, case.amounts[size])
    print(sum(os.times()[:4]) - start)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["base", name]:
            BASES[name]()
        case ["prepare", name, size]:
            CASES[name].prepare(int(size), CASES[name].amounts[int(size)])
        case ["call", name, size]:
            _call(CASES[name], int(size))
