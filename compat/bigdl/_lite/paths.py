"""BigDL takes Hadoop's URLs where it takes paths."""

import os
import re
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]

_ROOT = r"/?(?=[A-Za-z]:)|(?=/(?!/))" if os.name == "nt" else r"(?=/(?!/))"  # no slash stays before a drive


def local(path: FilePath) -> str:
    """A path, from itself or from its file: URL."""
    found = re.sub(rf"^file:(//(localhost)?)?({_ROOT})", "", os.fspath(path))
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", found):
        raise ValueError(f"{found} is not local: bigdl_lite reads and writes only the driver's own files")
    return found


def writable(path: FilePath) -> str:
    """`local`, with its folder made, as Hadoop makes it."""
    found = local(path)
    os.makedirs(os.path.dirname(found) or ".", exist_ok=True)
    return found
