"""A port in another process, spoken to in JSON lines."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from typing import IO

from ._cases import Json

MAX_REPLY_BYTES = 1 << 22


class PortFailure(Exception):
    """The port crashed, hung or printed something other than a reply."""


class PortTimeout(PortFailure):
    """The port gave no reply in time."""


class PortProcess:
    """Starts `command` when first asked, and again after each failure."""

    def __init__(self, command: Sequence[str], timeout: float, environment: Mapping[str, str] | None = None):
        self._command, self._timeout, self._environment = command, timeout, environment
        self._child: subprocess.Popen[bytes] | None = None

    def ask(self, request: Json) -> Json:
        """The reply to one request."""
        child = self._child or self._start()
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # A port that never reads can block the write too, so both halves are under the time limit.
        self._exchange = threading.Thread(target=_exchange, args=(child, request, lines), daemon=True)
        self._exchange.start()
        try:
            try:
                line = lines.get(timeout=self._timeout)
            except queue.Empty:
                raise PortTimeout(f"no reply in {self._timeout:g} s (is the output flushed?)") from None
            if not line:
                raise PortFailure(self._describe_exit(child))
            return _parse_reply(line, request["id"])
        except BaseException:
            self._stop()
            raise

    def close(self) -> None:
        """End the port's input, and stop it if it does not then leave."""
        if self._child and self._child.stdin:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._child.stdin.close()
                self._child.wait(min(self._timeout, 2))
        self._stop()

    def _start(self) -> subprocess.Popen[bytes]:
        with contextlib.ExitStack() as stack:
            self._errors: IO[bytes] = stack.enter_context(tempfile.TemporaryFile())
            try:
                self._child = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._errors,
                    env=self._environment,
                    start_new_session=True,
                )
            except OSError as error:
                error.filename = error.filename or self._command  # Windows names none
                raise
            stack.pop_all()
        return self._child

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child is None:
            return
        _kill_with_children(child)
        child.wait()
        self._errors.close()
        self._exchange.join(1)
        if not self._exchange.is_alive():  # closing a pipe would wait for a thread that is blocked on it
            with contextlib.suppress(OSError), child:
                pass

    def _describe_exit(self, child: subprocess.Popen[bytes]) -> str:
        try:
            code = child.wait(min(self._timeout, 2))
        except subprocess.TimeoutExpired:
            return "the port closed its output"
        how = (
            f"exited with status {code}"
            if code >= 0
            else f"died of signal {-code} ({signal.strsignal(-code)})"
        )
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 400))
        last_words = " ".join(self._errors.read().decode(errors="replace").split())
        return f"the port {how}" + (f"; its stderr ends: {last_words}" if last_words else "")


def _kill_with_children(child: subprocess.Popen[bytes]) -> None:
    """The command may be a wrapper script."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    elif child.poll() is None:
        subprocess.run(["taskkill", "/f", "/t", "/pid", str(child.pid)], capture_output=True)
        child.kill()


def _exchange(child: subprocess.Popen[bytes], request: Json, lines: queue.SimpleQueue[bytes]) -> None:
    assert child.stdin and child.stdout
    with contextlib.suppress(OSError):  # a port that has gone shows as the end of its output
        child.stdin.write(json.dumps(request).encode() + b"\n")
        child.stdin.flush()
    while (line := child.stdout.readline(MAX_REPLY_BYTES)).isspace():
        pass
    lines.put(line)


def _parse_reply(line: bytes, request_id: str) -> Json:
    if len(line) >= MAX_REPLY_BYTES:
        raise PortFailure(f"the reply is longer than {MAX_REPLY_BYTES >> 20} MiB")
    excerpt = repr(line.strip()[:80].decode(errors="replace"))
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        raise PortFailure(f"the port printed {excerpt}, which is not JSON (logs belong on stderr)") from None
    if not isinstance(reply, dict) or not reply.keys() & {"result", "error", "unsupported"}:
        raise PortFailure(f'the reply {excerpt} has no "result", "error" or "unsupported"')
    if reply.get("id") != request_id:
        raise PortFailure(f"the reply {excerpt} does not carry the request's id")
    return reply
