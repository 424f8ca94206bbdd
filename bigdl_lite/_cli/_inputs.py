"""Opens a file of samples, whichever its format, to be read a batch at a time."""

import contextlib
import os
import tokenize
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._cli._streams import STANDARD, file_to_read
from bigdl_lite._cli._table import Table
from bigdl_lite.formats._kinds import foreign_format

SEPARATORS = {".csv": ",", ".tsv": "\t"}

_MAPPED_BYTES = 1 << 24
_MAP_PAST_END = OSError if os.name == "nt" else ValueError


def suffix_of(path: str) -> str:
    """The standard streams count as CSV."""
    return ".csv" if path == STANDARD else os.path.splitext(path)[1].lower()


class Array:
    """The samples in a .npy file."""

    unit = " samples"

    def __init__(self, path: str, name: str) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (_MAP_PAST_END, ValueError, SyntaxError, tokenize.TokenError) as error:
            raise ValueError(
                f"{name} is not a whole .npy file of numbers, as np.save writes ({error})"
            ) from None
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
        if array.ndim == 0 or array.size == 0:
            raise ValueError(f"{name} holds no samples: its shape is {array.shape}")
        self.name, self.size, self.position = name, len(array), 0
        self.sample_shape: tuple[int, ...] = array.shape[1:]
        self._path, self._array, self._bytes_read = path, array, 0

    def read(self, count: int) -> NDArray[Any]:
        """The next samples, of which there are fewer at the end."""
        if self._bytes_read > _MAPPED_BYTES:  # a map keeps each page that was read in the process's memory
            self._array, self._bytes_read = np.lib.format.open_memmap(self._path, mode="r"), 0
        batch: NDArray[Any] = self._array[self.position : self.position + count]
        self.position += len(batch)
        self._bytes_read += batch.nbytes
        return batch.reshape(len(batch), *self.sample_shape)


def _holds_array(path: str, name: str, suffix: str) -> bool:
    """A .npy file is taken under any name, and a table by its suffix. Any other file is refused."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"{name} is not a regular file: give - to read the standard input")
    with open(path, "rb") as file:
        start = file.read(256)
    other = foreign_format(start)
    if start.startswith(np.lib.format.MAGIC_PREFIX) or (suffix == ".npy" and not other):
        return True
    if other or suffix not in SEPARATORS:
        kind = other or (f"a {suffix} file" if suffix else "of no known format")
        raise ValueError(f"{name} is {kind}, but the samples must be in a .npy, .csv or .tsv file")
    if b"\0" in start:
        raise ValueError(f"{name} is not UTF-8 text, but binary data or UTF-16: save it as CSV in UTF-8")
    return False


@contextlib.contextmanager
def open_samples(given: str, **table_options: Any) -> Iterator[Array | Table]:
    name = "the standard input" if given == STANDARD else given
    with file_to_read(given) as path:
        if _holds_array(path, name, suffix_of(given)):
            yield Array(path, name)
        else:
            # Numbers are ASCII, so a legacy encoding can spoil only the headings.
            with open(path, encoding="utf-8-sig", errors="replace", newline="") as text:
                yield Table(text, name, **table_options)
