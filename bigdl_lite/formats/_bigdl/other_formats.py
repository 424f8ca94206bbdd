"""Recognise the files that people hand over in place of a model or weight file."""

import os
import stat
from typing import BinaryIO

from bigdl_lite._paths import local_path
from bigdl_lite.formats._kinds import foreign_format, refuse_other_kinds

from .description import FilePath

WEIGHT_FILE_MAGIC = (3721).to_bytes(4, "big")


def open_input(path: FilePath) -> BinaryIO:
    """Open a regular file, unless its first bytes show it to be something else than BigDL's."""
    path = local_path(path)
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):  # opening a pipe could wait for ever
        raise ValueError(f"{path} is {'a folder' if stat.S_ISDIR(mode) else 'a device or pipe'}, not a file")
    refuse_other_kinds(path, "a BigDL model file", "a BigDL weight file")
    with open(path, "rb") as file:
        head = file.read(256)
    if not head:
        raise ValueError(f"{path} is empty")
    if kind := foreign_format(head):
        raise ValueError(f"{path} is not a BigDL file, but {kind}")
    return open(path, "rb")
