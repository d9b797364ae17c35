"""Resource estimates of whole layers and cores."""

from functools import lru_cache

from ..golden.memories import weight_layout
from .costs import block_ram_area, loadable_area, padded_ramb36, ram_area, rom_area
from .design import CoreDesign
from .memory import ram_in_block, rom_in_block
from .resources import Resources
from .stage import Stage
from .summary.costs import summary_area, summary_rams
from .system.protocol import buffer_bytes

# Control logic, as synthesized.
_PORTS = Resources(luts=330, flip_flops=470)  # with the scheduler
_LINK = Resources(luts=1200, flip_flops=1200)  # with the registers, the loader and a top level
_MIXER = Resources(luts=115, flip_flops=140)
_EAGERNESS = Resources(luts=170, flip_flops=110)
_VARYING_BIAS_BITS = 12  # the upper bits of real biases only repeat the sign


def _whole(total: Resources) -> Resources:
    return Resources(round(total.luts), round(total.flip_flops), total.dsps, total.ramb36)


def _without_contents(layer: Stage) -> Resources:
    mixers = layer.mapping.mixers
    logic = layer.logic + _MIXER * (mixers - 1) + _EAGERNESS * (mixers * layer.eager)
    logic += Resources(dsps=layer.dsps)
    return sum((ram_area(*ram) for ram in layer.rams), logic)


def _fixed_layer_area(layer: Stage) -> Resources:
    *weights, bias, _ = layer.memories.values()
    roms = (rom_area(layout, layout.width) for layout in weights)
    biases = rom_area(bias, bias.groups * _VARYING_BIAS_BITS)
    return _whole(sum(roms, _without_contents(layer) + biases))


@lru_cache(1 << 16)
def layer_area(layer: Stage) -> Resources:
    """Nothing in it is constant: its tables become RAM, and its shift a shifter."""
    spec, drain = layer.spec, layer.sums_a_cycle
    shifters = Resources(1.5 * spec.sum.bits + min(spec.y.bits, spec.sum.bits)) * drain
    tables = map(loadable_area, layer.memories.values())
    return _whole(sum(tables, _without_contents(layer) + shifters))


@lru_cache(1 << 16)
def padded_layer_ramb36(layer: Stage) -> float:
    """Its block RAM in Vivado."""
    shapes = [(k.depth, k.width) for k in layer.memories.values() if rom_in_block(k)]
    shapes += [ram for ram in layer.rams if ram_in_block(*ram)]
    return sum(padded_ramb36(*shape) for shape in shapes)


def weights_ramb36(layer: Stage) -> tuple[float, float]:
    """Of its weights alone, in Yosys and in Vivado: quick to find."""
    layout = weight_layout(layer.index, layer.spec, layer.mapping, 0)
    rows, size = layer.mapping.weight_rows * rom_in_block(layout), (layout.depth, layout.width)
    return rows * block_ram_area(*size).ramb36, rows * padded_ramb36(*size)


def ends_area(design: CoreDesign) -> Resources:
    """What a core has beside its layers."""
    return _whole(_PORTS + summary_area(design.summary))


def system_area(design: CoreDesign) -> Resources:
    """Of a board's whole top level. The AXI4-Lite module is smaller."""
    link = _LINK + block_ram_area(buffer_bytes(design.layers[0].spec), 9)
    return sum(map(layer_area, design.layers), ends_area(design) + link)


def vivado_ramb36(design: CoreDesign) -> float:
    """Of a board's whole top level. It can be more than Yosys takes."""
    link = padded_ramb36(buffer_bytes(design.layers[0].spec), 9)
    summary = sum(padded_ramb36(*k) for k in summary_rams(design.summary) if ram_in_block(*k))
    return sum(map(padded_layer_ramb36, design.layers), link + summary)


def core_area(design: CoreDesign) -> Resources:
    """Of the plain core, whose memories are ROMs."""
    return sum(map(_fixed_layer_area, design.layers), ends_area(design))
