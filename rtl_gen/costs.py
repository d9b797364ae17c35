"""What each block takes. DSPs and block RAMs are upper bounds, and logic is an estimate."""

from functools import lru_cache

from ..golden import LayerSpec, NoiseSource, WeightFormat
from ..golden.memories import MemoryLayout
from ..golden.mixer import WORD_BITS
from .base import index_bits
from .buffer import BufferShape
from .dealer import DealerShape
from .memory import READ_LATENCY, ram_in_block, rom_in_block
from .multiply import multiplier_area
from .pe_array import ArrayShape
from .replay import SLOTS
from .resources import Resources
from .sampler import sampler_latency
from .streams import KEY

_RAMB18_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
_RAMB18_COST = 128.5  # in Yosys's memory library, where a multiplexer input costs 0.5

# Control logic, as synthesized.
LAYER_CONTROL = Resources(luts=190, flip_flops=260)
_BUFFER_CONTROL = Resources(luts=85, flip_flops=70)
_LOAD_PORT = Resources(luts=12, flip_flops=30)


def _ceil(count: int, size: int) -> int:
    return -(-count // size)


@lru_cache(1 << 14)
def block_ram_area(depth: int, width: int) -> Resources:
    """Yosys takes the tiling of least cost, so it cannot use more tiles than that cost buys."""

    def cost(tile_depth: int, tile_width: int) -> float:
        slices = _ceil(depth, tile_depth)
        return (
            slices * _ceil(width, tile_width) * (_RAMB18_COST + 0.5)
            + (slices - 1) * (width + 1) / 2
        )

    tile_depth, tile_width = min(_RAMB18_SHAPES, key=lambda tile: cost(*tile))
    multiplexers = _ceil(_ceil(depth, tile_depth) - 1, 3) * width
    return Resources(multiplexers, width, ramb36=cost(tile_depth, tile_width) // _RAMB18_COST / 2)


@lru_cache(1 << 14)
def padded_ramb36(depth: int, width: int) -> float:
    """RAMB36s in Vivado, which first extends a 7-series memory's depth to a power of two."""
    depth = 1 << index_bits(depth)
    return min(
        _ceil(depth, halves * tile_depth) * _ceil(width, tile_width) * halves / 2
        for tile_depth, tile_width in _RAMB18_SHAPES
        for halves in (1, 2)
    )


def table_luts(entries: int) -> float:
    """For one output bit. Up to four LUTs join through a slice's own multiplexers."""
    return _ceil(entries, 64) * (1 if entries <= 256 else 1.1)


def rom_area(layout: MemoryLayout, varying_bits: int) -> Resources:
    if rom_in_block(layout):
        return block_ram_area(layout.depth, layout.width)
    # A very shallow table has few distinct columns, and synthesis shares them.
    columns = min(varying_bits, 2 ** min(layout.depth, 16) - 2)
    return Resources(columns * table_luts(layout.depth), READ_LATENCY * columns)


def ram_area(depth: int, width: int) -> Resources:
    if ram_in_block(depth, width):
        return block_ram_area(depth, width)
    slices = _ceil(depth, 64)
    luts = 4 * _ceil(width, 6) if depth <= 32 else 4 * _ceil(width, 3) * slices
    return Resources(luts + _ceil(slices - 1, 3) * width, READ_LATENCY * width)


@lru_cache
def sampler_area(fmt: WeightFormat) -> Resources:
    bits, probit = fmt.sampled.bits, fmt.probit
    if not fmt.bayesian:
        return Resources()
    adder = Resources(bits, bits + fmt.mu_bits * (sampler_latency(fmt) - 1))
    if fmt.coding == "pow2":
        magnitude = int(fmt.noise_table.max()).bit_length()
        return adder + Resources(magnitude * table_luts(fmt.noise_table.size // 2), magnitude + 1)
    # mu waits for the product in shift-register LUTs.
    luts = probit.out_bits * table_luts(1 << probit.in_bits) + fmt.mu_bits
    table = Resources(luts, probit.out_bits)
    return adder + table + multiplier_area(probit.out_bits, fmt.sigma_bits)


def tree_muxes(options: int) -> int:
    """Four-way multiplexers that pick one of `options`."""
    return (options + 2) // 4 + tree_muxes(_ceil(options, 4)) if options > 1 else 0


@lru_cache(1 << 14)
def array_area(array: ArrayShape) -> Resources:
    mac, mapping = array.mac, array.mapping
    bits, wraps = mac.sum.bits, mac.wraps.bits if mac.wraps else 0
    pairs, _, in_luts = array.split
    offset = bool(pairs or (in_luts and mac.offsets_luts))
    columns, picked = mapping.rows * mapping.drain, bits + wraps * pairs / mapping.multipliers
    return (
        mac.lut_lane_area * in_luts
        + Resources(1 + wraps * (0.5 + mac.x.signed), 2 * mac.weight.bits + 2 * wraps + 1) * pairs
        + Resources(flip_flops=bits + 2) * mapping.multipliers
        + Resources(picked, picked) * (tree_muxes(array.beats) * columns)
        + Resources(bits * 1.8 * offset, bits) * columns
        + Resources(bits, bits) * (columns - mapping.drain)
        + Resources(bits, 3 * bits) * (mapping.rows * offset)
    )


def loadable_area(layout: MemoryLayout) -> Resources:
    """With the register that a word is built in, and the tree that reads it back."""
    depth, width = layout.depth, layout.width
    port = _LOAD_PORT + Resources(width / 3, width * 4 / 3)
    if rom_in_block(layout):
        return port + block_ram_area(depth, width)
    if depth == 1:
        return port + Resources(flip_flops=(READ_LATENCY + 1) * width)
    # With one address for reading and writing, every LUT of a slice holds bits.
    luts = width / 2 if depth <= 32 else width * table_luts(depth)
    return port + Resources(luts, READ_LATENCY * width)


@lru_cache(1 << 12)
def buffer_area(buffer: BufferShape) -> Resources:
    """Without the RAM of its entries."""
    entry, item = buffer.entry.size, buffer.fmt.bits + index_bits(buffer.beats * buffer.width)
    unpacking = Resources(item + buffer.width * (2 + buffer.fmt.bits / 2), 2 * (entry + item))
    return _BUFFER_CONTROL + ram_area(SLOTS, buffer.record.size) + unpacking


@lru_cache(1 << 12)
def dealer_area(dealer: DealerShape) -> Resources:
    """Without the RAM of its entries. Fitted to Yosys."""
    width, bits, operand = dealer.width, dealer.fmt.bits, dealer.operands.elem_shape.size
    place = width.bit_length()
    listing = Resources(width, bits + place) * (1.5 * width)
    turning = place * tree_muxes(min(width, dealer.rows) + 1)
    row = Resources(turning + bits * width / 3 + operand, place + 3 * operand)
    control = _BUFFER_CONTROL + ram_area(SLOTS, dealer.record.size)
    return control + listing + row * dealer.rows


def drain_area(spec: LayerSpec) -> Resources:
    """Adding, shifting by a constant and saturating one sum a cycle."""
    return Resources(1.5 * spec.sum.bits + 2 * min(spec.y.bits, spec.sum.bits), 4 * spec.sum.bits)


def noise_area(source: NoiseSource) -> Resources:
    """The LFSRs, the state that waits for them, and the queue of keys."""
    state, waiting = source.state_words * source.bits, source.mixers * source.seed_words * WORD_BITS
    return Resources(state, state + waiting) + ram_area(SLOTS, KEY.size)
