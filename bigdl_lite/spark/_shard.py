"""The samples that one process holds: in files that it maps, so that they may exceed its memory."""

from __future__ import annotations

import io
import math
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._inference.samples import LabelledSamples, arrays_of
from bigdl_lite.optim._checkpoint.fingerprints import of_rows
from bigdl_lite.spark._packing import Chunk, Layout, arrays_in, as_table, field_of, width_of

_FINGERPRINT_BYTES = 1 << 20


class _Column:
    """An array that grows by rows. Its file has no name, and so goes with the process."""

    def __init__(self, folder: str | None, like: NDArray[Any]) -> None:
        self._file = io.BytesIO() if folder is None else tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._dtype, self._shape = like.dtype, [0, *like.shape[1:]]

    def append(self, rows: NDArray[Any]) -> None:
        self._file.write(np.ascontiguousarray(rows).data)
        self._shape[0] += len(rows)

    def finish(self) -> NDArray[Any]:
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getvalue(), self._dtype).reshape(self._shape)
        with self._file as file:
            file.flush()
            if not math.prod(self._shape):
                return np.empty(self._shape, self._dtype)
            return np.asarray(np.memmap(file, self._dtype, "r", shape=tuple(self._shape)))


class Shard(LabelledSamples):
    """In the RDD's order, in whatever order they came. `places` has each one's partition and row."""

    def __init__(self, features: Any, targets: Any, places: NDArray[np.int64], layout: Layout) -> None:
        super().__init__("the RDD", (features, targets))
        self._order = np.lexsort(places.T[::-1])
        self.places, self.layout = places[self._order], layout

    def batch(self, rows: slice | NDArray[np.integer[Any]]) -> list[Any]:
        return super().batch(self._order[rows])

    def _fields(self) -> list[Any]:
        return [*arrays_of(self.features), *arrays_of(self.targets)]

    def sample_bytes(self) -> int:
        """On average, and at least 1."""
        return max(int(sum(each.nbytes for each in self._fields())) // self.count, 1)

    def fingerprint(self) -> int:
        """Its term in the whole RDD's. It reads a megabyte at a time."""
        fields, step = self._fields(), max(_FINGERPRINT_BYTES // self.sample_bytes(), 1)
        return sum(of_rows([each[i : i + step] for each in fields]) for i in range(0, self.count, step))


class ShardWriter:
    """Without a folder, the samples stay in memory."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._first: Chunk | None = None
        self._columns: list[list[_Column]] = []

    def add(self, chunk: Chunk) -> None:
        fields = list(map(arrays_in, [chunk.places(), *chunk.features, *chunk.labels]))
        if self._first is None:
            self._first = chunk
            self._columns = [[_Column(self._folder, each) for each in arrays] for arrays in fields]
        self._first.layout().require(chunk.layout())
        for columns, arrays in zip(self._columns, fields, strict=True):
            for column, array in zip(columns, arrays, strict=True):
                column.append(array)

    def finish(self) -> Shard | None:
        """None if it has no samples."""
        if (first := self._first) is None:
            return None
        [places], *arrays = ([each.finish() for each in columns] for columns in self._columns)
        widths = map(width_of, first.features + first.labels)
        fields, inputs = list(map(field_of, arrays, widths)), len(first.features)
        return Shard(as_table(fields[:inputs]), as_table(fields[inputs:]), places, first.layout())
