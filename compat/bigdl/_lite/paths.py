"""BigDL takes Hadoop's URLs where it takes paths."""

import os
from typing import TypeAlias

from bigdl_lite._paths import local_path

FilePath: TypeAlias = str | os.PathLike[str]


def local(path: FilePath) -> str:
    """A path, from itself or from its file: URL."""
    return local_path(path, escaped=False)


def writable(path: FilePath) -> str:
    """`local`, with its folder made, as Hadoop makes it."""
    found = local(path)
    os.makedirs(os.path.dirname(found) or ".", exist_ok=True)
    return found
