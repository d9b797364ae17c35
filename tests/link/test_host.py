"""The host's side, with no simulator."""

import json
import os
import struct
import threading
import time
import tty
from contextlib import contextmanager, suppress
from dataclasses import fields, replace

import numpy as np
import pytest
import yaml
from serial import Serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from bayesrtl.boards.host import Board, write_image
from bayesrtl.boards.host.frames import Reply, Request, framed, pack_input, unpack_outputs
from bayesrtl.boards.host.ports import Wiring
from bayesrtl.boards.host.suiting import recipe_lines, suited
from bayesrtl.golden import (
    CheckError,
    InputError,
    IntFormat,
    Mapping,
    Pool,
    Probit,
    WeightFormat,
    Window,
    export,
    load_model,
    save_model,
)
from bayesrtl.rtl_gen.system import Description, LoadImage
from bayesrtl.rtl_gen.system.protocol import Kind
from conv_factories import HALVE, random_conv_model
from factories import design_for, project_for, random_model

ODD = {
    "weights": [WeightFormat(8, 4, "linear", 0, 3, Probit(6, 7)), WeightFormat(3, 1, mu_shift=5)],
    "activations": [IntFormat(9, True), IntFormat(3)],
}


def test_frames_have_the_documented_bytes():
    assert (
        Request(Kind.WRITE, 0x00A, 0xDBC0)
        .frame(0x1234)
        .hex(" ")
        .startswith("a2 00 34 12 db dc db dd 00 00")
    )
    assert framed(b"123456789") == b"123456789" + bytes.fromhex("2639f4cb c0")
    frame = framed(bytes([1, 2, 0xDB, 0xDC, 0xC0, 0xDD, 1]))[:-1]
    assert Reply.parse(frame) == Reply(0x201, bytes([0xDB, 0xDC, 0xC0, 0xDD]), 1)
    assert not any(Reply.parse(frame[:k] + frame[k + 1 :]) for k in range(len(frame)))
    assert Reply.parse(b"") is Reply.parse(bytes(4)) is None


def test_values_are_packed_from_the_lowest_bit():
    fmt = IntFormat(3, signed=True)
    assert pack_input(np.array([1, -1, 2]), fmt) == (Kind.PREDICT, bytes([0b10_111_001, 0]))
    assert pack_input(np.array([0, -2, 0, 0]), fmt) == (Kind.PREDICT_SPARSE, bytes([0b00_1101_0]))
    assert unpack_outputs(bytes([0b10_111_001, 0]), 3, 3).tolist() == [1, -1, 2]
    assert unpack_outputs(struct.pack("<2i", -(2**31), 2**31 - 1), 2, 32).tolist() == [
        -(2**31),
        2**31 - 1,
    ]


def test_a_description_holds_every_format_and_lane():
    model = random_model([5, 4, 2], [Mapping(4, 2, 2), Mapping(3, 2)], **ODD)
    description = Description.of(model.network)
    assert Description.from_bytes(bytes(description)) == description
    assert description == Description.of(design_for(model))
    moved = replace(description, mappings=(Mapping(4, 2, 4), Mapping(3, 2)))
    assert moved.identity != description.identity


@pytest.mark.parametrize("name", [k.name for k in fields(Mapping) if k.name != "tiled"])
def test_a_description_holds_every_field_of_a_mapping(name):
    first, last = Mapping(4, 2, 2, shared=name == "roots"), Mapping(1)
    plain = Description.of(random_model([5, 4, 2], [first, last]).network)
    other = replace(first, **{name: 2 * getattr(first, name) or True})
    changed = replace(plain, mappings=(other, last))
    assert Description.from_bytes(bytes(changed)) == changed != plain


def test_the_refusals_recipe_lines_name_the_bitstreams_formats():
    from bayesrtl.training import Recipe
    from bayesrtl.training.calibration import weight_formats

    description = Description.of(random_model([5, 4, 2], **ODD).network)
    recipe = Recipe(data={"name": "digits"}, **yaml.safe_load(recipe_lines(description)))
    assert recipe.hidden == (4,) and recipe.quantization.layers[0].signed
    for fixed, spec in zip(recipe.quantization.layers, description.specs, strict=True):
        assert weight_formats(fixed, fixed.mu_bits, fixed.sigma_bits) == [spec.weight]
        assert fixed.activation_bits == spec.x.bits


@pytest.mark.parametrize(
    ("shape", "window", "pools"),
    [
        ((9, 7, 2), Window((3, 2), (2, 1), (1, 0)), (HALVE, Pool((1, 2), kind="average"))),
        ((1, 9, 2), Window((1, 3), (1, 2), (0, 1)), (Pool((1, 2), (1, 2), kind="average"),)),
    ],
)
def test_a_description_and_its_recipe_hold_convolutions(shape, window, pools):
    from bayesrtl.training import Recipe
    from bayesrtl.training.architecture import kernels_of

    weights = [WeightFormat.deterministic(6), WeightFormat(), WeightFormat()]
    model = random_conv_model(shape, [(3, window, *pools)], (4, 2), weights=weights)
    model = model.remap([Mapping(3, 3, tiled=True), Mapping(2, shared=True), Mapping(1)])
    description = Description.of(model.network)
    for each in description, replace(description, regression=True):
        assert Description.from_bytes(bytes(each)) == each

    recipe = Recipe(data={"name": "digits"}, **yaml.safe_load(recipe_lines(description)))
    (kernels,) = kernels_of(recipe.convolutions, shape[2], shape[shape[0] == 1 : 2])
    assert (kernels.conv, kernels.outputs) == (description.specs[0].conv, 3)
    assert (recipe.hidden, recipe.deterministic) == ((4,), (0,))

    plain = model.remap([Mapping.default(spec) for spec in description.specs])
    assert Description.of(suited(plain, description).network) == description
    swapped = [replace(k, kind="max") for k in pools]
    other = random_conv_model(shape, [(3, window, *swapped)], (4, 2), weights=weights)
    assert Description.of(other.network).identity != Description.of(plain.network).identity
    with pytest.raises(InputError, match="for other convolutions"):
        suited(other, description)


