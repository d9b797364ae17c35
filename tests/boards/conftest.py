import shutil
import subprocess
from functools import cache, partial

import pytest

from bayesrtl import boards
from bayesrtl.boards.tools import ICARUS
from bayesrtl.golden import Mapping, WeightFormat
from bayesrtl.rtl_gen import project as projects
from bayesrtl.rtl_gen import write_project
from bayesrtl.rtl_gen.system import files
from factories import design_for, random_model

# Its logits are wide enough for the side of a DSP that has the pre-adder.
MODEL = random_model([5, 2], [Mapping(2)], weights=[WeightFormat(7, 2, mu_shift=3)])


@pytest.fixture(scope="session")
def remembered():
    """Elaborating takes most of a project's time, and depends on no pin."""
    makers = [(projects, "core_verilog"), (files, "uart_verilog"), (files, "axi_verilog")]
    return [(module, name, cache(getattr(module, name))) for module, name in makers]


@pytest.fixture
def make(tmp_path, monkeypatch, remembered):
    """Writes a tiny project for `find_part(**options)`, in a folder with an awkward name."""
    for module, name, maker in remembered:
        monkeypatch.setattr(module, name, maker)

    def make(**options):
        target, folder = boards.find_part(**options), tmp_path / "my [board] $HOME {x"
        design = design_for(MODEL, dsp_share=1)
        write_project(MODEL, design, folder, target, beside=partial(boards.board_files, target))
        return folder

    return make


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script in a tool's place. No real flow or programmer can be found."""
    folder = tmp_path / "my tools"
    folder.mkdir()
    for name in ("cmp", "cp", "dirname", "grep", "mkdir", "mv", "realpath", "rm", "tail"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(folder))
    for name in ("VIVADO", "YOSYS", "NEXTPNR_XILINX", "NEXTPNR_ECP5", "OPENFPGALOADER", "CHIPDB"):
        monkeypatch.delenv(name, raising=False)

    def stand_in(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return stand_in


@pytest.fixture
def icarus(tmp_path):
    """Runs module `bench` among the given files, and returns the lines that it prints."""

    def icarus(contents):
        for name, data in contents.items():
            (tmp_path / name).write_bytes(data)
        sources = [name for name in contents if name.endswith(".v")]
        options = {"cwd": tmp_path, "env": ICARUS.environment(), "check": True, "text": True}
        subprocess.run(["iverilog", "-g2012", "-s", "bench", "-o", "bench", *sources], **options)
        lines = subprocess.run(["vvp", "bench"], capture_output=True, **options).stdout.splitlines()
        return [line for line in lines if not line.startswith("WARNING")]

    return icarus
