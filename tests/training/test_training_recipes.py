"""Recipes, and the refusals that come before any training."""

import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from bayesrtl import training
from bayesrtl.golden import InputError
from bayesrtl.training import LayerFormat, load_recipe, shipped_recipes
from bayesrtl.training.budget import require_fit

DIGITS = "data: {name: digits}\n"


def test_shipped_recipes_load():
    assert [load_recipe(name).data.name for name in shipped_recipes()] == [
        "cifar10",
        "digits",
        "mnist",
        "mnist",
        "vibration",
    ]


def test_every_public_name_resolves():
    assert all(getattr(training, name) for name in training.__all__)


def test_other_hidden_sizes_drop_the_fixed_formats():
    assert len(load_recipe("mnist", hidden=[200, 200]).quantization.layers) == 3
    recipe = load_recipe("mnist", hidden=[], seed=7)
    assert (recipe.hidden, recipe.seed, recipe.quantization.layers) == ((), 7, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DIGITS + "hiden: [3]", "unknown key 'hiden'. Did you mean 'hidden'"),
        (DIGITS + "training: {epoch: 3}", "training: unknown key 'epoch'. Did you mean 'epochs'"),
        (DIGITS + "zzz: 1", "unknown key 'zzz'. The keys are data, task, convolutions, hidden"),
        (DIGITS + "seed: 1\nseed: 2", "duplicate key 'seed'.*line 3"),
        (DIGITS + "hidden: [0]", "hidden.0: .*not 0"),
        (DIGITS + "hidden: [true]", "hidden.0"),
        (DIGITS + "training: {kl_weight: .nan}", "kl_weight"),
        (DIGITS + "training: {prior_sigma: -1}", "prior_sigma.*greater than 0, not -1$"),
        (DIGITS + "training: {prior_sigma: {wide: 0.001}}", "narrow .* less than wide"),
        (DIGITS + "task: regression", "'classify' or 'regress'"),
        (DIGITS + "quantization: {layers: [{}]}", "1 entries, but the network has 2 layers"),
        (DIGITS + "quantization: {layers: [{mu_bits: 1}, {}]}", "layers.0: mu's width"),
        (DIGITS + "quantization: {layers: [{sampled_bits: 4}, {}]}", "sampled_bits of 6 or more"),
        ("data: {name: digits, npz: a.npz}", "exactly one"),
        ("seed: 1", "data: Field required"),
        ("", "must hold keys"),
        ("data: [", "cannot read"),
    ],
)
def test_bad_recipes(tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "r.yaml")


@pytest.mark.parametrize(
    ("source", "message"), [("mnst", "Did you mean 'mnist'"), ("table.csv", "neither a file")]
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        load_recipe(source)


def test_the_sizes_that_a_refusal_offers_are_the_largest_that_fit():
    with pytest.raises(InputError, match="more than the 1,500,000") as refusal:
        require_fit([784, 1000, 1000, 10], [LayerFormat()] * 3, 1_500_000)
    width = int(re.search(r"sizes of (\d+),\1 would fit", str(refusal.value))[1])
    bits = [sum(6 * (i + 1) * o for i, o in pairwise([784, n, n, 10])) for n in (width, width + 1)]
    assert bits[0] <= 1_500_000 < bits[1]


def test_a_refusal_imports_neither_torch_nor_sklearn(tmp_path):
    np.savez(tmp_path / "d.npz", x=np.eye(20), y=np.arange(20) % 2)
    program = """
import sys
from bayesrtl.golden import InputError
from bayesrtl.training import read_inputs, train
read_inputs(sys.argv[1])
try:
    train(sys.argv[1], memory_bits=10)
except InputError as error:
    print(error, {"torch", "sklearn"} & sys.modules.keys())
"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "d.npz"], text=True)
    assert output.endswith("It needs fewer inputs or a larger part set()\n")
