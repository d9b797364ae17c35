"""What differs between Artix-7 and ECP5: cells, clock generators, and what logic costs."""

from dataclasses import astuple, dataclass

from ..rtl_gen import Resources
from .clocking import PllLimits

_CONTROL_LUTS = 4500


class Ecp5Resources(Resources):
    """`luts` are LUT4s and `dsps` are MULT18X18Ds. `ramb36` counts pairs of DP16KDs."""

    def named(self) -> dict[str, float]:
        return {
            "LUT4s": self.luts,
            "flip-flops": self.flip_flops,
            "MULT18X18D": self.dsps,
            "DP16KD": 2 * self.ramb36,
        }


@dataclass(frozen=True)
class Family:
    name: str
    default_mhz: int
    pll: PllLimits
    cells: dict[str, Resources]
    """What each cell of a netlist takes."""
    units: type[Resources] = Resources
    exchange: tuple[float, ...] = (1, 1, 1, 1)
    """What one of each of the planner's resources, which are an Artix-7's, takes of this family."""
    control_exchange: float = 1
    """The same for a top level's first `_CONTROL_LUTS`, which are mostly not arithmetic."""

    def own(self, resources: Resources) -> Resources:
        """The same counts, under this family's names."""
        return self.units(*astuple(resources))

    def estimate(self, planned: Resources) -> Resources:
        control = min(planned.luts, _CONTROL_LUTS)
        saved = round(control * (1 - self.control_exchange / self.exchange[0]))
        counts = zip(astuple(planned + Resources(luts=-saved)), self.exchange, strict=True)
        return self.units(*(count if rate == 1 else round(count * rate) for count, rate in counts))

    def for_planner(self, resources: Resources) -> Resources:
        control = min(resources.luts / self.control_exchange, _CONTROL_LUTS)
        saved = control * (self.exchange[0] - self.control_exchange)
        counts = zip(astuple(resources + Resources(luts=saved)), self.exchange, strict=True)
        return Resources(*(count // rate for count, rate in counts))


def _each(names: str, **size: float) -> dict[str, Resources]:
    return dict.fromkeys(names.split(), Resources(**size))


XC7 = Family(
    "xc7",
    default_mhz=100,
    pll=PllLimits(multiply=range(2, 65), vco_mhz=(600, 1200)),
    # An inverter, a shift register and a small RAM all count as LUTs.
    cells=_each("LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 LUT6_2 INV", luts=1)
    | _each("SRL16E SRLC32E RAM32X1S RAM64X1S", luts=1)
    | _each("RAM32X1D RAM64X1D RAM128X1S", luts=2)
    | _each("RAM32M RAM64M RAM128X1D RAM256X1S", luts=4)
    | _each("FDRE FDSE FDCE FDPE", flip_flops=1)
    | _each("CARRY4 MUXF7 MUXF8")
    | _each("DSP48E1", dsps=1)
    | _each("RAMB36E1", ramb36=1)
    | _each("RAMB18E1", ramb36=0.5),
)

ECP5 = Family(
    "ecp5",
    default_mhz=60,
    pll=PllLimits(multiply=range(1, 129), vco_mhz=(400, 800)),
    cells=_each("LUT4", luts=1)
    | _each("CCU2C", luts=2)
    | _each("TRELLIS_DPR16X4", luts=6)  # four hold the bits, and two make the write port
    | _each("TRELLIS_FF", flip_flops=1)
    | _each("PFUMX L6MUX21")
    | _each("MULT18X18D", dsps=1)
    | _each("DP16KD", ramb36=0.5),
    units=Ecp5Resources,
    # A DSP48E1's wide operand takes two multipliers, and its registers and adder move into logic.
    exchange=(3.4, 1.15, 2, 1),
    control_exchange=2.15,
)

FAMILIES = {family.name: family for family in (XC7, ECP5)}


def family_of(part: str) -> Family:
    return ECP5 if part.lower().startswith("lfe5") else XC7
