"""BigDL's weight file, read and written in chunks so that it never has to fit in memory.

All big-endian: the magic number, a count, that many storages as (id, type, length, elements), then the
length and the bytes of the MD5 digest of everything before.
"""

import dataclasses
import hashlib
import os
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._paths import local_path

from .description import FilePath
from .other_formats import WEIGHT_FILE_MAGIC

CHUNK = 1 << 18
"""Elements, or bytes, handled at a time."""

_TYPES = (np.dtype(">f4"), np.dtype(">f8"))
_START = struct.Struct(">4si")
_HEADER = struct.Struct(">iii")
_TRAILER = struct.Struct(">i16s")


@dataclasses.dataclass
class FileStorage:
    """A storage in an open weight file; slicing reads it."""

    file: BinaryIO
    position: int
    dtype: np.dtype[Any]
    size: int

    def __getitem__(self, part: slice) -> NDArray[Any]:
        self.file.seek(self.position + part.start * self.dtype.itemsize)
        return np.frombuffer(_read(self.file, (part.stop - part.start) * self.dtype.itemsize), self.dtype)


def _read(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise ValueError(f"the weight file {file.name} is truncated or corrupt: it ends too early")
    return data


def read_storages(file: BinaryIO) -> dict[int, FileStorage]:
    """Find the storages, by id, without reading their elements."""
    if file.read(4) != WEIGHT_FILE_MAGIC:
        raise ValueError(f"{file.name} is not a BigDL weight file: it doesn't start with the number 3721")
    storages = {}
    for _ in range(int.from_bytes(_read(file, 4), "big")):
        identity, code, size = _HEADER.unpack(_read(file, _HEADER.size))
        if code not in (0, 1) or size < 0 or identity in storages:
            raise ValueError(f"the weight file {file.name} is corrupt, or holds more than floats and doubles")
        storages[identity] = FileStorage(file, file.tell(), _TYPES[code], size)
        file.seek(size * _TYPES[code].itemsize, os.SEEK_CUR)
    _read(file, _TRAILER.size)
    if file.read(1):
        raise ValueError(f"the weight file {file.name} is corrupt: it goes on after its checksum")
    return storages


def verify_checksum(file: BinaryIO) -> None:
    """Raise unless the file's last bytes are the digest of the rest."""
    digest = hashlib.md5(usedforsecurity=False)
    size = file.seek(-_TRAILER.size, os.SEEK_END)
    file.seek(0)
    for start in range(0, size, CHUNK):
        digest.update(_read(file, min(CHUNK, size - start)))
    if file.read() != _TRAILER.pack(digest.digest_size, digest.digest()):
        raise ValueError(f"the weight file {file.name} is corrupt: its MD5 checksum doesn't match")


def _chunks(storages: Mapping[int, NDArray[Any]]) -> Iterator[bytes]:
    yield _START.pack(WEIGHT_FILE_MAGIC, len(storages))
    for identity, array in storages.items():
        stored = array.dtype.newbyteorder(">")
        yield _HEADER.pack(identity, _TYPES.index(stored), array.size)
        elements = array.reshape(-1)
        for start in range(0, array.size, CHUNK):
            yield elements[start : start + CHUNK].astype(stored).tobytes()


def write_storages(file: BinaryIO, storages: Mapping[int, NDArray[Any]]) -> None:
    """Write a whole weight file."""
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in _chunks(storages):
        digest.update(chunk)
        file.write(chunk)
    file.write(_TRAILER.pack(digest.digest_size, digest.digest()))


def waiting_path(weights: FilePath, first_storage: int) -> Path:
    """Where a save keeps new weights until their model file is in place."""
    target = Path(os.path.realpath(local_path(weights)))
    return target.with_name(f".{target.name[:40]}.{first_storage}.new")
