from pathlib import Path

import numpy as np
import pytest

from bayesrtl.golden import (
    Column,
    Columns,
    Encoder,
    GoldenBackend,
    InputError,
    Mapping,
    WeightFormat,
    load_model,
    save_model,
)
from factories import random_model

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def saved(tmp_path):
    weights = [WeightFormat(), WeightFormat(8, 8, "linear")]
    model = random_model([9, 6, 4], [Mapping(4, 2, 2), Mapping(3)], weights=weights, live=3)
    save_model(model, tmp_path)
    return model, tmp_path / "model.safetensors"


def test_a_model_comes_back_whole(saved, tmp_path):
    model, path = saved
    loaded, x = load_model(tmp_path), np.arange(27).reshape(3, 9)
    assert np.array_equal(loaded.network.run(x), model.network.run(x))
    save_model(loaded, tmp_path / "again")
    assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def test_a_model_of_every_released_format_gives_the_outputs_that_it_gave(folder):
    model, recorded = load_model(folder), np.load(folder / "outputs.npz")
    outputs = model.network.run(model.quantize(recorded["raw"]), samples=3, seed=1)
    assert np.array_equal(model.decode(outputs), recorded["decoded"])


def test_a_model_of_version_2_keeps_its_columns_its_range_and_its_head():
    model = load_model(RELEASED / "version2")
    assert model.columns == Columns(
        (
            Column("id", "ignored"),
            Column("temp", "number", missing=True, fill=2.5),
            Column("site", "category", ("north", "Zürich"), other=True),
            Column("note", "text"),
        ),
        ("state",),
        Encoder("some/encoder", 2, (0.5, -0.25)),
    )
    assert model.notes == ("Left out (identifiers): 'id'.",)
    assert (model.head.method, model.head.counts.tolist()) == ("ge3", [30, 20, 2])
    result = GoldenBackend(model).predict(np.eye(2, 7) * [[41], [39]])
    assert result.flags == ("temp is far outside the training range", "")


def test_a_model_of_version_1_trusts_its_format():
    model = load_model(RELEASED / "version1")
    low, high = model.preprocessing.reach(model.network.layers[0].spec.x)
    assert model.far_outside([low, high, 2 * high - low]).tolist() == [2]


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: data.replace(b'version\\": 4', b'version\\": 9'), "needs a newer bayesrtl"),
        (lambda data: data.replace(b'mu_bits\\": 4', b'mu_bits\\": 2'), "mu must lie in -2..1"),
        (lambda data: data.replace(b"layer1.mu", b"layer7.mu"), "damaged"),
    ],
)
def test_a_damaged_model_is_named(saved, tmp_path, damage, named):
    saved[1].write_bytes(damage(saved[1].read_bytes()))
    with pytest.raises(InputError, match=named):
        load_model(tmp_path)


def test_another_programs_model_is_not_overwritten(saved, tmp_path):
    saved[1].write_bytes(b"someone else's weights")
    with pytest.raises(InputError, match="did not write it"):
        save_model(saved[0], tmp_path)
    assert saved[1].read_bytes() == b"someone else's weights"
