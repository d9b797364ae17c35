"""What a bitstream says of itself, and what a model gives it to hold."""

import hashlib
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from typing import Final, Protocol, Self

from ...golden import IntFormat, LayerSpec, Mapping, Network, Probit, WeightFormat
from ...golden.contents import memory_images
from ...golden.geometry import MAX_POOLS, Convolution, Pool, Window
from .registers import MAGIC

_LAYER = struct.Struct("<3H17Bx")
_GEOMETRY = struct.Struct(f"<{2 + 6 * (1 + MAX_POOLS)}H")
_CODINGS: Final = ("pow2", "linear", "none")
_POOLS: Final = ("max", "average")
_LAYER_CYCLES = 200  # to seed and to drain

# A layer's flags. Two bits for each pool follow these: 0 for none, or else its kind from 1.
_SHARED, _CONVOLUTION, _REGRESSION, _FIRST_POOL = range(4)


class _Placed(Protocol):
    @property
    def spec(self) -> LayerSpec: ...
    @property
    def mapping(self) -> Mapping: ...


class _Chain(Protocol):
    @property
    def layers(self) -> Iterable[_Placed]: ...
    @property
    def regression(self) -> bool: ...


def _layer_bytes(s: LayerSpec, m: Mapping, regression: bool) -> bytes:
    flags, geometry = m.shared << _SHARED | regression << _REGRESSION, b""
    if conv := s.conv:
        flags |= 1 << _CONVOLUTION
        for index, pool in enumerate(conv.pools):
            flags |= 1 + _POOLS.index(pool.kind) << _FIRST_POOL + 2 * index
        sides = [n for k in (conv.window, *conv.pools) for n in (*k.kernel, *k.stride, *k.padding)]
        geometry = _GEOMETRY.pack(*conv.size, *sides, *[0] * 6 * (MAX_POOLS - len(conv.pools)))
    fields = (
        *(s.inputs, s.outputs, m.lanes, m.rows, m.drain),
        *(s.x.bits, s.x.signed, s.y.bits, s.y.signed),
        *(s.weight.mu_bits, s.weight.sigma_bits, _CODINGS.index(s.weight.coding)),
        *(s.weight.mu_shift, s.weight.sigma_shift),
        *(s.weight.probit.in_bits, s.weight.probit.out_bits, m.mixers, flags),
        *(m.dealt, m.roots - 1),
    )
    return _LAYER.pack(*fields) + geometry


def _read_convolution(data: BytesIO, flags: int) -> Convolution:
    pairs = struct.iter_unpack("<2H", data.read(_GEOMETRY.size))
    size, window = next(pairs), Window(*islice(pairs, 3))
    kinds = (flags >> _FIRST_POOL + 2 * index & 3 for index in range(MAX_POOLS))
    pools = (Pool(next(pairs), next(pairs), next(pairs), _POOLS[k - 1]) for k in kinds if k)
    return Convolution(size, window, tuple(pools))


@dataclass(frozen=True)
class Description:
    """All that decides which models a bitstream runs, and with which noise."""

    specs: tuple[LayerSpec, ...]
    mappings: tuple[Mapping, ...]
    regression: bool = False

    @classmethod
    def of(cls, chain: _Chain) -> Self:
        """Of a network, or a design."""
        specs, mappings = zip(*((k.spec, k.mapping) for k in chain.layers), strict=True)
        return cls(specs, mappings, chain.regression)

    def __bytes__(self) -> bytes:
        layers = zip(self.specs, self.mappings, strict=True)
        return b"".join(_layer_bytes(*layer, self.regression) for layer in layers)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        specs, mappings, stream, flags = [], [], BytesIO(data), 0
        while fields := stream.read(_LAYER.size):
            *sizes, mixers, flags, dealt, more_roots = _LAYER.unpack(fields)
            inputs, outputs, lanes, rows, drain, *formats = sizes
            x, x_signed, y, y_signed, mu, sigma, coding, mu_shift, sigma_shift, *probit = formats
            weight = WeightFormat(
                mu, sigma, _CODINGS[coding], mu_shift, sigma_shift, Probit(*probit)
            )
            x, y = IntFormat(x, bool(x_signed)), IntFormat(y, bool(y_signed))
            conv = _read_convolution(stream, flags) if flags >> _CONVOLUTION & 1 else None
            specs.append(LayerSpec(inputs, outputs, x, weight, y, conv))
            shared = bool(flags >> _SHARED & 1)
            mappings.append(
                Mapping(lanes, rows, drain, shared, bool(conv), mixers, bool(dealt), more_roots + 1)
            )
        return cls(tuple(specs), tuple(mappings), bool(flags >> _REGRESSION & 1))

    @property
    def pass_cycles(self) -> int:
        """More than one pass can take."""
        return sum(
            (s.positions + m.rows) * m.folds(s) * (s.inputs + m.lanes) + s.takes + _LAYER_CYCLES
            for s, m in zip(self.specs, self.mappings, strict=True)
        )

    @property
    def identity(self) -> int:
        return int.from_bytes(hashlib.sha256(bytes(self)).digest()[:4], "little")


@dataclass(frozen=True)
class LoadImage:
    """A network's memories as a load sends them: each word in whole bytes, lowest first."""

    identity: int
    checksum: int
    data: bytes
    """Filled with zeros to a multiple of four bytes. The checksum leaves those out."""

    @classmethod
    def of(cls, network: Network) -> Self:
        data = b"".join(image.words().tobytes() for image in memory_images(network))
        identity = Description.of(network).identity
        return cls(identity, zlib.crc32(data), data + bytes(-len(data) % 4))

    @property
    def words(self) -> int:
        return len(self.data) // 4

    def __bytes__(self) -> bytes:
        """As the C driver takes it."""
        return struct.pack("<4I", MAGIC, self.identity, self.checksum, self.words) + self.data
