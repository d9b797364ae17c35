import hashlib
import json
import re

import numpy as np
import pytest

from bayesrtl.golden import InputError, Mapping, export
from bayesrtl.golden.exporting import differing_memories
from factories import random_model

MAPPINGS = [Mapping(4, 2, 2), Mapping(3)]


@pytest.fixture
def model():
    return random_model([9, 6, 3], MAPPINGS)


def words_of(path, width):
    if path.suffix == ".bin":
        data, size = path.read_bytes(), -(-width // 8)
        return [int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size)]
    text = path.read_text()
    if path.suffix == ".coe":
        text = re.fullmatch(
            r"memory_initialization_radix=16;\nmemory_initialization_vector=([^;]*);\n", text
        )[1]
    return [int(word, 16) for word in re.split(r"[,\s]+", text.strip())]


def fields_of(path, memory):
    """Read a file by its manifest entry alone."""
    if path.suffix == ".npz":
        return dict(np.load(path))
    fields = {name: np.zeros((memory["depth"], memory["groups"]), int) for name in memory["fields"]}
    for address, word in enumerate(words_of(path, memory["width"])):
        for group in range(memory["groups"]):
            for name, fmt in memory["fields"].items():
                word, value = divmod(word, 1 << fmt["bits"])
                fields[name][address, group] = (
                    value - (fmt["signed"] and value >> fmt["bits"] - 1) * 2 ** fmt["bits"]
                )
    return fields


@pytest.mark.parametrize("kind", ["mem", "coe", "bin", "npz"])
def test_every_format_holds_the_weights_where_the_manifest_says(model, tmp_path, kind):
    export(model, tmp_path, kind)
    read = {}
    for memory in json.loads((tmp_path / "mem/manifest.json").read_text())["memories"]:
        ((name, checksum),) = memory["sha256"].items()
        assert hashlib.sha256((tmp_path / "mem" / name).read_bytes()).hexdigest() == checksum
        read[memory["name"]] = fields_of(tmp_path / "mem" / name, memory)
    layer = model.network.layers[0]
    for i, j in np.ndindex(9, 6):
        memory, place = read[f"layer0_weights{i % 2}"], (j // 4 * 6 + i // 2, j % 4)
        assert (memory["mu"][place], memory["sigma"][place]) == (layer.mu[i, j], layer.sigma[i, j])
    assert read["layer0_weights0"]["sigma"][5::6].ravel()[:6].tolist() == layer.bias_sigma.tolist()
    assert read["layer0_bias"]["bias_mu"].ravel().tolist() == layer.bias_mu.tolist()
    assert read["layer0_scale"]["shift"].item() == layer.shift
    assert read["live_outputs"]["live"].item() == 3


def test_a_new_export_leaves_nothing_stale_and_keeps_the_users_files(model, tmp_path):
    export(model, tmp_path, "coe")
    (tmp_path / "mem/notes.mem").write_text("mine")
    before = (tmp_path / "mem/layer0_weights0.coe").read_text()
    export(model.remap([Mapping(6), Mapping(3)]), tmp_path, "mem")
    assert (tmp_path / "mem/layer0_weights0.coe").read_text() != before
    assert not (tmp_path / "mem/layer0_weights1.coe").exists()
    assert (tmp_path / "mem/notes.mem").read_text() == "mine"


@pytest.mark.parametrize("name", ["manifest.json", "layer1_bias.mem"])
def test_a_users_file_in_the_way_stops_the_whole_export(model, tmp_path, name):
    (tmp_path / "mem").mkdir()
    (tmp_path / "mem" / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        export(model, tmp_path)
    assert [path.read_text() for path in (tmp_path / "mem").iterdir()] == ["mine"]


def test_memories_are_checked_before_any_tool_reads_them(model, tmp_path):
    export(model, tmp_path)
    path = tmp_path / "mem/layer1_bias.mem"
    words = path.read_text().split()
    path.write_bytes("\r\n".join(words).upper().encode())
    assert differing_memories(model, tmp_path) == []
    path.write_text("\n".join(words[::-1]))
    assert differing_memories(model, tmp_path) == [path.name]
    for text, named in (("\n".join(words[:-1]), "2 words where 3"), ("1\nx\n2", "word 1 is not")):
        path.write_text(text)
        with pytest.raises(InputError, match=named):
            differing_memories(model, tmp_path)
    path.unlink()
    with pytest.raises(InputError, match="missing"):
        differing_memories(model, tmp_path)