def test_an_image_is_the_exported_memories_on_the_bitstreams_lanes(tmp_path):
    old, new, file = tmp_path / "old", tmp_path / "new", tmp_path / "model.bin"
    project_for(random_model([5, 3], [Mapping(2)]), old)
    save_model(random_model([5, 3], [Mapping(3)], seed=1), new)
    loaded = write_image(new, file, like=old)
    (*memories,) = (path for path in export(load_model(new), new, "bin") if path.suffix == ".bin")
    data = b"".join(path.read_bytes() for path in memories)
    identity = LoadImage.of(load_model(old).network).identity
    header = b"BRTL" + struct.pack("<3I", identity, loaded.checksum, -(-len(data) // 4))
    assert loaded.remapped and file.read_bytes() == header + data + bytes(-len(data) % 4)
    assert not write_image(old, file).remapped
    with pytest.raises(InputError, match="--like"):
        write_image(new, file)
    with pytest.raises(InputError, match="did not write it"):
        write_image(old, new / "model.safetensors")


def usb(device, manufacturer, product, location):
    port = ListPortInfo(device, skip_link_detection=True)
    port.manufacturer, port.product, port.location = manufacturer, product, location
    port.description = product
    return port


def test_a_port_is_chosen_only_if_it_plainly_is_the_boards(monkeypatch, tmp_path):
    modem = usb("modem", "FTDI", "FT232R USB UART", "1-1")
    jtag, uart = (usb(f"arty{k}", "Digilent", "Digilent USB Device", f"1-2:1.{k}") for k in (0, 1))
    ulx3s = usb("ulx3s", "FER-RADIONA-EMARD", "ULX3S FPGA 85K v3.0.8", "1-3.2")
    (tmp_path / "board").mkdir()
    record = {"baud": 12_000_000, "usb": {"name": "Digilent", "interface": 1}}
    (tmp_path / "board/board.json").write_text(json.dumps(record))
    arty, present = Wiring.of(tmp_path), [modem, jtag, uart, ulx3s]
    monkeypatch.setattr(list_ports, "comports", lambda: present)
    assert arty.find_port() == "arty1"
    (tmp_path / "board/board.json").write_text(json.dumps(record | {"usb": None}))
    with pytest.raises(InputError, match=r"no port plainly.*arty0.*modem \(FT232R"):
        Wiring.of(tmp_path).find_port()
    retrained = Wiring.of(tmp_path / "a folder with no board")
    with pytest.raises(InputError, match=r"several ports.* from arty1 [^,]*, ulx3s"):
        retrained.find_port()
    present.remove(uart)
    assert retrained.find_port() == "ulx3s"
    present.append(uart)
    present.append(usb("other", "Digilent", "Digilent USB Device", "1-4:1.1"))
    with pytest.raises(InputError, match=r"several ports.* from arty1 [^,]*, other"):
        arty.find_port()
    present.clear()
    with pytest.raises(InputError, match="no serial port"):
        arty.find_port()
    (tmp_path / "board/board.json").write_text("[]")
    with pytest.raises(InputError, match="damaged"):
        Wiring.of(tmp_path)


@contextmanager
def terminal(babble):
    """A port whose other end sends `babble` over and over."""
    far, near = os.openpty()
    tty.setraw(near)
    os.set_blocking(far, False)
    stop = threading.Event()

    def talk():
        while not stop.wait(0.005):
            with suppress(BlockingIOError):
                os.write(far, babble)

    thread = threading.Thread(target=talk)
    thread.start()
    try:
        yield os.ttyname(near)
    finally:
        stop.set()
        thread.join()
        os.close(far)
        os.close(near)


@pytest.mark.parametrize("babble", [b"", b"login: " * 10, b"\xc0\xdb" * 40])
def test_a_port_with_no_board_is_given_up_quickly(babble, tmp_path):
    with terminal(babble) as port:
        began = time.monotonic()
        with pytest.raises(CheckError, match=r"no board answers .* 12,000,000 or 3,000,000 baud"):
            Board(tmp_path, port, timeout=0.5)
        assert time.monotonic() - began < 5


def test_a_bridge_that_refuses_the_first_rate_is_tried_at_the_next(tmp_path, monkeypatch):
    def ft231x(port, baud, **options):
        if baud > 3_000_000:
            raise OSError("Invalid argument")
        return Serial(port, baud, **options)

    monkeypatch.setattr("bayesrtl.boards.host.ports.Serial", ft231x)
    with terminal(b"") as port, pytest.raises(CheckError, match="no board answers"):
        Board(tmp_path, port, timeout=0.1)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf")])
def test_a_timeout_must_be_positive_and_finite(tmp_path, timeout):
    with pytest.raises(InputError, match="timeout"):
        Board(tmp_path, str(tmp_path / "missing"), timeout=timeout)


def test_a_port_that_is_not_there_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="cannot use"):
        Board(tmp_path, str(tmp_path / "missing"))
