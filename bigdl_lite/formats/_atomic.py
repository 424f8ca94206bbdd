"""Write a file so that its path holds either the earlier content or all of the new."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bigdl_lite._paths import local_path


def replaceable(path: str | os.PathLike[str]) -> Path:
    """Where `path` leads, unless a folder, a device or a pipe is there."""
    target = Path(os.path.realpath(local_path(path)))
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {os.fspath(path)}: it exists and is not a regular file")
    return target


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` once the block has ended without an error.

    A link is followed and an earlier file's permissions are kept, as `open` would do. Only a kill can
    leave the hidden `.NAME.*.tmp` file behind.
    """
    target = replaceable(path)
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
