# amaranth: UnusedElaboratable=no
"""The system modules as Verilog, and the C driver."""

from importlib.resources import files

from jinja2 import Template

from ...golden.summary_formats import ABSTAIN_BIT
from ..base import TOP
from ..design import CoreDesign
from ..verilog import check_name, module_verilog
from . import registers
from .axi import AxiSystem
from .link import UartSystem


def uart_verilog(
    design: CoreDesign, name: str = TOP, *, clock_hz: float, baud: int
) -> dict[str, str]:
    """Module `<name>_uart` by its file's name. It uses the layers of `core_verilog`."""
    check_name(name)
    return module_verilog(UartSystem(design, clock_hz=clock_hz, baud=baud), f"{TOP}_uart", name)


def axi_verilog(design: CoreDesign, name: str = TOP) -> dict[str, str]:
    """Module `<name>_axi` by its file's name. It uses the layers of `core_verilog`."""
    check_name(name)
    return module_verilog(AxiSystem(design), f"{TOP}_axi", name)


def c_driver() -> dict[str, str]:
    """The driver of `<name>_axi` by its files' names. It is the same for every design."""
    here = files(__package__)
    header = Template(here.joinpath("driver.h.j2").read_text(), keep_trailing_newline=True)
    return {
        "bayesrtl_driver.h": header.render(map=registers, abstains=1 << ABSTAIN_BIT),
        "bayesrtl_driver.c": here.joinpath("driver.c").read_text(),
    }
