import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bayesrtl.boards import run_yosys
from bayesrtl.boards.tools import YOSYS
from bayesrtl.cli.main import app
from bayesrtl.golden import InputError
from bayesrtl.rtl_gen import standalone_verilog, write_core
from bayesrtl.sim import verify


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def area(kind, **parameters):
    verilog = standalone_verilog(kind, "block", **parameters).encode()
    return run_yosys({"block.v": verilog}, "block")


@pytest.mark.parametrize(
    "arguments",
    [
        "lfsr",
        "lfsr --lanes 130 --bits 3 --name my_noise",
        "probit",
        "probit --in-bits 3 --out-bits 5",
        "probit --in-bits 8 --out-bits 10",
        "sampler --lanes 3",
        "sampler --lanes 2 --coding linear --mu-bits 8 --sigma-bits 8",
        "pe-array --lanes 6 --rows 2 --drain 2 --terms 70 --signed --dsps 3",
        "central-limit --lanes 2 --seed 5",
    ],
)
def test_each_written_block_passes_its_bench(arguments, tmp_path):
    assert command("core", *arguments.split(), "-o", tmp_path / "block.v").exit_code == 0
    result = command("verify", tmp_path / "block.v")
    assert result.exit_code == 0, result.output


def test_the_bench_beside_a_block_checks_the_file_as_it_is(tmp_path):
    verilog, bench = write_core("sampler", tmp_path / "it's mine.v")

    def run_bench():
        return subprocess.run([sys.executable, bench], capture_output=True, text=True, check=False)

    assert run_bench().returncode == 0
    verilog.write_text(verilog.read_text().replace("oldest + ", "oldest - "))
    done = run_bench()
    assert done.returncode == 1 and "lane 0: the Verilog gave" in done.stdout


def test_the_probit_is_three_luts_and_its_primitives_hold_the_right_table(tmp_path):
    assert area("probit").cells == {"LUT6_2": 3}
    verilog, _ = write_core("probit", tmp_path / "probit.v")
    library = Path(YOSYS.require()).resolve().parents[1] / "share/yosys/xilinx/cells_sim.v"
    primitive = (
        "module LUT6_2" + library.read_text().split("module LUT6_2")[1].split("endmodule")[0]
    )
    verilog.write_text(f"`define SYNTHESIS\n{verilog.read_text()}\n{primitive}endmodule\n")
    assert verify(verilog).passed
    verilog.write_text(verilog.read_text().replace("{HIGH, LOW}", "{LOW, HIGH}"))
    assert not verify(verilog).passed


def test_a_weight_generator_takes_at_most_twenty_luts_a_lane_and_no_dsp():
    used = area("sampler", lanes=81).resources
    assert 10 < used.luts / 81 <= 20 and used.dsps == 0


def test_bad_parameters_and_other_peoples_files_are_refused(tmp_path):
    path = tmp_path / "mine.v"
    with pytest.raises(InputError, match="takes lanes, bits, not width"):
        write_core("lfsr", path, width=3)
    assert "must be a whole number" in command("core", "probit", "--in-bits", 40, "-o", path).stderr
    path.write_text("module mine; endmodule")
    assert command("core", "lfsr", "-o", path).exit_code == command("verify", path).exit_code == 2
    assert [p.read_text() for p in tmp_path.iterdir()] == ["module mine; endmodule"]
