"""The UART link's protocol, for both of its ends. docs/link.md describes it."""

from enum import IntEnum, IntFlag

from ...golden import LayerSpec
from ...golden.summary_formats import WORD_BITS

MIN_CYCLES_A_BIT = 8
OUTPUT_BITS = WORD_BITS

# A frame is its bytes and their CRC-32, escaped as in SLIP (RFC 1055), and then END.
END, ESCAPE = 0xC0, 0xDB
ESCAPED = {ESCAPE: 0xDD, END: 0xDC}
CRC_BYTES = 4

HEADER_BITS = {"kind": 4, "argument": 12, "tag": 16, "word": 32}
"""A request starts with these, lowest bit first. Its reply is the tag, any data, and a verdict."""

HEADER_BYTES = sum(HEADER_BITS.values()) // 8
TAG_BYTES = HEADER_BITS["tag"] // 8

LEAST_BUFFER = 4096  # one RAMB36, which lasts 3.4 ms at 12 Mbaud
PROBE_ROOM = 256
"""Bytes of the buffer that a host keeps free, to ask a silent board whether it is there."""


class Kind(IntEnum):
    READ = 1
    """Of register `argument`."""
    WRITE = 2
    """Of `word` to register `argument`."""
    LOAD = 3
    """`argument` words follow, for LOAD_DATA. They are refused unless LOADED equals `word`."""
    PREDICT = 4
    """Input number `word` follows. Each word of its answer comes back in `argument + 1` bits."""
    PREDICT_SPARSE = 5
    """The same, but a zero is one 0 bit, and any other value follows a 1 bit."""
    RESTART = 6
    """Resets the board as soon as it arrives, ahead of any request that waits. No reply."""


class Verdict(IntFlag):
    ACCEPTED = 1
    TOO_NARROW = 2
    """An output did not fit the bits that were asked for."""


def stored_bytes(payload: int) -> int:
    """What a request takes of the board's buffer, with `payload` bytes after its header."""
    return HEADER_BYTES + payload + CRC_BYTES + 1


def buffer_bytes(first: LayerSpec) -> int:
    """A power of two that holds a dense input. The next can enter while the core reads it."""
    needed = stored_bytes(-(-first.takes * first.x.bits // 8)) + PROBE_ROOM
    return max(1 << (needed - 1).bit_length(), LEAST_BUFFER)
