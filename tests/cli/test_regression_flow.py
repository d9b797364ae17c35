"""A regression from an npz file to the RTL, through the command line."""

import numpy as np
import pytest
from typer.testing import CliRunner

from bayesrtl.cli.main import app


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_two_targets_reach_the_rtl_bit_for_bit(tmp_path):
    random, out = np.random.default_rng(0), tmp_path / "out"
    x = random.normal(size=(300, 2))
    truth = np.c_[500 + 40 * abs(x[:, 0]), x[:, 0] - x[:, 1]]
    np.savez(tmp_path / "d.npz", x=x, y=truth + random.normal(0, [4, 0.2], truth.shape))
    np.save(tmp_path / "rows.npy", [*x[:20], [1e3, -1e3]])

    text = run("train", tmp_path / "d.npz", "--hidden", "6", "-o", out)
    assert all(words in text for words in ("a regression", "deployed RMSE", "cross-validation"))
    run("generate", out, "--rate=1000")  # the smallest core compiles soonest
    for backend in ("golden", "rtl"):
        table = tmp_path / f"{backend}.csv"
        run("predict", out, tmp_path / "rows.npy", "-o", table, "--backend", backend)
    assert table.read_bytes() == (tmp_path / "golden.csv").read_bytes()

    rows = np.genfromtxt(table, delimiter=",", names=True)[:20]
    for name, values, noise in zip(("y0", "y1"), truth[:20].T, (4, 0.2), strict=True):
        assert ((rows[f"lower_{name}"] < values) & (values < rows[f"upper_{name}"])).all()
        assert rows[f"std_{name}"].mean() == pytest.approx(noise, rel=0.25)


def test_whole_numbers_that_could_be_either_need_the_task(tmp_path):
    x = np.random.default_rng(0).uniform(size=(200, 1))
    np.savez(tmp_path / "d.npz", x=x, y=np.rint(20 + 30 * x))
    recipe = tmp_path / "r.yaml"
    recipe.write_text("data: {npz: d.npz}\nhidden: []\ntraining: {epochs: 200, kl_weight: 1}")
    assert "--task regress" in run("train", recipe, "-o", tmp_path, status=2)
    assert '"targets": ["y"]' in run("train", recipe, "-o", tmp_path, "--task=regress", "--json")
