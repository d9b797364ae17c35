import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from bayesrtl import boards, golden, sim
from bayesrtl.boards.synthesis import Subject
from bayesrtl.cli.main import app
from bayesrtl.rtl_gen import open_project


def with_bias_raised(model):
    (layer,) = model.network.layers
    layers = (replace(layer, bias_mu=layer.bias_mu + np.arange(2)),)
    return replace(model, network=replace(model.network, layers=layers))


def test_a_boards_netlist_equals_golden_unless_a_memory_bit_is_wrong(make, monkeypatch):
    folder = make()
    result = sim.verify_netlist(folder, inputs=12)
    assert (result.failures, len(result.outcomes)) == ([], 3)
    assert sim.verify_netlist(folder, raw=np.arange(10).reshape(2, 5)).passed
    fit = boards.synth(folder)
    assert fit.board == "arty-a7-35t" and fit.synthesis.cells["RAMB36E1"] == 1
    assert 2 < fit.synthesis.logic_delay_ns <= 3

    # The files are right, and synthesis has got one word wrong.
    netlist, other = Subject.of(folder).netlist(), with_bias_raised(open_project(folder).model)
    monkeypatch.setattr(Subject, "netlist", lambda subject: netlist)
    golden.save_model(other, folder)
    golden.export(other, folder)
    assert sim.verify_netlist(folder).failures == [
        "netlist.start: the netlist does not read back as this model"
    ]


def test_with_no_board_the_first_output_that_differs_is_named(make, monkeypatch):
    folder = make(part="xc7a35t")
    # The Verilog stands in for its netlist, which would take ten seconds more.
    monkeypatch.setattr(Subject, "netlist", lambda subject: subject.project.sources())
    monkeypatch.setattr(sim.netlist, "simulation_sources", lambda sources, *_: sources)
    golden.export(with_bias_raised(open_project(folder).model), folder)
    result = CliRunner().invoke(app, ["verify", str(folder), "--netlist"], catch_exceptions=False)
    found = re.search(r"input 0, sample 0, output 1: .* gave (\S+), golden (\S+)", result.stdout)
    assert (result.exit_code, int(found[1]) - int(found[2])) == (1, 1)
    assert "mem/layer0_bias.mem differs" in result.stdout


@pytest.mark.parametrize("option", ["--waves", "--sim=icarus", "--inputs=0"])
def test_options_that_the_netlist_check_lacks_are_refused(make, option):
    assert CliRunner().invoke(app, ["verify", str(make()), "--netlist", option]).exit_code == 2
