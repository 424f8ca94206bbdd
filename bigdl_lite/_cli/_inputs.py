"""Opens a file of samples, whichever its format, to be read a batch at a time."""

import contextlib
import os
import tokenize
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._cli._table import Table
from bigdl_lite.formats._kinds import foreign_format

SEPARATORS = {".csv": ",", ".tsv": "\t"}

_MAPPED_BYTES = 1 << 24
_MAP_PAST_END = OSError if os.name == "nt" else ValueError


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


class Array:
    """The samples in a .npy file."""

    unit = " samples"

    def __init__(self, path: str) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (_MAP_PAST_END, ValueError, SyntaxError, tokenize.TokenError) as error:
            raise ValueError(
                f"{path} is not a whole .npy file of numbers, as np.save writes ({error})"
            ) from None
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{path} must hold real numbers, not {array.dtype}")
        if array.ndim == 0 or array.size == 0:
            raise ValueError(f"{path} holds no samples: its shape is {array.shape}")
        self.path, self.size, self.position = path, len(array), 0
        self.sample_shape: tuple[int, ...] = array.shape[1:]
        self._array, self._bytes_read = array, 0

    def read(self, count: int) -> NDArray[Any]:
        """The next samples, of which there are fewer at the end."""
        if self._bytes_read > _MAPPED_BYTES:  # a map keeps each page that was read in the process's memory
            self._array, self._bytes_read = np.lib.format.open_memmap(self.path, mode="r"), 0
        batch: NDArray[Any] = self._array[self.position : self.position + count]
        self.position += len(batch)
        self._bytes_read += batch.nbytes
        return batch.reshape(len(batch), *self.sample_shape)


@contextlib.contextmanager
def open_samples(path: str, **table_options: Any) -> Iterator[Array | Table]:
    """A .npy file is taken under any name, and a table by its suffix."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        start, suffix = file.read(256), suffix_of(path)
    other = foreign_format(start)
    if start.startswith(np.lib.format.MAGIC_PREFIX) or (suffix == ".npy" and not other):
        yield Array(path)
    elif other or suffix not in SEPARATORS:
        kind = other or (f"a {suffix} file" if suffix else "of no known format")
        raise ValueError(f"{path} is {kind}, but the samples must be in a .npy, .csv or .tsv file")
    elif b"\0" in start:
        raise ValueError(f"{path} is not UTF-8 text, but binary data or UTF-16: save it as CSV in UTF-8")
    else:
        # Numbers are ASCII, so a legacy encoding can spoil only the headings.
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as text:
            yield Table(text, **table_options)
