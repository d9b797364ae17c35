"""What is too large is refused at once, by a process that has little memory to spare."""

import gzip
import io
import resource
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from interruptions import forked, status_of
from typer.testing import CliRunner

from bayesrtl.cli.main import app
from bayesrtl.golden import formats, geometry, lfsr, network
from bayesrtl.sim import regression, runner
from bayesrtl.training import cifar, encoder, streams, train  # noqa: F401 (loaded before the cap)
from bayesrtl.training.heads import choice
from bayesrtl.training.tables import gathering
from factories import project_for, random_model

pytestmark = pytest.mark.xdist_group("limits")
SPARE_BYTES, SECONDS = 400 << 20, 5


def npy(shape):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue() + bytes(96)


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    size = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", zlib.compress(bytes(99)))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    project_for(random_model([3, 2]), root / "model")
    np.save(root / "rows.npy", np.ones((2, 3)))
    laughs = "".join(f"l{i + 1}: &l{i + 1} [{f'*l{i}, ' * 9}]\n" for i in range(12))
    files = {
        "wide-idx2-ubyte": struct.pack(">4B2I", 0, 0, 8, 2, 1, 2**32 - 1),
        "hollow-idx2-ubyte.gz": gzip.compress(struct.pack(">4B2I", 0, 0, 8, 2, 1, 2**31)),
        "wide.npy": npy((2, 10**11)),
        "wide.csv": "\n".join([",".join(map(str, range(70_000)))] * 3).encode(),
        "laughs.yaml": f"l0: &l0 [1]\n{laughs}hidden: *l12\ndata: digits\n".encode(),
        "huge/model.safetensors": struct.pack("<Q", 2**40) + b"{}",
        **{f"images/{name}/{i}.png": png(60_000) for name in "ab" for i in range(9)},
    }
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    with zipfile.ZipFile(root / "long.npz", "w") as archive:
        archive.writestr("x.npy", npy((10**11, 3)))
        archive.writestr("y.npy", npy((10**11,)))
    return root


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("train digits --hidden 1000000000 -o out", "65535"),
        ("train digits --hidden 60000,60000 -o out", "would fit"),
        (f"train digits --hidden {'4,' * 40}4 -o out", "at most 31"),
        ("train long.npz -o out", "limit"),
        ("train wide.csv --target 0 -o out", "65,535"),
        ("train laughs.yaml -o out", "laughs.yaml"),
        ("train images -o out", ".png"),
        ("predict model wide-idx2-ubyte -o p.csv", "limit"),
        ("predict model hollow-idx2-ubyte.gz -o p.csv", "truncated"),
        ("predict model wide.npy -o p.csv", "limit"),
        ("predict model rows.npy -o p.csv --samples 1000000000", "65,535"),
        ("predict huge rows.npy -o p.csv", "damaged"),
        ("verify model --inputs 1000000000", "100,000"),
        ("core sampler --lanes 1000000000 -o block.v", "4,096"),
        ("core pe-array --lanes 1000000000 -o block.v", "4,096"),
        ("core probit --in-bits 40 -o block.v", "10"),
    ],
)
def test_what_is_too_large_is_refused_at_once(root, arguments, named, monkeypatch):
    def work():
        held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (held + SPARE_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
        result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
        assert result.exit_code == 2 and named in result.stderr, result.output

    monkeypatch.chdir(root)
    assert status_of(forked(work)) == 0


@pytest.mark.parametrize(
    ("row", "limit"),
    [
        ("Layers", network.MAX_LAYERS),
        ("Inputs or outputs of a dense layer", formats.MAX_LAYER_WIDTH),
        ("Weights", network.MAX_WEIGHTS),
        ("Values in a convolution's map", formats.MAX_MAP_VALUES),
        ("Pools after", geometry.MAX_POOLS),
        ("Bits of an activation", formats.MAX_ACTIVATION_BITS),
        ("Multipliers", lfsr.MAX_LANES),
        ("Samples", network.MAX_SAMPLES),
        ("Bytes of one array", streams.MAX_ARRAY_BYTES),
        ("Bytes of a CIFAR-10", cifar.MAX_BYTES),
        ("Cells", gathering.MAX_CELLS),
        ("Characters of a text", encoder.MAX_TEXT_CHARACTERS),
        ("Inputs of a head", choice.MAX_FEATURES),
        ("Classes of a head", choice.MAX_CLASSES),
        ("`verify --inputs`", regression.MAX_INPUTS),
        ("Seconds", runner.STILL_SECONDS),
    ],
)
def test_the_docs_state_each_limit(row, limit):
    lines = (Path(__file__).parents[2] / "docs/limits.md").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {row}"))
    assert line.endswith(f"| {limit:,} |")
