"""Requests in flight on a serial port that may lose, change or add any byte."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache

from serial import Serial

from ...golden import CheckError
from ...rtl_gen.system.protocol import HEADER_BITS, LEAST_BUFFER, PROBE_ROOM, Kind
from ...rtl_gen.system.registers import Register
from .frames import END_BYTE, Reply, Request

TIMEOUT = 10.0
"""Seconds of silence after which a board that has answered before is given up."""

_FIRST_SHARE = 0.3  # of that, for a board that has not answered yet
_LEAST_WAIT = 0.05  # seconds before a probe; a USB bridge may hold bytes for 16 ms
_LEAST_PROBES = 5  # within the timeout
_TAGS = 1 << HEADER_BITS["tag"]
_PROBE = Request.read(Register.STATUS.index)


class SilentBoard(CheckError):
    """Nothing came that answers a request."""


class Channel:
    """Sends requests, and says of each in turn what its reply was, or that it was lost.

    The board replies in order, so a reply shows that all earlier requests without one are lost.
    In a silence, a probe draws such a reply. Time never decides that a request is lost, so a
    slow board is never sent more than its buffer holds.
    """

    def __init__(self, serial: Serial, *, timeout: float = TIMEOUT) -> None:
        self.serial, self.timeout, self.buffer = serial, timeout, LEAST_BUFFER
        self.lost = 0
        """How many requests have had no reply."""
        self.grace = 0.0
        """Seconds that the board may think in silence, beyond `timeout`."""
        # An earlier host's replies may still be on their way.
        self._tag = secrets.randbelow(_TAGS)
        self._flying: dict[int, Request] = {}
        self._settled: deque[tuple[Request, Reply | None]] = deque()
        self._unsent, self._unfinished = bytearray(), bytearray()
        self._stored, self._wait = 0, _LEAST_WAIT
        self._restarting = self._streaming = False
        serial.timeout, serial.write_timeout = _LEAST_WAIT, timeout

    def restart(self) -> None:
        """Reset the board, and forget all that was asked of it."""
        for each in (self._flying, self._settled, self._unsent):
            each.clear()
        self._stored, self._restarting = 0, True
        self._close_frame()

    def stream(
        self, jobs: deque[int], request_for: Callable[[int], Request]
    ) -> Iterator[tuple[Request, Reply | None]]:
        """Take jobs from the left for as long as the board has room, and yield each one's end.

        The caller may add to `jobs` and take from it meanwhile.
        """
        if self._streaming:  # the last was abandoned, perhaps with hours of work under way
            self.restart()
        self._streaming, owed = True, 0
        prepared = lru_cache(1)(request_for)  # the next job may have to wait
        while jobs or owed:
            while jobs:
                request = prepared(jobs[0])
                if owed and self._stored + request.stored > self.buffer - PROBE_ROOM:
                    break
                self._send(request)
                prepared.cache_clear()
                jobs.popleft()
                owed += 1
            try:
                self._listen()
            except OSError as error:
                raise CheckError(f"{self.serial.port} failed: {error}") from error
            while self._settled:
                owed -= 1
                yield self._settled.popleft()
        self._streaming = False

    def _send(self, request: Request) -> None:
        self._tag = (self._tag + 1) % _TAGS
        self._flying[self._tag] = request
        self._stored += request.stored
        self._unsent += request.frame(self._tag)

    def _close_frame(self) -> None:
        """End whatever the board takes for an unfinished frame."""
        self._unsent += END_BYTE
        if self._restarting:
            self._unsent += Request(Kind.RESTART).frame(0)

    def _listen(self) -> None:
        timeout = self.timeout * (_FIRST_SHARE if self._restarting else 1)
        timeout += 10 * self._stored / self.serial.baudrate + self.grace * (not self._restarting)
        # Bytes are a sign of life only as long as they can be the replies, every one escaped.
        credible = 2 * sum(request.reply_size for request in self._flying.values())
        heard = probed = time.monotonic()
        wait, silence, lost = self._wait, 0.0, self.lost
        while True:
            if self._unsent:
                self.serial.write(self._unsent)
                self._unsent.clear()
            data, now = self.serial.read(self.serial.in_waiting or 1), time.monotonic()
            if data and credible > 0:
                silence = max(silence, now - heard)
                heard = probed = now
            credible -= len(data)
            self._take(data)
            if self._settled:
                break
            if now - heard > timeout:
                raise SilentBoard(f"no answer on {self.serial.port} for {timeout:.3g} s")
            due = now - probed >= min(wait, timeout / _LEAST_PROBES)
            if due and self._stored + _PROBE.stored <= self.buffer:
                probed, wait = now, 2 * wait
                self._close_frame()
                self._send(_PROBE)
        if self.lost == lost:  # then the silence was the board's pace, and is not worth a probe
            self._wait = max(_LEAST_WAIT, 3 * silence, 0.9 * self._wait)

    def _take(self, data: bytes) -> None:
        *ends, rest = data.split(END_BYTE)
        for end in ends:
            reply = Reply.parse(bytes(self._unfinished + end))
            self._unfinished.clear()
            if reply and reply.tag in self._flying:
                self._settle(reply)
        self._unfinished += rest

    def _settle(self, reply: Reply) -> None:
        self._restarting = False
        while reply.tag in self._flying:
            tag = next(iter(self._flying))
            request = self._flying.pop(tag)
            self._stored -= request.stored
            if request is not _PROBE:
                fits = not reply.accepted or len(reply.data) == request.reply_bytes
                answered = tag == reply.tag and fits
                self.lost += not answered
                self._settled.append((request, reply if answered else None))
