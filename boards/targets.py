"""What the hardware is made for: a part, the board that it is on, and their rates."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..golden import InputError
from ..rtl_gen import Part, Resources
from .catalog import ALIASES, BOARDS, DEFAULT_BOARD, Board, shipped_board
from .clocking import Pll, choose_baud, clock_hz, require_ftdi_baud
from .families import XC7, Family, family_of
from .parts import PARTS, Device, parse_part


@dataclass(frozen=True, kw_only=True)
class Target(Part):
    """A part as it is used. With no `board`, it has no `pll` and no `baud`."""

    device: Device
    clock_hz: int
    board: Board | None = None
    pll: Pll | None = None
    """Also None where the oscillator is the clock."""
    baud: int | None = None

    @property
    def family(self) -> Family:
        return family_of(self.name)

    @property
    def budget(self) -> Resources:
        return self.family.for_planner(super().budget)

    def counted(self, planned: Resources) -> Resources:
        return self.family.estimate(planned)

    @property
    def others(self) -> list[Part]:
        """Parts to suggest for a model that does not fit, from the smallest."""
        if self.family is XC7:
            return list(PARTS.values())
        return [find_part(board=name) for name in BOARDS if name.startswith("ulx3s")]


def _find_board(board: str | Path) -> Board:
    name = str(board).lower()
    if (name := ALIASES.get(name, name)) in BOARDS:
        return shipped_board(name)
    if name.endswith((".yaml", ".yml")):
        from .board_file import read_board  # pydantic is slow to import

        return read_board(Path(board))
    raise InputError(
        f"unknown board {str(board)!r}: choose from {', '.join(BOARDS)}, or give a .yaml file"
    )


def find_part(
    *,
    board: str | Path | None = None,
    part: str | None = None,
    clock: float | None = None,
    baud: int | None = None,
) -> Target:
    """A board, by name or YAML file, or an Artix-7 by itself. The default is the Arty A7-35T.

    `clock` is in MHz, and a board gets the fastest that it can make and that is not above it.
    `baud` replaces the fastest rate that the board's bridge and that clock allow.
    """
    if board and part:
        raise InputError("give a board or a part, not both")
    found = None if part else _find_board(board or DEFAULT_BOARD)
    die, device = parse_part(found.part if found else str(part))
    family = family_of(die.name)
    hz = clock_hz(family.default_mhz if clock is None else clock)
    target = Target(die.name, die.resources, device=device, clock_hz=hz)
    if found is None:
        if family is not XC7:
            raise InputError("an ECP5 needs a board: give a ULX3S, or a .yaml file")
        if baud is not None:
            raise InputError("a part with no board has no UART to give a baud to")
        return target
    pll = None if hz == found.oscillator_hz else family.pll.solve(found.oscillator_hz, hz)
    hz = pll.hz if pll else hz
    baud = choose_baud(baud, found.baud, hz)
    if found.usb:
        require_ftdi_baud(baud, found.baud)
    return replace(target, board=found, pll=pll, clock_hz=hz, baud=baud)
