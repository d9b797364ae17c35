"""A convolution's steps: each value of the window in turn, at a tile of positions at once."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..base import Block, copy, datapath, hold, index_bits, register, shape, vector
from ..memory import READ_LATENCY, ram
from ..pe_array import fold_may_end
from ..streams import moves
from .design import X_LATENCY, ConvDesign
from .flow import Counter
from .tiling import SLACK


class Windows(Block):
    """Takes padded maps on `i`, and issues a `step` a cycle. A fold's last is for the bias.

    A tile starts only if `may_start`, and a fold ends only if `may_end` was high in the cycle
    before. `tile_start`, `fold_start`, `last_fold`, `last_tile` and the weights' `address`
    describe the next step. `X_LATENCY` cycles after it, `x` gives each position's activation:
    zero if there was no step, and `gain` for the bias.

    Each position reads a copy of the line buffer, so a tile may straddle rows, at any stride.
    The buffer is a ring, and places count its values modulo a range that no distance reaches.
    """

    def __init__(self, stage: ConvDesign) -> None:
        self.stage, self.tiling = stage, stage.tiling
        spec, mapping = stage.spec, stage.mapping
        self._ring = stage.line_depth * stage.least_width
        self._bits = index_bits(self._ring + max(self.tiling.moves)) + 2
        super().__init__(
            {
                "i": In(stream.Signature(vector(spec.x, stage.least_width))),
                "gain": In(shape(spec.x)),
                **dict.fromkeys(["may_start", "may_end"], In(1)),
                **dict.fromkeys(["step", "fold_end", "last_fold", "last_tile"], Out(1)),
                **dict.fromkeys(["tile_start", "fold_start"], Out(1, init=1)),
                "address": Out(index_bits(mapping.folds(spec) * mapping.slots(spec))),
                "x": Out(vector(spec.x, mapping.rows)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, bits = self.stage.least_width, self._bits
        head, tail = Signal(bits - (width - 1).bit_length()), Signal(bits)
        written = head.shift_left(bits - len(head))
        start, ready, running = Signal(), Signal(), Signal()
        starting = register(m, start, "starting", reset=True)
        walked, first, needed, is_last, places = self._walk(m, starting)
        offset, bias, tile_end = self._steps(m, running)
        free = ~running | tile_end

        def ahead(a: Value, b: Value) -> Value:
            return ~(a - b)[bits - 1]

        arrived = register(m, walked & ~starting & ahead(written, needed), "arrived", reset=True)
        limit = register(m, (tail + (self._ring - SLACK * width))[:bits], "limit", reset=True)
        m.d.comb += start.eq(ready & free)
        m.d.sync += [
            ready.eq(arrived & self.may_start & ~start & ~starting),
            running.eq(start | ~free),
            head.eq(head + moves(self.i)),
            self.i.ready.eq(ahead(limit, written)),
        ]
        with m.If(free):
            m.d.sync += [tail.eq(first), self.last_tile.eq(is_last)]

        offset = register(m, offset, "offset_late")
        kind = Cat(self.step & ~bias, self.fold_end)
        reads, is_bias = register(m, kind, "kind", cycles=X_LATENCY - 1, reset=True)
        constant = Mux(is_bias, self.gain, 0)
        write = {
            "write": register(m, moves(self.i), "write", reset=True),
            "write_address": register(
                m, head[: index_bits(self.stage.line_depth)], "write_address"
            ),
            "write_data": register(m, self.i.payload.as_value(), "write_data"),
        }
        for row, place in enumerate(places):
            place = hold(m, starting, place, len(place), f"place{row}")
            value = self._read(m, row, (place + offset)[: len(place)], write)
            m.d.comb += self.x[row].eq(register(m, Mux(reads, value, constant), f"x{row}"))
        return m

    def _read(self, m: Module, row: int, place: Value, write: dict[str, Value]) -> Value:
        low = (self.stage.least_width - 1).bit_length()
        place = copy(m, place, f"read{row}")
        m.submodules[f"line{row}"] = line = Module()
        word = ram(line, self.stage.line_ram_depth, **write, read=1, read_address=place[low:])
        index = register(m, place[:low], f"part{row}", cycles=READ_LATENCY) if low else 0
        return self.i.payload.shape()(word)[index]

    def _walk(self, m: Module, restart: Value) -> tuple[Value, Value, Value, Value, list[Signal]]:
        """Finds the next tile's windows, one a cycle.

        Returns whether it is done, the tile's first place and the one after its last, whether
        it is its map's last, and the place of each window.
        """
        tiling, rows = self.tiling, self.stage.mapping.rows
        walking, ended = Signal(init=1), Signal()
        place, first, needed = (Signal(self._bits, name=k) for k in ("place", "first", "needed"))
        real = walking & ~ended  # a map's last tile may have rows to spare
        row = Counter(m, rows, walking, "row")
        across = Counter(m, tiling.conv.sizes[0][1], real, "across")
        down = Counter(m, tiling.conv.sizes[0][0], across.wraps, "down")
        within, below, beyond = tiling.moves
        move = Mux(across.last, Mux(down.last, beyond, below), within)
        with m.If(real):
            m.d.sync += [place.eq(place + move), needed.eq(place + tiling.span)]
        m.d.sync += [
            walking.eq(restart | walking & ~row.last),
            ended.eq(~restart & ended | down.wraps),
        ]
        with m.If(restart):
            m.d.sync += first.eq(place)
        places = [place[: index_bits(self._ring)]]
        for k in reversed(range(rows)):
            places.insert(0, hold(m, walking, places[0], len(places[0]), f"next_place{k}"))
        return ~walking, first, needed, ended, places[:-1]

    def _steps(self, m: Module, running: Value) -> tuple[Value, Value, Value]:
        """The next step's place in its window, whether it is the bias's, and a tile's end."""
        tiling, spec, mapping = self.tiling, self.stage.spec, self.stage.mapping
        bias, room = Signal(), fold_may_end(m, self.fold_end, self.may_end, self.stage.fold_spacing)
        m.d.comb += [self.step.eq(running & (room | ~bias)), self.fold_end.eq(bias & room)]
        column = Counter(m, tiling.run, running & ~bias, "column")
        line = Counter(m, tiling.conv.window.kernel[0], column.wraps, "line")
        m.d.comb += self.last_fold.eq(Counter(m, mapping.folds(spec), self.fold_end, "fold").last)
        tile_end = self.fold_end & self.last_fold
        offset = datapath(index_bits(self._ring), "offset")
        move = Mux(column.last, tiling.pitch - tiling.run + 1, 1)
        m.d.sync += [
            offset.eq(Mux(running & ~bias, offset + move, 0)),
            bias.eq(line.wraps | bias & ~room),
        ]
        with m.If(self.step):
            m.d.sync += [
                self.fold_start.eq(bias),
                self.tile_start.eq(tile_end),
                self.address.eq(Mux(tile_end, 0, self.address + 1)),
            ]
        return offset, bias, tile_end
