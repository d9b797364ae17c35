"""What a bitstream says of itself, and what a model gives it to hold."""

import hashlib
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final, Protocol, Self

from ...golden import IntFormat, LayerSpec, Mapping, Network, Probit, WeightFormat
from ...golden.contents import memory_images
from .registers import MAGIC

_LAYER = struct.Struct("<3H14B")
_CODINGS: Final = ("pow2", "linear", "none")
WORDS_A_LAYER = _LAYER.size // 4


class _Placed(Protocol):
    @property
    def spec(self) -> LayerSpec: ...
    @property
    def mapping(self) -> Mapping: ...


@dataclass(frozen=True)
class Description:
    """All that decides which models a bitstream runs, and with which noise."""

    specs: tuple[LayerSpec, ...]
    mappings: tuple[Mapping, ...]

    @classmethod
    def of(cls, layers: Iterable[_Placed]) -> Self:
        """Of a network's layers, or a design's."""
        return cls(*zip(*((layer.spec, layer.mapping) for layer in layers), strict=True))

    def __bytes__(self) -> bytes:
        return b"".join(
            _LAYER.pack(
                *(s.inputs, s.outputs, m.lanes, m.rows, m.drain),
                *(s.x.bits, s.x.signed, s.y.bits, s.y.signed),
                *(s.weight.mu_bits, s.weight.sigma_bits, _CODINGS.index(s.weight.coding)),
                *(s.weight.mu_shift, s.weight.sigma_shift),
                *(s.weight.probit.in_bits, s.weight.probit.out_bits, m.shared),
            )
            for s, m in zip(self.specs, self.mappings, strict=True)
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        specs, mappings = [], []
        for inputs, outputs, lanes, rows, drain, *formats, shared in _LAYER.iter_unpack(data):
            x, x_signed, y, y_signed, mu, sigma, coding, mu_shift, sigma_shift, *probit = formats
            weight = WeightFormat(
                mu, sigma, _CODINGS[coding], mu_shift, sigma_shift, Probit(*probit)
            )
            x, y = IntFormat(x, bool(x_signed)), IntFormat(y, bool(y_signed))
            specs.append(LayerSpec(inputs, outputs, x, weight, y))
            mappings.append(Mapping(lanes, rows, drain, bool(shared)))
        return cls(tuple(specs), tuple(mappings))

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
        identity = Description.of(network.layers).identity
        return cls(identity, zlib.crc32(data), data + bytes(-len(data) % 4))

    @property
    def words(self) -> int:
        return len(self.data) // 4

    def __bytes__(self) -> bytes:
        """As the C driver takes it."""
        return struct.pack("<4I", MAGIC, self.identity, self.checksum, self.words) + self.data
