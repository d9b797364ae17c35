"""The suite's cases. Each runs in a process of its own, in a folder of its own."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import suite_inputs as inputs
from suite_clock import cpu_seconds
from suite_inputs import BASES, PLAN, ROWS, SHAPES, WEIGHTS, plan, train, write_table

SIZES = ("small", "usual", "large")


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
    kept: tuple[str, ...] = ("tools", "encoders")
    """The parts of the cache that are not cold."""


def on_rows(command, call, amounts, base="model 1", **options):
    def prepare(size, n):
        write_table("rows.csv", n, SHAPES[1][0], seed=1)

    return Case(command, call, "rows", amounts, base, prepare, **{"imports": "numpy"} | options)


def on_model(command, call, **options):
    return Case(command, call, "weights", WEIGHTS, "model {size}", **options)


def predicting(backend):
    return lambda b, n: b.training.write_predictions(backend(b), "rows.csv", "p.csv")


def on_new(kind, file, write, amounts, **options):
    """`predict` for the base `kind`, on rows that it has not met."""

    def call(b, n):
        b.training.write_predictions(b.golden.load_model("m"), file, "p.csv")

    command, prepare = f"predict m {file} -o p.csv", lambda size, n: write(n, seed=1)
    return Case(command, call, kind, amounts, kind, prepare, imports="numpy", **options)


def training(source, write, unit, amounts, **options):
    command = f"train {source} -o m" + "".join(f" --{k} {v}" for k, v in options.items())
    call, prepare = lambda b, n: train(source, **options), lambda size, n: write(n)
    return Case(command, call, unit, amounts, prepare=prepare, imports="torch")


def building(**options):
    """`build` has no call of its own: it is five of the others."""

    def prepare(size, n):
        inputs.write_recipe(size)

    return Case(BUILD, None, "weights", WEIGHTS, prepare=prepare, heavy=True, **options)


def on_board(command, call):
    """`{port}` is a virtual board's, whose own time is not counted."""
    return on_model(f"{command} --port {{port}}", call, imports="numpy", heavy=True)


def port():
    return Path("port").read_text()


def predict_on_board(b, n):
    with import_module("bayesrtl.boards.host").BoardBackend("m", port()) as board:
        b.training.write_predictions(board, "rows.csv", "p.csv")


BUILD = f"build recipe.yaml -o m {PLAN} --name built"
PREDICT = "predict m rows.csv -o p.csv"

CASES = {
    "train": training("table.csv", partial(write_table, "table.csv"), "rows", ROWS, target="y"),
    "train regression": training("rows.npz", inputs.write_quantities, "rows", ROWS),
    "train images": training("recipe.yaml", inputs.write_images, "images", (200, 1_000, 10_000)),
    "train texts": training("texts.csv", inputs.write_texts, "texts", (40, 200, 2_000), target="y"),
    "import": Case(
        "import network.pt --calibration rows.npz --activation relu -o m",
        lambda b, n: b.golden.save_model(
            b.training.import_model("network.pt", "rows.npz", activation="relu"), "m"
        ),
        "rows",
        (200, 2_000, 20_000),
        prepare=lambda size, n: inputs.write_checkpoint(n),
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
    "predict images": on_new("images", "images.npz", inputs.write_images, (1, 500, 5_000)),
    "predict texts": on_new("texts", "texts.csv", inputs.write_texts, (1, 200, 2_000)),
    "predict texts, first use": on_new("texts", "texts.csv", inputs.write_texts, (1,), kept=()),
    "predict rtl": on_rows(
        f"{PREDICT} --backend rtl",
        predicting(lambda b: b.sim.RtlBackend("m")),
        (1, 300, 3_000),
        before="report m",  # which compiles the simulator
        heavy=True,
    ),
    "predict board": on_rows(
        f"{PREDICT} --backend board --port {{port}}", predict_on_board, (1, 30, 300), heavy=True
    ),
    "export": on_model(
        "export m --format coe",
        lambda b, n: b.golden.export(b.golden.load_model("m"), "m", "coe"),
        imports="numpy",
    ),
    "export encoder": Case(
        "export m --format encoder",
        lambda b, n: b.training.save_encoder(b.golden.load_model("m").encoder, "m/encoder"),
        "encoder",
        (1,),
        "texts",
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
    "report": on_model(
        "report m", lambda b, n: import_module("bayesrtl.cli.report").write_report("m"), heavy=True
    ),
    "verify": on_model("verify m", lambda b, n: b.sim.verify("m"), heavy=True),
    "synth": on_model("synth m", lambda b, n: b.boards.synth("m"), heavy=True),
    "verify --netlist": on_model(
        "verify m --netlist", lambda b, n: b.sim.verify_netlist("m"), heavy=True
    ),
    "board load": on_board(
        "board load m", lambda b, n: import_module("bayesrtl.boards.host").load_board("m", port())
    ),
    "board test": on_board("board test m", lambda b, n: b.sim.verify_board("m", port())),
    "build": building(),
    "build again": building(before=BUILD),
}


def _call(case, size):
    """Print the processor time of the call and of the programs that it runs."""
    import bayesrtl

    for name in ("golden", "training", "rtl_gen", "boards", "sim"):
        import_module(f"bayesrtl.{name}")
    import_module(case.imports)
    start = cpu_seconds()
    case.call(bayesrtl, case.amounts[size])
    print(cpu_seconds() - start)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["base", name]:
            BASES[name]()
        case ["prepare", name, size]:
            CASES[name].prepare(int(size), CASES[name].amounts[int(size)])
        case ["call", name, size]:
            _call(CASES[name], int(size))
