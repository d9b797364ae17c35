"""Reading CIFAR-10's binary batches."""

import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest

from bayesrtl.golden import InputError
from bayesrtl.training import Dataset, cifar
from bayesrtl.training.cifar import read_cifar10

FIRST, THIRD, TEST = "data_batch_1.bin", "data_batch_3.bin", "test_batch.bin"
INNER = "cifar-10-batches-bin"
IMAGES = np.random.default_rng(0).integers(256, size=(50, 3, 32, 32), dtype=np.uint8)
LABELS = np.arange(50) % 10


def batch(start, stop):
    return b"".join(bytes([LABELS[i]]) + IMAGES[i].tobytes() for i in range(start, stop))


BATCHES = {THIRD: batch(20, 40), TEST: batch(40, 50), FIRST: batch(0, 20)}


def loose(folder, batches):
    folder.mkdir(exist_ok=True)
    for name, data in batches.items():
        (folder / name).write_bytes(data)


def unpacked(folder, batches):
    loose(folder / INNER, batches)


def archive(folder, batches, name="cifar-10-binary.tar.gz"):
    with tarfile.open(folder / name, "w:gz") as file:
        for member, data in (batches | {"batches.meta.txt": b"airplane\n"}).items():
            info = tarfile.TarInfo(f"{INNER}/{member}")
            info.size = len(data)
            file.addfile(info, io.BytesIO(data))
    return folder / name


def an_archive_each(folder, batches):
    for number, (name, data) in enumerate(batches.items()):
        archive(folder, {name: data}, f"cifar-{number}.tar.gz")


def archive_and_unpacked(folder, batches):
    archive(folder, batches)
    unpacked(folder, batches)


@pytest.mark.parametrize("write", [loose, unpacked, archive, an_archive_each, archive_and_unpacked])
def test_the_batches_present_are_joined_in_order_and_nothing_is_written(tmp_path, write):
    write(tmp_path, BATCHES)
    (tmp_path / "other.tar.gz").write_bytes(b"not ours to read")
    before = sorted(tmp_path.rglob("*"))
    arrays = read_cifar10(tmp_path)
    expected = {"x": IMAGES[:40], "y": LABELS[:40], "x_test": IMAGES[40:], "y_test": LABELS[40:]}
    assert arrays.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_array_equal(arrays[key], values, strict=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_without_the_test_batch_the_arrays_still_make_a_data_set(tmp_path):
    loose(tmp_path, {FIRST: batch(0, 50)})
    dataset = Dataset.from_arrays(**read_cifar10(str(tmp_path)))
    assert (dataset.inputs, len(dataset.classes), dataset.test) == (3072, len(cifar.CLASSES), None)


@pytest.mark.parametrize("write", [loose, archive])
@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ({TEST: BATCHES[TEST]}, "holds none of data_batch_1.bin"),
        ({"data_batch_1": b"a pickle"}, "binary version"),
        ({FIRST: b""}, "data_batch_1.bin.* has 0 bytes"),
        ({FIRST: batch(0, 2)[:-1]}, "data_batch_1.bin.* truncated.* 6,145 bytes"),
        ({FIRST: batch(0, 2) + b"\x0a" * 3073}, "record 2 has the label 10"),
    ],
)
def test_bad_batches_are_refused(tmp_path, write, batches, message):
    write(tmp_path, batches)
    with pytest.raises(InputError, match=message):
        read_cifar10(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:50_000] + bytes([data[50_000] ^ 1]) + data[50_001:],
        lambda data: b"<html>Not found</html>",
        lambda data: b"",
    ],
    ids=["truncated", "one bit", "a web page", "empty"],
)
def test_a_damaged_archive_is_refused(tmp_path, damage):
    path = archive(tmp_path, BATCHES)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"cifar-10-binary\.tar\.gz is truncated, damaged"):
        read_cifar10(tmp_path)


@pytest.mark.parametrize("write", [loose, archive])
def test_size_is_limited(tmp_path, monkeypatch, write):
    monkeypatch.setattr(cifar, "MAX_BYTES", 100_000)
    write(tmp_path, {FIRST: bytes(3073 * 40)})
    with pytest.raises(InputError, match="more than 100,000 bytes"):
        read_cifar10(tmp_path)


def test_copies_that_differ_are_refused(tmp_path):
    archive(tmp_path, BATCHES)
    loose(tmp_path, {FIRST: batch(1, 21)})
    with pytest.raises(InputError, match=r"tar\.gz and .*data_batch_1\.bin differ"):
        read_cifar10(tmp_path)


def test_a_link_in_an_archive_is_not_followed(tmp_path):
    loose(tmp_path, {"elsewhere": BATCHES[FIRST]})
    link = tarfile.TarInfo(FIRST)
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "elsewhere")
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as file:
        file.addfile(link)
    with pytest.raises(InputError, match="holds none"):
        read_cifar10(tmp_path)


def test_what_is_no_folder_or_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        read_cifar10(tmp_path / "missing")
    (tmp_path / FIRST).mkdir()
    with pytest.raises(InputError, match=r"cannot read .*data_batch_1\.bin"):
        read_cifar10(tmp_path)


def test_torch_is_not_imported():
    code = "import sys, bayesrtl.training.cifar; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
