"""The other ends of a layer's streams.

One coroutine steps them all. A coroutine for each, as cocotbext-axi has, would take more time
than the simulator.
"""

from collections import deque
from collections.abc import Iterator
from itertools import repeat
from typing import Any

from .common import read, require_steady


class _End:
    def __init__(self, dut: Any, name: str) -> None:
        self.payload, self.valid, self.ready = (
            getattr(dut, f"{name}_{wire}") for wire in ("payload", "valid", "ready")
        )
        self.pauses: Iterator[bool] = repeat(False)


class Source(_End):
    """Offers its `words` in order. `taken` counts those that have left."""

    def __init__(self, dut: Any, name: str) -> None:
        super().__init__(dut, name)
        self.words: deque[int] = deque()
        self.taken = self.payload.value = 0
        self._offering = self.valid.value = False

    def step(self) -> None:
        """At each rising edge."""
        paused = next(self.pauses)
        if self._offering and not read(self.ready):
            return
        self.taken += self._offering
        if offering := bool(self.words) and not paused:
            self.payload.value = self.words.popleft()
        if offering != self._offering:
            self._offering = self.valid.value = offering


class Sink(_End):
    """Collects `words`, unless `held`. A beat may hold no X, and may not change while it waits."""

    def __init__(self, dut: Any, name: str) -> None:
        super().__init__(dut, name)
        self.words: list[int] = []
        self.held = self._taking = self.ready.value = False
        self._waiting: int | None = None

    def step(self) -> None:
        """At each rising edge."""
        beat = read(self.payload) if read(self.valid) else None
        require_steady(self.valid, self._waiting, beat)
        self._waiting = None if self._taking else beat
        if self._taking and beat is not None:
            self.words.append(beat)
        if (taking := not (next(self.pauses) or self.held)) != self._taking:
            self._taking = self.ready.value = taking
