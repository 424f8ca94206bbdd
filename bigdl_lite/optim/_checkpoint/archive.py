"""A checkpoint's container: an uncompressed zip of `header.json` and .npy arrays, which `np.load` opens."""

import contextlib
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.formats._atomic import atomic_write
from bigdl_lite.formats._kinds import refuse_other_kinds

FORMAT = "bigdl_lite checkpoint"
VERSION = 1
_HEADER = "header.json"
_JAVA_MAGIC = b"\xac\xed\x00\x05"


def write(path: Path, header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    """Write the file atomically. Its header gets the format, the version and each array's type and shape."""
    arrays = {name: np.asarray(a, a.dtype.newbyteorder("<"), order="C") for name, a in arrays.items()}
    index = {name: {"dtype": array.dtype.name, "shape": array.shape} for name, array in arrays.items()}
    header = {"format": FORMAT, "version": VERSION, **header, "arrays": index}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@contextlib.contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Whatever zipfile, json or NumPy raise on the file's content becomes one kind of error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise ValueError(f"{path} is damaged, or is no checkpoint: {cause}") from error


def _read_member(archive: zipfile.ZipFile, name: str, file_size: int) -> bytes:
    """With no compression, nothing read is larger than the file. zipfile verifies the CRC."""
    if name not in archive.NameToInfo:
        raise KeyError(name)
    entry = archive.getinfo(name)
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    if entry.compress_size > file_size:
        raise ValueError(f"{name} claims to be larger than the file")
    return archive.read(entry)


def _parse_array(name: str, data: bytes, dtype: str, shape: list[int]) -> NDArray[Any]:
    """A view of the bytes. `np.load` would allocate whatever size they declare."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    stored_shape, fortran_order, stored_type = np.lib.format.read_array_header_1_0(stream)
    if (list(stored_shape), fortran_order, stored_type.name) != (shape, False, dtype):
        raise ValueError(f"{name} is not the array that the header lists")
    if stored_type.kind not in "iuf":
        raise ValueError(f"{name} does not hold numbers")
    return np.frombuffer(data, stored_type, offset=stream.tell()).reshape(stored_shape)


def read(path: Path, *other_kinds: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header, and the arrays by name."""
    refuse_other_kinds(path, *other_kinds, "a checkpoint")
    room = path.stat().st_size
    with open(path, "rb") as file:
        if file.read(len(_JAVA_MAGIC)) == _JAVA_MAGIC:
            raise ValueError(f"{path} is a Java-serialised checkpoint, which only BigDL itself can open")
        with reporting_damage(path):
            archive = zipfile.ZipFile(file)
            header = json.loads(_read_member(archive, _HEADER, room))
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            version = header["version"]
        if version != VERSION:
            raise ValueError(
                f"{path} has checkpoint format version {version!r}, but this release reads {VERSION}: "
                "a newer bigdl_lite may open it"
            )
        arrays = {}
        with reporting_damage(path):
            for name, listed in header["arrays"].items():
                data = _read_member(archive, f"{name}.npy", room)
                room -= len(data)
                arrays[name] = _parse_array(name, data, listed["dtype"], listed["shape"])
    return header, arrays
