"""A caller's sparse matrix, and the table in which it flows between layers: [columns, values, extent].

`columns`, from 0, and `values` are (N, W), where W is the most entries of any row, and shorter rows end in
values of 0. `extent` has the shape (N, the matrix's width, 0): it tells that width, and holds nothing.
"""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor, from_numpy, require_unmasked


@dataclass
class SparseRows:
    """Row i has the entries from `starts[i]` to `starts[i + 1]`. Data sets slice it as they do an array."""

    starts: NDArray[np.int64]
    columns: NDArray[Any]
    values: NDArray[Any]
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes + self.values.nbytes

    def __getitem__(self, rows: slice | NDArray[Any]) -> SparseRows:
        firsts, ends = self.starts[:-1][rows], self.starts[1:][rows]
        starts = np.concatenate([[0], np.cumsum(ends - firsts)]).astype(np.int64)
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], ends - firsts)
        return SparseRows(starts, self.columns[entries], self.values[entries], self.width)

    def table(self, dtype: np.dtype[Any], entries: int = 1) -> list[Tensor]:
        """With room for `entries` in each row, or for as many as the longest has."""
        counts = np.diff(self.starts)
        is_entry = np.arange(counts.max(initial=entries)) < counts[:, None]
        columns, values = np.zeros(is_entry.shape, np.int64), np.zeros(is_entry.shape, dtype)
        columns[is_entry], values[is_entry] = self.columns, self.values
        return [from_numpy(columns), from_numpy(values), Tensor(dtype=dtype).resize(*self.shape, 0)]


def is_extent(tensor: Tensor) -> bool:
    return tensor.dim() == 3 and tensor.size(2) == 0 and 0 not in tensor.shape[:2]


def is_sparse(value: Any) -> bool:
    """Whether it is a scipy.sparse matrix, or the tuple (indices of (2, entries), values, shape)."""
    if type(value) is not tuple:
        return isinstance(value, SparseRows) or hasattr(value, "tocoo")
    if (
        len(value) != 3
        or not isinstance(value[2], tuple | list | np.ndarray)
        or not isinstance(value[0], tuple | list | np.ndarray)
    ):
        return False
    if all(isinstance(part, np.ndarray) and part.shape[:1] == (2,) for part in value):
        return False  # three inputs of two samples
    is_shape = np.ndim(value[2]) == 1 if isinstance(value[2], np.ndarray) else True
    is_shape = (
        is_shape and len(value[2]) == 2 and all(isinstance(size, numbers.Integral) for size in value[2])
    )
    return (
        is_shape
        and (indices := np.asarray(value[0])).ndim == 2
        and (indices.dtype.kind in "iu" or not indices.size)
    )


def as_sparse(value: Any) -> SparseRows:
    if isinstance(value, SparseRows):
        return value
    if not isinstance(value, tuple):
        if len(value.shape) != 2:
            raise ValueError(f"a sparse input must be a matrix, not shape {value.shape}")
        entries = value.tocoo()
        value = np.stack([entries.row, entries.col]), entries.data, entries.shape
    require_unmasked(value[1])
    indices, values, shape = np.asarray(value[0], np.int64), np.asarray(value[1]), tuple(map(int, value[2]))
    if values.dtype.kind not in "biuf" or values.ndim != 1 or indices.shape != (2, len(values)):
        raise ValueError(
            "a sparse matrix needs a vector of n numbers, and indices of shape (2, n): "
            f"the rows, and then the columns. Got {values.dtype} {values.shape} and {indices.shape}"
        )
    if min(shape) < 0 or ((indices < 0) | (indices >= np.array(shape)[:, None])).any():
        raise ValueError(f"a sparse matrix's indices count from 0, and must lie within its shape {shape}")
    order = np.argsort(indices[0], kind="stable")
    starts = np.searchsorted(indices[0, order], np.arange(shape[0] + 1))
    return SparseRows(starts, indices[1, order], values[order], shape[1])
