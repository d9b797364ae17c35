"""The Artix-7 family, and boards that carry one."""

import re

from ..golden import InputError
from ..rtl_gen import Part, Resources

PARTS = {
    name: Part(name, Resources(luts, 2 * luts, dsps, ramb36))
    for name, luts, dsps, ramb36 in (
        ("xc7a12t", 8_000, 40, 20),
        ("xc7a15t", 10_400, 45, 25),
        ("xc7a25t", 14_600, 80, 45),
        ("xc7a35t", 20_800, 90, 50),
        ("xc7a50t", 32_600, 120, 75),
        ("xc7a75t", 47_200, 180, 105),
        ("xc7a100t", 63_400, 240, 135),
        ("xc7a200t", 133_800, 740, 365),
    )
}
BOARDS = {
    "arty-a7-35t": "xc7a35t",
    "arty-a7-100t": "xc7a100t",
    "cmod-a7-35t": "xc7a35t",
    "nexys4-ddr": "xc7a100t",
}
DEFAULT_BOARD = "arty-a7-35t"


def find_part(*, board: str | None = None, part: str | None = None) -> Part:
    """A board's part, or a part by name, with or without its package and speed grade."""
    if board and part:
        raise InputError("give a board or a part, not both")
    if part is None:
        part = BOARDS.get((board or DEFAULT_BOARD).lower())
        if part is None:
            raise InputError(f"unknown board {board!r}: choose from {', '.join(BOARDS)}")
    device = re.match(r"xc7a\d+t", part.lower())
    if not device or device[0] not in PARTS:
        raise InputError(f"unknown part {part!r}: choose from {', '.join(PARTS)}")
    return PARTS[device[0]]
