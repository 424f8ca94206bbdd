"""Recognise the files that people hand over in place of a model or weight file."""

import os
import stat
from typing import BinaryIO

from bigdl_lite.formats._kinds import refuse_other_kinds

from .description import FilePath

WEIGHT_FILE_MAGIC = (3721).to_bytes(4, "big")

_SIGNATURES = {
    b"\xac\xed\x00\x05": (
        "a Java-serialised checkpoint, which only Java can read. Re-save it with saveModel (Scala: "
        "saveModule) in the BigDL version that wrote it (0.3 or later)"
    ),
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    b"\x1f\x8b": "gzip-compressed. Unpack it first",
    b"BZh": "bzip2-compressed. Unpack it first",
    b"\xfd7zXZ": "xz-compressed. Unpack it first",
    b"PK\x03\x04": "a zip archive, such as a PyTorch, Keras or .npz file, not a BigDL file",
    b"\x89HDF": "an HDF5 file, such as Keras writes, not a BigDL file",
    b"\x93NUMPY": "a NumPy array, not a BigDL file",
    b"\x80": "a Python pickle, not a BigDL file",
    b"\x04\x00\x00\x00": "a Torch7 file, not a BigDL file",
    b"crc\x00": "the checksum that Hadoop writes beside a file, not the file itself",
}


def open_input(path: FilePath) -> BinaryIO:
    """Open a regular file, unless its first bytes show it to be something else than BigDL's."""
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):  # opening a pipe could wait for ever
        raise ValueError(f"{path} is {'a folder' if stat.S_ISDIR(mode) else 'a device or pipe'}, not a file")
    refuse_other_kinds(path, "a BigDL model file", "a BigDL weight file")
    with open(path, "rb") as file:
        head = file.read(256)
    if not head:
        raise ValueError(f"{path} is empty")
    if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        raise ValueError(f"{path} is a web page, perhaps from a failed download")
    for signature, what in _SIGNATURES.items():
        if head.startswith(signature):
            raise ValueError(f"{path} is {what}")
    return open(path, "rb")
