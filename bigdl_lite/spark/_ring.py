"""The workers' collectives. Each hears the one before it and tells the next, so sums have one order."""

from __future__ import annotations

import itertools
import selectors
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.spark import _wire
from bigdl_lite.spark._faults import Lost

_FRAME_BYTES = 8192


class Ring:
    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        self._channels: list[_wire.Channel] = []  # to the next, and from the one before
        self._selectors: dict[tuple[bool, bool], selectors.BaseSelector] = {}  # by the arguments of `_wait`

    def join(self, server: socket.socket, following: tuple[str, int], secret: bytes, seconds: float) -> None:
        """All call this at once."""
        if self.size == 1:
            return
        names = [f"worker {(self.rank + step) % self.size}" for step in (1, -1)]
        deadline, before = time.monotonic() + seconds, None
        with ThreadPoolExecutor(1) as thread:
            calling = thread.submit(_wire.call, *following, secret, names[0], seconds)
            while before is None and time.monotonic() < deadline:
                before = _wire.admit(server, secret, names[1], _wire.HEARTBEAT_SECONDS)
        self._channels += filter(None, [calling.result(), before])
        if before is None:
            raise Lost(f"{names[1]} did not reach worker {self.rank} in {seconds:g} s")
        for channel in self._channels:
            channel.socket.setblocking(False)

    def interrupt(self) -> None:
        """From another thread: makes any collective raise `Lost`."""
        for channel in self._channels:
            channel.shut()

    def close(self) -> None:
        for selector in self._selectors.values():
            selector.close()
        for channel in self._channels:
            channel.close()

    def sum(self, values: NDArray[Any]) -> None:
        """In place, to the same bits everywhere. Each worker sends under twice the vector's bytes."""
        bounds = [len(values) * i // self.size for i in range(self.size + 1)]
        parts = [values[start:end] for start, end in itertools.pairwise(bounds)]
        received = np.empty_like(parts[-1])  # the longest
        for hop in range(2 * (self.size - 1)):
            outgoing, incoming = (parts[(self.rank - hop - behind) % self.size] for behind in (0, 1))
            if hop < self.size - 1:
                self._pass_on(outgoing, received[: len(incoming)])
                incoming += received[: len(incoming)]
            else:
                self._pass_on(outgoing, incoming)

    def gather(self, message: Any) -> list[Any]:
        """Every worker's message, by rank."""
        messages, data = [message] * self.size, bytearray(_wire.encode(message))
        for hop in range(1, self.size):
            data = self._shift_bytes(data)
            messages[self.rank - hop] = _wire.decode(data)
        return messages

    def shift(self, message: Any) -> Any:
        """Tells the next worker, and gives the message of the one before."""
        return _wire.decode(self._shift_bytes(bytearray(_wire.encode(message))))

    def _shift_bytes(self, outgoing: bytearray) -> bytearray:
        """The first frame has the length, and all of a short message, which so needs one wait."""
        framed = (len(outgoing).to_bytes(8, "little") + outgoing).ljust(_FRAME_BYTES)
        self._pass_on(framed[:_FRAME_BYTES], first := bytearray(_FRAME_BYTES))
        end = 8 + int.from_bytes(first[:8], "little")
        self._pass_on(memoryview(framed)[_FRAME_BYTES:], rest := bytearray(max(end - _FRAME_BYTES, 0)))
        return first[8:end] + rest

    def _pass_on(self, outgoing: Any, incoming: Any) -> None:
        """Both at once: if all sent first, none would read."""
        rests = [
            memoryview(each).cast("B") if len(each) else memoryview(b"") for each in (outgoing, incoming)
        ]
        moves = self._channels[0].socket.send, self._channels[1].socket.recv_into
        while rests[0] or rests[1]:
            before = len(rests[0]) + len(rests[1])
            for way, channel in enumerate(self._channels):
                try:
                    if rests[way]:
                        rests[way] = rests[way][moves[way](rests[way]) or _closed() :]
                except BlockingIOError:
                    pass
                except OSError as error:
                    raise channel.lost(error) from None
            if len(rests[0]) + len(rests[1]) == before:
                self._wait(*map(bool, rests))

    def _wait(self, to_send: bool, to_receive: bool) -> None:
        if (selector := self._selectors.get((to_send, to_receive))) is None:
            selector = self._selectors[to_send, to_receive] = selectors.DefaultSelector()
            if to_send:
                selector.register(self._channels[0].socket, selectors.EVENT_WRITE)
            if to_receive:
                selector.register(self._channels[1].socket, selectors.EVENT_READ)
        selector.select()


def _closed() -> int:
    raise ConnectionResetError("it closed the connection")
