"""Checkpoints as people save them give what the live module gives, or name what is wrong."""

import argparse
import copy
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file, save_model
from torch import nn

from bayesrtl.golden import InputError
from bayesrtl.training import BayesLinear

LIBRARIES = ["reparameterization", "flipout", "blitz", "torchbnn", "ours", "plain"]


def wrapped(module, path):
    optimizer = torch.optim.Adam(module.parameters())
    module(torch.ones(2, 6)).sum().backward()
    optimizer.param_groups[0]["lr"] = 0
    optimizer.step()
    extras = {"epoch": 3, "best": np.float64(0.9), "args": argparse.Namespace(lr=0.1)}
    state = nn.DataParallel(module).state_dict()
    torch.save({"state_dict": state, "optimizer": optimizer.state_dict(), **extras}, path)


SAVERS = {
    "torch": lambda module, path: torch.save(module.state_dict(), path),
    "legacy": lambda m, path: torch.save(
        m.state_dict(), path, _use_new_zipfile_serialization=False
    ),
    "wrapped": wrapped,
    "half": lambda module, path: torch.save(module.half().state_dict(), path),
    "double": lambda module, path: torch.save(module.double().state_dict(), path),
    "save_file": lambda m, path: save_file({k: v.clone() for k, v in m.state_dict().items()}, path),
    "save_model": lambda module, path: save_model(module, str(path)),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("library", LIBRARIES)
def test_it_is_the_live_module(library, saver, network, folded, x, tmp_path):
    module = network(library, [6, 5, 4, 3], bias=False)
    live = folded(module, x)
    SAVERS[saver](module, tmp_path / "net.bin")
    no_bias = "fc1" if library == "blitz" else None
    read = folded(tmp_path / "net.bin", x, activation="relu", no_bias=no_bias)
    assert read.same_as(live, rtol=3e-3 if saver == "half" else 1e-6)


def test_blitz_s_stale_copies_and_unused_biases(network, folded, x):
    module = copy.deepcopy(network("blitz", [6, 3], bias=False)).double()
    module.fc1.weight_sampler.mu.data += 1
    state = module.state_dict()
    with pytest.raises(InputError, match=r"bias=False.*--no-bias"):
        folded(state, x)
    with pytest.raises(InputError, match="fc9, which is no blitz layer"):
        folded(state, x, no_bias="fc9")
    expected = x @ module.fc1.weight_sampler.mu.detach().numpy().T
    np.testing.assert_allclose(folded(state, x, no_bias="fc1").mean(x), expected)
    with_bias = expected + state["fc1.bias_sampler.mu"].numpy()
    np.testing.assert_allclose(folded(state, x, no_bias="none").mean(x), with_bias)


def test_the_order_follows_from_sizes_or_numbers_or_is_stated(network, folded, x):
    module = network("ours", [6, 5, 4, 3])
    swapped = {key.replace("fc1", "z"): value for key, value in module.state_dict().items()}
    assert folded(swapped, x, activation="relu").same_as(folded(module, x))

    deep = nn.Sequential(*[m for _ in range(7) for m in (nn.ReLU(), BayesLinear(6, 6))][1:])
    by_name = dict(sorted(deep.state_dict().items()))  # 10 before 2, as safetensors has them
    assert folded(by_name, x, activation="relu").same_as(folded(deep, x))

    square = network("ours", [6, 6, 6, 3])
    with pytest.raises(InputError, match=r"several orders.*--layers fc1,relu,fc2,relu,fc3"):
        folded(square.state_dict(), x, activation="relu")
    read = folded(square.state_dict(), x, layers="fc2, ReLU, fc1, relu, fc3, softmax")
    assert [layer.name for layer in read.layers] == ["fc2", "fc1", "fc3"]


def test_equal_layers_that_make_no_chain_are_refused_at_once(network, folded, x):
    state = network("plain", [6] * 30).state_dict() | {"other.weight": torch.ones(2, 9)}
    with pytest.raises(InputError, match="make no chain"):
        folded(state, x, activation="relu")


def test_batch_norm_stands_where_it_is_stated(folded, batch_norm, x):
    module = nn.Sequential(BayesLinear(6, 5), batch_norm(5, eps=0.1), nn.ReLU(), nn.Linear(5, 3))
    state, live = module.state_dict(), folded(module, x)
    with pytest.raises(InputError, match="where a batch norm stands"):
        folded(state, x, activation="relu")
    assert folded(state, x, layers="0,1,relu,3", batch_norm_eps=0.1).same_as(live)
    assert not folded(state, x, layers="0,relu,1,3", batch_norm_eps=0.1).same_as(live)


def test_what_is_unused_or_twice_there_is_chosen_by_name(network, folded, x):
    module, other = network("torchbnn", [6, 3]), network("torchbnn", [6, 3])
    state = module.state_dict() | {"log_noise": torch.zeros(1), "aux.0.weight": torch.ones(2, 6)}
    assert folded(state, x, ignore="log_noise,aux").same_as(folded(module, x))
    both = {"model": module.state_dict(), "ema": {"shadow": other.state_dict()}}
    with pytest.raises(InputError, match=r"'model', 'ema.shadow': choose one with --key"):
        folded(both, x)
    assert folded(both, x, key="ema.shadow").same_as(folded(other, x))


@pytest.mark.parametrize(
    ("extra", "statements", "words"),
    [
        ({}, {"activation": None}, "does not say which activations"),
        ({}, {"activation": "tanh"}, "the activation tanh is not supported"),
        ({}, {"activation": None, "layers": "fc1,gelu,fc2"}, "names gelu, which is neither"),
        ({}, {"activation": None, "layers": "fc1"}, "leaves out fc2"),
        ({}, {"activation": None, "layers": "fc2,relu,fc1"}, "fc2 takes 5 values, but gets 6"),
        ({}, {"ignore": "fc"}, "does not have"),
        ({"log_noise": torch.zeros(1)}, {}, "such as log_noise"),
        ({"fc1.mask": torch.ones(5, 6)}, {}, "such as fc1.mask"),
        ({"act.weight": torch.ones(1)}, {}, "act, a layer norm, PReLU"),
        ({"c.weight": torch.ones(2, 1, 3, 3)}, {}, "--layers c:padding=0"),
        (
            dict.fromkeys(["c.mu_kernel", "c.rho_kernel"], torch.ones(2, 1, 3)),
            {},
            "--layers c:padding=0",
        ),
        ({"fc2.bias_mu": torch.ones(4)}, {}, "fc2: .* do not agree"),
        (
            {"fc2.bias_mu": torch.tensor([0, np.nan, 0])},
            {},
            r"bias_mu of layer fc2 holds NaN.*\[1\]",
        ),
        ({"fc1.weight_log_sigma": torch.full((5, 6), -np.inf)}, {}, "30 of 30.*-inf"),
        ({"fc1.weight_log_sigma": torch.full((5, 6), 200.0)}, {}, "the sigma from"),
        ({}, {"input_scale": "1,2"}, "--input-scale has 2 values, and needs 1 or 6"),
        ({}, {"input_scale": 0}, "must be positive"),
        ({}, {"input_offset": "mean"}, "--input-offset takes numbers"),
        ({}, {"classes": "a,b"}, "needs 3 distinct names"),
        ({}, {"task": None}, "give the task"),
        ({}, {"task": "regress"}, "--noise-std"),
        ({}, {"target_scale": 2}, "only a regression"),
    ],
)
def test_faults_are_named(extra, statements, words, network, folded, x):
    state = network("torchbnn", [6, 5, 3]).state_dict() | extra
    with pytest.raises(InputError, match=words):
        folded(state, x, **{"activation": "relu"} | statements)


@pytest.mark.parametrize("saver", ["torch", "legacy", "save_file"])
def test_a_file_cut_anywhere_is_truncated(saver, network, folded, x, tmp_path):
    path = tmp_path / "net.pt"
    SAVERS[saver](network("torchbnn", [6, 3]), path)
    whole = path.read_bytes()
    for size in [*range(1, len(whole), 41), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="truncated or damaged"):
            folded(path, x)


class Unloadable:
    def __reduce__(self):
        return sys.exit, ("a checkpoint's pickle was run",)


@pytest.mark.parametrize(("value", "name"), [(nn.Linear(6, 3), "Linear"), (Unloadable(), "exit")])
def test_pickled_objects_are_never_loaded(value, name, folded, x, tmp_path):
    torch.save(value, tmp_path / "net.pt")
    with pytest.raises(InputError, match=f"{name}.*state_dict"):
        folded(tmp_path / "net.pt", x)


def test_scaling_by_channel_or_from_a_file(network, folded, x, tmp_path):
    module, scale = network("ours", [6, 3]), np.array([1.0, 2, 3])
    np.save(tmp_path / "scale.npy", scale)
    for shape, expected in (((3, 1, 2), scale.repeat(2)), ((1, 2, 3), np.tile(scale, 2))):
        images = (x / 3 * expected).reshape(-1, *shape)
        read = folded(module, images, input_scale=tmp_path / "scale.npy")
        np.testing.assert_allclose(read.preprocessing.scale, expected)
