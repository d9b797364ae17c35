"""Whatever a file or the wire holds, a reader gives the right values or names the fault."""

import gzip
import io
import json
import os
import tarfile
from collections import deque
from contextlib import suppress
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from safetensors import safe_open
from safetensors.numpy import save

from bayesrtl.boards.host.channel import Channel
from bayesrtl.boards.host.frames import END_BYTE, Reply, Request, framed
from bayesrtl.golden import FloatBackend, GoldenBackend, InputError, load_model, save_model
from bayesrtl.golden.exporting import memory_files
from bayesrtl.rtl_gen.system.protocol import END, ESCAPE, TAG_BYTES, Verdict
from bayesrtl.training.cifar import read_cifar10
from bayesrtl.training.idx import read_idx
from factories import random_model

RELEASED = Path(__file__).parents[1] / "golden/released"
fuzz = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)),
)

BYTE = st.sampled_from([0, 1, 0x7F, 0x80, 0xFF, END, ESCAPE]) | st.integers(0, 255)
PLACE = st.integers(0, 24) | st.integers(-24, -1) | st.randoms().map(lambda k: k.getrandbits(20))
EDITS = st.lists(
    st.tuples(PLACE, st.sampled_from([1, 1, 1, 0, 4, 1 << 20]), st.lists(BYTE, max_size=2)),
    min_size=1,
    max_size=3,
)
"""Each is where, how many bytes go, and which come in their place."""


def damaged(data, edits):
    data = bytearray(data)
    for place, count, new in edits:
        place %= len(data) or 1
        data[place : place + count] = new
    return bytes(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


IDX_TYPES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}


def idx(array):
    header = bytes([0, 0, IDX_TYPES[array.dtype.str[1:]], array.ndim])
    swapped = array.astype(array.dtype.newbyteorder(">"))
    return header + np.array(array.shape, ">u4").tobytes() + swapped.tobytes()


@fuzz
@given(arrays(st.sampled_from([*IDX_TYPES]), array_shapes(min_side=0, max_side=4)), EDITS)
def test_idx(folder, array, edits):
    path, whole = folder / "idx", idx(array)
    for data, meant in (
        (whole, whole),
        (damaged(whole, edits), damaged(whole, edits)),
        (damaged(gzip.compress(whole, mtime=0), edits), whole),
    ):
        path.write_bytes(data)
        try:
            assert idx(read_idx(path)) == meant
        except InputError as error:
            assert data != whole and str(path) in str(error)


@cache
def cifar():
    records = np.random.default_rng(0).integers(0, 10, (2, 3073), np.uint8)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("cifar-10-batches-bin/data_batch_1.bin")
        member.size = records.size
        archive.addfile(member, io.BytesIO(records.tobytes()))
    return records.tobytes(), buffer.getvalue()


@fuzz
@given(EDITS)
def test_cifar(folder, edits):
    batch, archive = cifar()
    header = damaged(archive[:512], edits).ljust(512, b"\0")[:512]  # all that a tar's sum covers
    for name, data, meant in (
        ("data_batch_1.bin", damaged(batch, edits), damaged(batch, edits)),
        ("cifar.tar.gz", damaged(gzip.compress(archive, mtime=0), edits), batch),
        ("cifar.tar.gz", gzip.compress(header + archive[512:]), batch),
    ):
        (folder / name).write_bytes(data)
        try:
            found = read_cifar10(folder)
            records = np.c_[found["y"], found["x"].reshape(-1, 3072)]
            assert records.astype(np.uint8).tobytes() == meant
        except InputError as error:
            assert str(folder) in str(error)
        finally:
            (folder / name).unlink()


@pytest.fixture(scope="module")
def saved(folder):
    save_model(random_model([3, 4, 2]), folder / "whole")
    return folder / "whole/model.safetensors"


@fuzz
@given(EDITS)
def test_a_models_bytes(folder, saved, edits):
    (folder / saved.name).write_bytes(damaged(saved.read_bytes(), edits))
    with suppress(InputError):
        save_model(load_model(folder), folder / "again")
        assert (folder / "again" / saved.name).read_bytes() == saved.read_bytes()


def places(tree, path=()):
    keys = range(len(tree)) if isinstance(tree, list) else tree if isinstance(tree, dict) else ()
    return [place for key in keys for place in [(*path, key), *places(tree[key], (*path, key))]]


STRANGE = [None, True, -1, 0, 1, 2**70, 0.5, float("nan"), float("inf"), "", "x", [], [[1]], {}]
RESHAPINGS = [
    lambda array: array[:0],
    lambda array: array[..., :-1],
    lambda array: array[None],
    lambda array: array.ravel()[0].reshape(()),
    lambda array: array * 0,
    lambda array: array.astype(np.float32) * np.nan,
    lambda array: array.astype(np.float64) + 0.5,
    lambda array: -array.astype(np.int64) - 2**40,
]


@fuzz
@given(st.randoms(use_true_random=True))
def test_a_models_fields(folder, saved, rng):
    """As another program might write them. Whatever opens can be used, and gives numbers."""
    with safe_open(rng.choice([saved, *sorted(RELEASED.glob("*/model.*"))]), "numpy") as file:
        header = json.loads(file.metadata()["bayesrtl"])
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    tensors.pop("checksum", None)
    if rng.random() < 0.3:
        name = rng.choice(sorted(tensors))
        tensors[name] = np.array(rng.choice(RESHAPINGS)(tensors[name]), order="C")
    else:
        *path, name = rng.choice(places(header))
        parent = reduce(getitem, path, header)
        parent[name] = rng.choice(STRANGE)
        if rng.random() < 0.1:
            del parent[name]
    (folder / saved.name).write_bytes(save(tensors, {"bayesrtl": json.dumps(header)}))
    with suppress(InputError):
        model = load_model(folder)
        memory_files(model, folder, ["mem"])
        raw = model.preprocessing.offset[None] + 1
        for backend in (GoldenBackend, FloatBackend):
            result = backend(model).predict(raw, samples=2)
            assert np.isfinite(result.std if model.targets else result.probabilities).all(), name


def reply_frame(tag, data):
    return framed(tag.to_bytes(TAG_BYTES, "little") + data + bytes([Verdict.ACCEPTED.value]))


@fuzz
@given(st.lists(BYTE, max_size=40).map(bytes), EDITS)
def test_a_reply(data, edits):
    frame, meant = reply_frame(END, data), Reply(END, data, Verdict.ACCEPTED.value)
    assert frame.index(END_BYTE) == len(frame) - 1 and Reply.parse(frame[:-1]) == meant
    assert {Reply.parse(part) for part in damaged(frame, edits).split(END_BYTE)} <= {None, meant}


@fuzz
@given(EDITS, st.integers(1, 30))
def test_a_stream_of_replies(edits, chunk):
    """Each request ends in its own reply or in none, in order, however the bytes arrive."""
    serial = Mock(baudrate=1e6, in_waiting=chunk)
    channel, words = Channel(serial), [bytes([END, k, ESCAPE, k]) for k in range(4)]
    channel._tag = 0
    frames = [reply_frame(tag, word) for tag, word in enumerate(words, 1)]
    serial.read = io.BytesIO(damaged(b"".join(frames[:-1]), edits) + END_BYTE + frames[-1]).read
    ends = list(channel.stream(deque(range(len(words))), Request.read))
    assert [request.argument for request, _ in ends] == [0, 1, 2, 3]
    assert all(reply is None or reply.data == words[k.argument] for k, reply in ends)
    assert channel.lost == sum(reply is None for _, reply in ends) < len(words)
