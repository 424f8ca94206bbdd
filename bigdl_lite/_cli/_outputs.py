"""Writes one output of a model a batch at a time, as .npy or as a table."""

import math
import re
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._cli._inputs import SEPARATORS, suffix_of

# Any suffix but these and a table's gets a .npy file, as scripts that write to out.bin expect.
_OTHER_FORMATS = re.compile(r"\.(xlsx?|ods|parquet|feather|jsonl?|txt|pkl|h5|png|jpe?g|gz|zip)")
_EXACT_FORMATS = {"float32": "%.9g", "float64": "%.17g"}


class Output:
    def __init__(self, path: str, file: BinaryIO) -> None:
        if _OTHER_FORMATS.fullmatch(suffix := suffix_of(path)):
            raise ValueError(f"can't write a {suffix} file: end the name of {path} in .npy, .csv or .tsv")
        self.path, self._file, self._separator = path, file, SEPARATORS.get(suffix)
        self._count = 0

    def __str__(self) -> str:
        if self._separator:
            return f"{self._count} row(s) of {math.prod(self._sample_shape)} column(s)"
        unexpected = "" if suffix_of(self.path) == ".npy" else ", in the .npy format"
        return f"shape {(self._count, *self._sample_shape)}{unexpected}"

    def write(self, batch: NDArray[Any]) -> None:
        if not self._count:
            self._dtype, self._sample_shape = batch.dtype, batch.shape[1:]
            self.update_header()
        if batch[0].size != math.prod(self._sample_shape):
            raise ValueError("the shape of a sample's output changes with the size of the batch")
        self._count += len(batch)
        if self._separator:
            exact = _EXACT_FORMATS.get(batch.dtype.name, "%d")
            np.savetxt(self._file, batch.reshape(len(batch), -1), exact, self._separator)
        else:
            self._file.write(batch.tobytes())

    def update_header(self) -> None:
        """NumPy leaves room in a header for the first dimension to grow, so this overwrites no sample."""
        if not self._separator:
            shape = (self._count, *self._sample_shape)
            self._file.seek(0)
            header = {"descr": self._dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(self._file, header)
