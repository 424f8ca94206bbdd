"""A partition's samples, packed into arrays a few megabytes at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.nn._samples import map_arrays
from bigdl_lite.nn._sparse import SparseRows
from bigdl_lite.spark._faults import BadSample
from bigdl_lite.spark.sample import entries_of

_PIECE_NUMBERS, _MOST_ROWS = 1 << 20, 4096


class Piece(NamedTuple):
    """Some `rows` of a partition. There is an array, or a sparse matrix, for each input and target."""

    partition: int
    rows: NDArray[np.int64]
    features: list[Any]
    labels: list[Any]

    def part(self, rows: slice) -> Piece:
        return Piece(
            self.partition, self.rows[rows], *map_arrays(itemgetter(rows), [self.features, self.labels])
        )

    def layout(self) -> Layout:
        shapes = [[_shape_text(each[:1]) for each in part] for part in (self.features, self.labels)]
        return Layout(_layout_text(*shapes), _place(self.partition, self.rows[0]))


class Layout(NamedTuple):
    """The shapes that all samples must have, and one that has them."""

    shapes: str
    sample: str

    def require(self, other: Layout) -> None:
        if other.shapes != self.shapes:
            raise BadSample(
                f"{other.sample} has {other.shapes}, but {self.sample} has {self.shapes}: "
                "all samples must be alike, so pad or cut them, and make all dense or all sparse"
            )


def _place(partition: int, row: int) -> str:
    return f"sample {row} of partition {partition}"


def _shape_text(one_row: Any) -> str:
    return f"{'sparse ' * isinstance(one_row, SparseRows)}{one_row.shape[1:]}"


def _layout_text(features: list[str], labels: list[str]) -> str:
    return f"features {' '.join(features)}" + (f" and labels {' '.join(labels)}" if labels else "")


def as_table(fields: list[Any]) -> Any:
    return fields[0] if len(fields) == 1 else fields


def _entries(sample: Any, labelled: bool) -> tuple[list[Any], list[Any]]:
    if isinstance(sample, tuple) and len(sample) == 2:
        features, labels = map(entries_of, sample)
    elif hasattr(sample, "labels"):
        features, labels = sample.features, sample.labels
    else:
        features, labels = entries_of(sample), []
    if not features or (labelled and not labels):
        raise ValueError(f"expected a Sample with features and labels, or such a pair, not {sample!r:.80}")
    return features, labels if labelled else []


def _sparse_field(vectors: tuple[Any, ...], dtype: np.dtype[Any]) -> SparseRows:
    starts = np.cumsum([0, *(len(each.values) for each in vectors)])
    columns = np.concatenate([np.ravel(each.indices) for each in vectors]).astype(np.int64)
    widths = {int(each.size) for each in vectors}
    if len(widths) > 1 or len(columns) != starts[-1] or ((columns < 0) | (columns >= min(widths))).any():
        raise ValueError(
            "a sparse feature must be a vector, with an index from 0 below its size for each value"
        )
    return SparseRows(
        starts, columns, np.concatenate([each.values for each in vectors]).astype(dtype), *widths
    )


def _field(entries: tuple[Any, ...], dtype: np.dtype[Any]) -> Any:
    if getattr(entries[0], "indices", None) is not None:
        return _sparse_field(entries, dtype)
    array = np.array(entries)
    if array.dtype.kind not in "biuf" and (array.dtype != object or None in array.ravel().tolist()):
        raise ValueError(f"expected numbers, not {entries[0]!r:.80}")
    array = array.astype(dtype, copy=False)
    return array if array.ndim > 1 else array[:, None]  # as in BigDL, a number is a vector of one


def _piece(partition: int, first: int, samples: list[Any], dtype: np.dtype[Any], labelled: bool) -> Piece:
    parts = zip(*(_entries(each, labelled) for each in samples), strict=True)
    fields = ([_field(entries, dtype) for entries in zip(*part, strict=True)] for part in parts)
    return Piece(partition, np.arange(first, first + len(samples)), *fields)


def _checked_piece(
    partition: int, first: int, samples: list[Any], dtype: np.dtype[Any], labelled: bool
) -> Piece:
    try:
        return _piece(partition, first, samples, dtype, labelled)
    except (AttributeError, TypeError, ValueError) as error:
        if len(samples) == 1:
            raise BadSample(f"{_place(partition, first)}: {' '.join(str(error).split())}") from None
    # Each on its own names the culprit, and may only have spelt the same shape in another way.
    singles = [
        _checked_piece(partition, row, [each], dtype, labelled) for row, each in enumerate(samples, first)
    ]
    for each in singles:
        singles[0].layout().require(each.layout())
    rows = [([part[0] for part in each.features], [part[0] for part in each.labels]) for each in singles]
    return _piece(partition, first, rows, dtype, labelled)


def pieces(
    partition: int, samples: Iterable[Any], dtype: np.dtype[Any], labelled: bool = True
) -> Iterator[Piece]:
    """In order, with values of this type."""
    remaining, first = iter(samples), 0
    for head in remaining:
        single = _checked_piece(partition, first, [head], dtype, labelled)
        numbers = sum(each.nbytes for each in single.features + single.labels) // dtype.itemsize
        count = min(_PIECE_NUMBERS // (numbers + 1), _MOST_ROWS)
        piece = _checked_piece(
            partition, first, [head, *itertools.islice(remaining, max(count - 1, 0))], dtype, labelled
        )
        first += len(piece.rows)
        yield piece
