"""Connections among a run's processes. Each end proves that it has the secret; nothing is unpickled."""

from __future__ import annotations

import contextlib
import hmac
import json
import math
import secrets
import socket
import threading
from typing import Any

import numpy as np

from bigdl_lite.spark._faults import Lost

HEARTBEAT_SECONDS = 1
_HANDSHAKE_SECONDS = 5  # the longest that a stranger can keep us waiting
_LENGTH_BYTES, _PROOF_BYTES = 8, 32


def encode(message: Any) -> bytes:
    """JSON, and behind it the bytes of the arrays within."""
    arrays = []

    def placeholder(array: Any) -> dict[str, Any]:
        arrays.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        return {"dtype of array": array.dtype.str, "shape": array.shape}

    text = json.dumps(message, default=placeholder).encode()
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little"), text, *arrays])  # type: ignore[list-item]


def decode(data: bytes | bytearray) -> Any:
    offset = end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")

    def filled(entry: dict[str, Any]) -> Any:
        nonlocal offset
        if "dtype of array" not in entry:
            return entry
        dtype, shape = entry["dtype of array"], entry["shape"]
        array = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        return array

    text = data[_LENGTH_BYTES:end].decode()
    return json.loads(text, object_hook=filled if "dtype of array" in text else None)


class Channel:
    """Any failure is `Lost`, with the other end's `name`."""

    def __init__(self, connection: socket.socket, name: str) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket, self.name = connection, name
        self._sending = threading.Lock()

    def lost(self, cause: object = "it closed the connection") -> Lost:
        return Lost(f"lost {self.name}: {cause}")

    def send(self, message: Any) -> None:
        self.send_encoded(encode(message))

    def send_encoded(self, data: bytes) -> None:
        self._write(len(data).to_bytes(_LENGTH_BYTES, "little") + data)

    def receive(self) -> Any:
        return decode(self._read(int.from_bytes(self._read(_LENGTH_BYTES), "little")))

    def shut(self) -> None:
        """Wakes any thread that waits on it."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.shut()
        self.socket.close()

    def _write(self, data: bytes) -> None:
        try:
            with self._sending:
                self.socket.sendall(data)
        except OSError as error:
            raise self.lost(error) from None

    def _read(self, count: int) -> bytearray:
        rest = memoryview(data := bytearray(count))
        while rest:
            try:
                received = self.socket.recv_into(rest)
            except OSError as error:
                raise self.lost(error) from None
            if not received:
                raise self.lost()
            rest = rest[received:]
        return data

    def prove(self, secret: bytes, own_role: bytes, other_role: bytes) -> None:
        """Each answers the other's challenge. The roles keep a stranger from reflecting an answer."""
        self._write(challenge := secrets.token_bytes(_PROOF_BYTES))
        self._write(hmac.digest(secret, own_role + self._read(_PROOF_BYTES), "sha256"))
        if not hmac.compare_digest(
            self._read(_PROOF_BYTES), hmac.digest(secret, other_role + challenge, "sha256")
        ):
            raise self.lost("it lacks the run's secret")


def listen(host: str) -> socket.socket:
    """On this address alone, at a port that the system chooses."""
    family, *_, address = socket.getaddrinfo(host.strip("[]"), 0, type=socket.SOCK_STREAM)[0]
    return socket.create_server(address, family=family, backlog=socket.SOMAXCONN)


def admit(server: socket.socket, secret: bytes, name: str, seconds: float) -> Channel | None:
    """The next caller, if one comes so soon and has the secret."""
    server.settimeout(seconds)
    try:
        connection, _ = server.accept()
    except (TimeoutError, ConnectionError):
        return None
    channel = Channel(connection, name)
    connection.settimeout(_HANDSHAKE_SECONDS)
    try:
        channel.prove(secret, b"called", b"caller")
    except Lost:
        channel.close()
        return None
    return channel


def call(host: str, port: int, secret: bytes, name: str, seconds: float) -> Channel:
    try:
        channel = Channel(socket.create_connection((host.strip("[]"), port), seconds), name)
    except OSError as error:
        raise Lost(f"cannot reach {name} at {host}:{port}: {error}") from None
    try:
        channel.prove(secret, b"caller", b"called")
    except Lost:
        channel.close()
        raise
    return channel
