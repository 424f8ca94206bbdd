"""BigDL takes Hadoop's URLs where it takes paths."""

import os
import re
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


def local(path: FilePath) -> str:
    """A path, from itself or from its file: URL."""
    found = re.sub(r"^file:(//)?(?=/)", "", os.fspath(path))
    if "://" in found:
        raise ValueError(f"{found} is not local: bigdl_lite reads and writes only the driver's own files")
    return found
