"""The name `-`, which stands for the standard input or output."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from typing import BinaryIO, TextIO

STANDARD = "-"


@contextlib.contextmanager
def file_to_read(path: str) -> Iterator[str]:
    """The standard input goes to a temporary file, since readers seek in a file or map it."""
    if path != STANDARD:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="bigdl-lite-", ignore_cleanup_errors=True) as folder:
        with open(copy := os.path.join(folder, "input"), "wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield copy


def open_output(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    """A file is written whole or not at all."""
    from bigdl_lite.formats._atomic import atomic_write

    return contextlib.nullcontext(sys.stdout.buffer) if path == STANDARD else atomic_write(path)


def stream_for_messages(*outputs: str) -> TextIO:
    """Messages must not mix with results."""
    return sys.stderr if STANDARD in outputs else sys.stdout
