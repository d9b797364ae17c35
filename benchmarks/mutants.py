"""How many faults in the emitted Verilog `verify` catches.

python benchmarks/mutants.py [--mutants 70] [--seed 0] [--episodes 600] [--only 4 17]

Each mutant is a small core with one line changed. A mutant that passes `verify` then
meets far more traffic beside the original, in mutants.cpp, to see whether it behaves otherwise.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import row, table

from bayesrtl.golden import IntFormat, Mapping, Targets, WeightFormat
from bayesrtl.rtl_gen import open_project
from bayesrtl.rtl_gen.timing import patience
from bayesrtl.sim import verify
from bayesrtl.sim.builds import verilated_with

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from conv_factories import random_conv_model
from factories import project_for, random_model


def dense():
    return random_model([13, 7, 3], [Mapping(4, 2, 2), Mapping(2, 2)])


def dealt():
    return random_model([11, 3], [Mapping(2, 3, dealt=True)])


def shared():
    weights = [WeightFormat(), WeightFormat(8, 4, "linear", 2)]
    mappings = [Mapping(2, 2, 2, shared=True), Mapping(3)]
    return random_model([7, 5, 3], mappings, weights=weights, activations=[IntFormat(6, True)] * 2)


def regression():
    targets = Targets(("a", "b"), np.zeros(2), np.ones(2), np.ones(2))
    return replace(random_model([3, 2]), classes=(), targets=targets)


PARTS = {
    "Dense layers": (dense, r"layer"),
    "Dealt rows": (dealt, r"layer0_sweep"),
    "Shared sampling": (shared, r"layer"),
    "Convolutions": (random_conv_model, r"layer[01]"),
    "Summary of classes": (dense, r"egress_"),
    "Summary of a regression": (regression, r"egress_"),
    "Ports and scheduler": (dense, r"$|ingress|scheduler|egress$"),
}
"""The model of each, and how its modules' names go on after the core's."""

SWAPS = {"+": "-", "-": "+", "*": "+", "&": "|", "|": "&", "^": "|", "&&": "||", "||": "&&"}
COMPARISONS = {"==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">"}
VALUE = r"^ *(?:assign |(?:else )?(?:if \(\S+\) )?)\S+ +<?= "


def _operators(swaps):
    choices = "|".join(map(re.escape, swaps))
    return rf"({VALUE}.*? )({choices})( .*)", lambda m, _: m[1] + swaps[m[2]] + m[3]


def _constant(match, rng):
    width = int(match[2])
    return f"{match[1]}{width}'h{int(match[3], 16) ^ 1 << rng.randrange(width):x}{match[4]}"


def _stuck_bit(match, rng, width):
    level, mask = rng.randrange(2), f"{width}'h{1 << rng.randrange(width):x}"
    return f"{match[1]}{{{match[3]}}} {'| ' if level else '& ~'}{mask};"


KINDS = {
    "operator": _operators(SWAPS),
    "comparison": _operators(COMPARISONS),
    "lost inversion": (rf"({VALUE})[~!] (.*)", lambda m, _: m[1] + m[2]),
    "constant": (rf"({VALUE}.*?)\b(\d+)'h([0-9a-f]+)\b(.*)", _constant),
    "swapped choice": (
        rf"({VALUE})(\S+) \? (.*) : (.*);",
        lambda m, _: f"{m[1]}{m[2]} ? {m[4]} : {m[3]};",
    ),
    "stuck condition": (
        r"(.*\bif \()(?!rst|tstart)[^()]+(\).*)",
        lambda m, rng: f"{m[1]}1'b{rng.randrange(2)}{m[2]}",
    ),
    "lost reset": (r"(.*\bif \()rst(\).*)", lambda m, _: f"{m[1]}1'b0{m[2]}"),
    "shifted slice": (
        rf"({VALUE}.*?\[)(\d+):([1-9]\d*)(\].*)",
        lambda m, _: f"{m[1]}{int(m[2]) - 1}:{int(m[3]) - 1}{m[4]}",
    ),
    "stuck bit": (r"( *(\w+) <= )(\w+);", _stuck_bit),
}
"""For each kind of fault, the lines that can have it, and what it makes of one."""


@dataclass(frozen=True)
class Site:
    file: str
    line: int
    module: str
    match: re.Match


def sites(project, modules):
    """By kind of fault."""
    found = defaultdict(list)
    for file, text in project.sources().items():
        module = ""
        for number, line in enumerate(text.decode().splitlines()):
            if header := re.match(r"module (\w+)", line):
                module = header[1].removeprefix(project.top).lstrip("_")
            for kind, (pattern, _) in KINDS.items() if re.match(modules, module) else ():
                if match := re.fullmatch(pattern, line):
                    found[kind].append(Site(file, number, module, match))
    return found


def draw(places, rng):
    """Modules are drawn first, so that the many like lines of the datapath crowd out no others."""
    kind = rng.choice(sorted(kind for kind in places if places[kind]))
    module = rng.choice(sorted({site.module for site in places[kind]}))
    site = rng.choice([site for site in places[kind] if site.module == module])
    places[kind].remove(site)
    return kind, site


def mutate(folder, kind, site, rng):
    path = folder / "rtl" / site.file
    lines, extra = path.read_text().splitlines(), []
    if kind == "stuck bit":
        declared = rf"reg (?:signed )?(?:\[(\d+):0\] )?{site.match[2]}\b"
        extra = [int(re.findall(declared, "\n".join(lines[: site.line]))[-1] or 0) + 1]
    lines[site.line] = KINDS[kind][1](site.match, rng, *extra)
    path.write_text("\n".join(lines) + "\n")
    return lines[site.line]


def caught_by(folder, site):
    """Only the benches that hold the changed line can fail."""
    for bench in [*re.findall(r"layer\d+", site.file), "core"]:
        if failures := verify(folder, only=bench, fail_fast=True).failures:
            return failures[0].partition(":")[0]
    return None


@cache
def traffic(folder, episodes, samples, pace=0):
    """For each episode, a hash of all that the core answered, and the cycles that it took."""
    project, main = open_project(folder), Path(__file__).with_suffix(".cpp").read_bytes()
    design = project.design
    defines = "-CFLAGS", f"-DBEAT_BYTES={design.beat_bytes}"
    program = verilated_with(main, project.sources(), project.top, defines)
    spec = design.layers[0].spec
    settings = (
        episodes,
        spec.takes,
        design.value_bytes,
        spec.x.bits,
        patience(design),
        samples,
        pace,
    )
    printed = subprocess.check_output([program, *map(str, settings)], cwd=folder / "mem")
    return [line.split() for line in printed.splitlines()]


def judge(original, mutant, site, episodes):
    samples = 600 if "layer" in site.file else 33_000  # a layer counts no samples
    pairs = list(zip(*(traffic(k, episodes, samples) for k in (original, mutant)), strict=True))
    paced = traffic(original, episodes, samples, 1)
    assert [k[0] for k in paced] == [a[0] for a, _ in pairs], "the original depends on its pauses"
    if wrong := sum(a[0] != b[0] for a, b in pairs):
        return "missed", f"other answers in {wrong} of {len(pairs)} episodes"
    if any(a != b for a, b in pairs):
        before, after = (sum(int(pair[side][1]) for pair in pairs) for side in (0, 1))
        return "timing", f"the same answers, in {after / before - 1:+.2%} cycles"
    return "same", "no difference"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=70)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=600)
    parser.add_argument("--only", type=int, nargs="+", help="the mutants' numbers")
    options = parser.parse_args()
    counts = defaultdict(Counter)
    with TemporaryDirectory() as name:
        root = Path(name)
        core = cache(lambda model: project_for(model(), root / model.__name__, width=2))
        table("Mutant", "Part", "Fault", "Module", "Line", "Became", "Result")
        places = cache(lambda model, modules: sites(core(model), modules))
        for number, part in zip(range(options.mutants), cycle(PARTS), strict=False):
            rng, original = random.Random(f"{options.seed} {number}"), core(PARTS[part][0]).folder
            kind, site = draw(places(*PARTS[part]), rng)
            if options.only and number not in options.only:
                continue
            folder = shutil.copytree(original, root / str(number))
            line = mutate(folder, kind, site, rng)
            if test := caught_by(folder, site):
                verdict, result = "caught", test
            else:
                verdict, result = judge(original, folder, site, options.episodes)
            for group in (part, "All"):
                counts[group][verdict] += 1
            lines = (f"`{text.strip()[:70]}`".replace("|", "\\|") for text in (site.match[0], line))
            row(number, part, kind, f"{site.module}:{site.line + 1}", *lines, result)
    table("Part", "Caught", "Missed", "Timing alone", "No difference")
    for group in (*PARTS, "All"):
        row(group, *(counts[group][k] for k in ("caught", "missed", "timing", "same")))


if __name__ == "__main__":
    main()
