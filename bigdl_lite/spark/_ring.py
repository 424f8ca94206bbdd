"""The workers' collectives. Each hears the one before it and tells the next, so sums have one order."""

from __future__ import annotations

import itertools
import os
import selectors
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.spark import _wire
from bigdl_lite.spark._faults import Lost

_FRAME_BYTES = 8192
_SPIN_SECONDS = 3e-4  # a neighbour is mostly nearer than this, and waking from sleep takes longer
_yield_core = getattr(os, "sched_yield", lambda: time.sleep(0))  # the second is how Windows does it


class Ring:
    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        self._channels: list[_wire.Channel] = []  # to the next, and from the one before
        self._selectors: dict[tuple[bool, bool], selectors.BaseSelector] = {}  # by the arguments of `_wait`
        self._room = np.empty(0, np.uint8)  # for the other worker's terms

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
        if self.size == 2:  # one hop moves as many bytes as two would, and a + b has the bits of b + a
            if self._room.nbytes < values.nbytes:
                self._room = np.empty(values.nbytes, np.uint8)
            theirs = self._room[: values.nbytes].view(values.dtype)
            self._pass_on(values, theirs)
            values += theirs
            return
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
        unsent, unfilled = _bytes_of(outgoing), _bytes_of(incoming)
        following, preceding = self._channels
        last_move = time.perf_counter()
        while unsent or unfilled:
            sent = _moved(following, following.socket.send, unsent)
            received = _moved(preceding, preceding.socket.recv_into, unfilled)
            unsent, unfilled = unsent[sent:], unfilled[received:]
            if sent or received:
                last_move = time.perf_counter()
            elif time.perf_counter() - last_move > _SPIN_SECONDS:
                self._wait(bool(unsent), bool(unfilled))
            else:
                _yield_core()

    def _wait(self, to_send: bool, to_receive: bool) -> None:
        if (selector := self._selectors.get((to_send, to_receive))) is None:
            selector = self._selectors[to_send, to_receive] = selectors.DefaultSelector()
            if to_send:
                selector.register(self._channels[0].socket, selectors.EVENT_WRITE)
            if to_receive:
                selector.register(self._channels[1].socket, selectors.EVENT_READ)
        selector.select()


def _bytes_of(data: Any) -> memoryview:
    return memoryview(data).cast("B") if len(data) else memoryview(b"")


def _moved(channel: _wire.Channel, move: Callable[[memoryview], int], data: memoryview) -> int:
    """How many of the bytes the channel has sent or received without waiting."""
    if not data:
        return 0
    try:
        count = move(data)
    except BlockingIOError:
        return 0
    except OSError as error:
        raise channel.lost(error) from None
    if not count:
        raise channel.lost()
    return count
