"""The register map. The RTL, the C driver, the host driver and the docs all come from here."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

MAGIC = int.from_bytes(b"BRTL", "little")
VERSION = 2
"""Of the register map, the description and the link's protocol together."""

ADDRESS_BITS = 12
DEFAULT_SAMPLES = 10

CONTROL_BITS = {
    "LOAD": "Begin a load",
    "CLEAR": "Set the four counters to 0",
}
STATUS_BITS = {
    "READY": "CHECKSUM equals EXPECTED, so inputs are taken",
    "WAITING": "A load or a check waits for the answers that are under way",
    "LOADING": "LOAD_DATA takes words",
    "CHECKING": "The memories are being read",
    "BUSY": "An input has no whole answer yet, or passes that it discarded still run",
}


@dataclass(frozen=True)
class Layout:
    offset: int
    access: Literal["R", "W", "RW"]
    meaning: str
    bits: dict[str, str] | None = None
    """The meaning of each, from bit 0 up."""


class Register(Enum):
    """32 bits each. What is not listed reads 0 and ignores writes."""

    MAGIC = Layout(0x000, "R", f"{MAGIC:#x}, the text BRTL")
    VERSION = Layout(0x004, "R", f"{VERSION}, of this map and of the link's protocol")
    IDENTITY = Layout(0x008, "R", "A hash of DESCRIPTION: the task, sizes, formats and lanes")
    LAYERS = Layout(0x00C, "R", "The number of layers")
    BUFFER = Layout(0x010, "R", "Bytes of requests that the UART link holds; 0 with no link")
    DESCRIBED = Layout(0x014, "R", "Words of DESCRIPTION")
    CONTROL = Layout(0x020, "W", "Commands", CONTROL_BITS)
    STATUS = Layout(0x024, "R", "What the core is doing", STATUS_BITS)
    SEED = Layout(0x028, "RW", "Of the noise, read with each input's first beat. 0 after reset")
    SAMPLES = Layout(0x02C, "RW", f"Passes for each input, 16 bits. {DEFAULT_SAMPLES} after reset")
    SUMMARY = Layout(0x030, "RW", "Bit 0 asks for summaries, not raw samples. 0 after reset")
    LEAST = Layout(0x034, "RW", "The first count that may stop early, 16 bits. 0 is none")
    MARGIN = Layout(0x038, "RW", "The lead that stops it, in sixteenths of a sample, 12 bits")
    THRESHOLD = Layout(0x03C, "RW", "At which a summary abstains, 16 bits. 0 is never")
    EXPECTED = Layout(0x040, "RW", "The checksum of the model that is wanted. A write checks it")
    CHECKSUM = Layout(0x044, "R", "CRC-32 of what the last check read from the memories")
    LOAD_DATA = Layout(0x048, "W", "The next four bytes of a load, lowest first")
    LOADED = Layout(0x04C, "R", "Words that this load has taken")
    INPUTS = Layout(0x080, "R", "Counts the inputs that were begun")
    ANSWERS = Layout(0x084, "R", "Counts the answers that were finished")
    FAULTS = Layout(0x088, "R", "Counts inputs of the wrong length, and damaged link frames")
    CYCLES = Layout(0x08C, "R", "Counts the cycles with BUSY set")
    DESCRIPTION = Layout(0x800, "R", "Six words for each layer, and ten more for a convolution")

    @property
    def index(self) -> int:
        """The address in words."""
        return self.value.offset // 4

    def mask(self, bit: str) -> int:
        return 1 << list(self.value.bits or {}).index(bit)


def register_table() -> str:
    """The map in Markdown, as docs/registers.md shows it."""
    rows = ["| Offset | Register | Access | Meaning |", "|---|---|---|---|"]
    for register in Register:
        layout = register.value
        rows.append(
            f"| `{layout.offset:#05x}` | `{register.name}` | {layout.access} | {layout.meaning} |"
        )
        for place, (name, meaning) in enumerate((layout.bits or {}).items()):
            rows.append(f"| | bit {place}, `{name}` | | {meaning} |")
    return "\n".join(rows)
