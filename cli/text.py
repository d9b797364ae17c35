"""Results in words."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..boards import Fit
from ..golden import Model, Targets
from ..rtl_gen import Part, Plan, Resources
from ..sim import Verification

_REGRESSION_COLUMNS = {
    "float RMSE": ("float_rmse", ".4g"),
    "deployed RMSE": ("rmse", ".4g"),
    "float coverage": ("float_coverage", ".1%"),
    "deployed": ("coverage", ".1%"),
    "std / float's": ("std_ratio", ".2f"),
}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in cells
    )


def _resources(label: str, used: Resources, part: Part) -> str:
    whole = part.resources.named()
    return _table(
        ["", label, part.name, "share"],
        ([k, f"{v:,g}", f"{whole[k]:,g}", f"{v / whole[k]:.0%}"] for k, v in used.named().items()),
    )


def trained(model: Model, folder: Path) -> str:
    layers = _table(
        ["layer", "size", "input bits", "mu bits", "sigma bits", "sigma coding"],
        (
            [
                i,
                f"{s.inputs}x{s.outputs}",
                s.x.bits,
                s.weight.mu_bits,
                s.weight.sigma_bits,
                s.weight.coding,
            ]
            for i, s in enumerate(layer.spec for layer in model.network.layers)
        ),
    )
    if model.targets:
        kind, quality = "a regression", _regression_quality(model, model.targets)
    else:
        kind, quality = f"a classifier of {len(model.classes):,} classes", _class_quality(model)
    return f"Trained and quantized the model in {folder}, {kind}\n{layers}\n\n{quality}"


def _class_quality(model: Model) -> str:
    return _table(
        [
            "data",
            "rows",
            "float accuracy",
            "deployed accuracy",
            "float ECE",
            "deployed ECE",
            "std / float's",
        ],
        (
            [
                split,
                f"{q['rows']:,}",
                f"{q['float_accuracy']:.2%}",
                f"{q['accuracy']:.2%}",
                f"{q['float_ece']:.4f}",
                f"{q['ece']:.4f}",
                f"{q['std_ratio']:.2f}",
            ]
            for split, q in model.quality.items()
        ),
    )


def _regression_quality(model: Model, targets: Targets) -> str:
    rows = []
    for name, suffix in zip(targets.names, targets.suffixes, strict=True):
        for split, q in model.quality.items():
            # Cross-validation's networks are never quantized, so they lack the deployed figures.
            figures = [
                format(q[key + suffix], spec) if key + suffix in q else "-"
                for key, spec in _REGRESSION_COLUMNS.values()
            ]
            rows.append([split, name, f"{q['rows']:,}", *figures])
    noise = (f"{n} {std:.4g}" for n, std in zip(targets.names, targets.noise_std, strict=True))
    return (
        f"{_table(['data', 'target', 'rows', *_REGRESSION_COLUMNS], rows)}\n\n"
        f"  Coverage is of the 95% interval. The data's own noise: {', '.join(noise)}."
    )


def generated(plan: Plan, part: Part, folder: Path, remapped: bool) -> str:
    speed = plan.speed
    layers = _table(
        ["layer", "rows x lanes", "folds", "drain", "DSP48E1", "cycles a pass"],
        (
            [
                k.index,
                f"{k.mapping.rows} x {k.mapping.lanes}",
                k.mapping.folds(k.spec),
                k.mapping.drain,
                k.dsps,
                f"{cycles:.0f}",
            ]
            for k, cycles in zip(plan.design.layers, speed.layers, strict=True)
        ),
    )
    note = "\n  The model has new lanes: its predictions keep their distribution, from other draws."
    return (
        f"Generated {folder / 'rtl'} and {folder / 'mem'}\n{layers}\n\n"
        f"{_resources('estimated', plan.resources, part)}\n\n"
        f"  Estimated cycles: {speed.cycles_per_pass:,.0f} a pass "
        f"({speed.dense_cycles_per_pass:,.0f} with no zeros); "
        f"{speed.latency:,.0f} for one prediction of {speed.samples} samples."
        + (note if remapped else "")
    )


def verified(result: Verification) -> str:
    count, simulator = len(result.outcomes), result.simulator
    if result.passed:
        return f"Verified: the Verilog equals golden in all {count} tests, under {simulator}"
    failed = sum(outcome.failure is not None for outcome in result.outcomes)
    head = f"NOT verified: {failed} of {count} tests failed under {simulator}"
    return "\n  ".join([head, *result.failures])


def synthesized(fit: Fit) -> str:
    figures = fit.synthesis
    verdict = "it fits" if fit.fits else "it needs " + " and ".join(fit.shortages)
    return (
        f"Synthesized with Yosys {figures.yosys}: {verdict}\n"
        f"{_resources('synthesized', figures.resources, fit.part)}\n\n"
        f"  Logic delay {figures.logic_delay_ns:.2f} ns, without routing. "
        f"Largest fan-out {figures.fanout}."
    )
