"""Whether a model can run on a bitstream, and how to train one that can."""

import json
from dataclasses import asdict
from typing import Any

from ...golden import InputError, LayerSpec, Model, Window, with_spare_classes
from ...rtl_gen.system.description import Description


def _sizes(specs: tuple[LayerSpec, ...]) -> str:
    return "-".join(map(str, [specs[0].takes, *(spec.gives for spec in specs)]))


def _convolution(spec: LayerSpec, signal: bool) -> dict[str, Any]:
    """As a recipe has it."""

    def sides(window: Window, first: str) -> dict[str, Any]:
        pairs = {first: window.kernel, "stride": window.stride, "padding": window.padding}
        return {name: pair[1] if signal else pair for name, pair in pairs.items()}

    assert spec.conv
    pools = [{"kind": pool.kind, **sides(pool, "size")} for pool in spec.conv.pools]
    return {"channels": spec.outputs, **sides(spec.conv.window, "kernel"), "pool": pools}


def _flow(keys: dict[str, Any]) -> str:
    return json.dumps(keys).replace('"', "")


def recipe_lines(description: Description) -> str:
    """The part of a recipe that gives a model the bitstream's layers and formats."""
    specs, lines = description.specs, []
    if first := specs[0].conv:
        lines.append("convolutions:")
        lines += [f"  - {_flow(_convolution(k, first.size[0] == 1))}" for k in specs if k.conv]
    lines.append(f"hidden: {[spec.outputs for spec in specs[:-1] if not spec.conv]}")
    if fixed := [index for index, spec in enumerate(specs) if not spec.weight.bayesian]:
        lines.append(f"deterministic: {fixed}")
    lines += ["quantization:", "  layers:"]
    for index, spec in enumerate(specs):
        keys = asdict(spec.weight)
        keys |= {f"probit_{name}": bits for name, bits in keys.pop("probit").items()}
        keys = keys if spec.weight.bayesian else {"mu_bits": spec.weight.mu_bits}
        keys["activation_bits"] = spec.x.bits
        if index == 0:
            keys["signed"] = spec.x.signed
        lines.append(f"    - {_flow(keys)}")
    return "\n".join(lines)


def _ends(specs: tuple[LayerSpec, ...]) -> tuple[int, int]:
    return specs[0].takes, specs[-1].gives


def suited(model: Model, description: Description) -> Model:
    """`model` on the bitstream's lanes, with its spare classes. Its weights stay as they are."""
    wanted = description.specs
    if model.network.regression != description.regression:
        task = "regression" if description.regression else "classifier"
        raise InputError(
            f"the board's bitstream is for a {task}, and this model is not one: "
            "generate, build and program a bitstream for it"
        )
    if model.head and (spare := wanted[-1].outputs - model.network.live) >= 0:
        model = with_spare_classes(model, spare)
    ours = Description.of(model.network).specs
    if ours == wanted:
        return model.remap(description.mappings)
    if _ends(ours) != _ends(wanted):
        raise InputError(
            f"the board's bitstream is for a {_sizes(wanted)} network, and this one is "
            f"{_sizes(ours)}: generate, build and program a bitstream for it"
        )
    differing = "hidden sizes" if _sizes(ours) != _sizes(wanted) else "number formats"
    if [k.conv for k in ours if k.conv] != [k.conv for k in wanted if k.conv]:
        differing = "convolutions"
    raise InputError(
        f"the board's bitstream is for other {differing} than this model's. Generate, build and "
        f"program a new one, or train again with these lines in the recipe:\n\n"
        f"{recipe_lines(description)}"
    )
