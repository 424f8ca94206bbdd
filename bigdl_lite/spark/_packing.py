"""A partition's samples, packed into arrays a few megabytes at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._engine.sparse import SparseRows
from bigdl_lite._inference.samples import map_arrays
from bigdl_lite.spark._faults import BadSample
from bigdl_lite.spark.sample import entries_of

_CHUNK_NUMBERS, _MOST_ROWS = 1 << 20, 4096
_GROUP = 64  # so few Samples stay in the cache, and die before the garbage collector looks at them
_FIELD_NAMES = ("features", "feature"), ("label", "labels")


class Chunk(NamedTuple):
    """Some `rows` of a partition. There is an array, or a sparse matrix, for each input and target."""

    partition: int
    rows: NDArray[np.int64]
    features: list[Any]
    labels: list[Any]

    def part(self, rows: slice) -> Chunk:
        return Chunk(
            self.partition, self.rows[rows], *map_arrays(itemgetter(rows), [self.features, self.labels])
        )

    def places(self) -> NDArray[np.int64]:
        """Each sample's partition and row."""
        return np.stack([np.full_like(self.rows, self.partition), self.rows], axis=1)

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


def arrays_in(field: Any) -> list[NDArray[Any]]:
    return [np.diff(field.starts), field.columns, field.values] if isinstance(field, SparseRows) else [field]


def field_of(arrays: list[NDArray[Any]], width: int | None) -> Any:
    """Undoes `arrays_in`. Only a sparse matrix has a `width`."""
    if width is None:
        return arrays[0]
    return SparseRows(np.concatenate([[0], np.cumsum(arrays[0])]), arrays[1], arrays[2], width)


def width_of(field: Any) -> int | None:
    return field.width if isinstance(field, SparseRows) else None


def _by_name(sample: Any) -> Mapping[str, Any] | None:
    """A Row, a named tuple or a dict as a mapping. Spark's names for a plain tuple's fields say nothing."""
    if isinstance(sample, tuple):
        names = getattr(sample, "__fields__", None) or getattr(sample, "_fields", None)
        return dict(zip(names, sample, strict=True)) if names and list(names) != ["_1", "_2"] else None
    return sample if isinstance(sample, Mapping) else None


def _named_pair(fields: Mapping[str, Any], labelled: bool) -> tuple[Any, Any]:
    """Of two fields, one name is enough."""
    features, label = (next((name for name in names if name in fields), None) for names in _FIELD_NAMES)
    if len(fields) == 2 and (features or label):
        other = next(name for name in fields if name != (features or label))
        features, label = features or other, label or other
    if features and (label or not labelled):
        return fields[features], fields[label] if label else None
    if not labelled and not label and len(fields) != 2 and all(map(np.isscalar, fields.values())):
        return list(fields.values()), None  # a row of numbers is a vector
    if not labelled and not label and len(fields) == 1:
        return next(iter(fields.values())), None
    raise ValueError(
        f"the fields {', '.join(map(str, fields))} don't say which is which: "
        "name them features and label, or map each to a pair (features, label)"
    )


def _entries(sample: Any, labelled: bool) -> tuple[list[Any], list[Any]]:
    if (fields := _by_name(sample)) is not None:
        features, labels = map(entries_of, _named_pair(fields, labelled))
    elif isinstance(sample, tuple) and len(sample) == 2:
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


def _hides_values(entry: Any) -> bool:
    if isinstance(entry, list | tuple):
        return any(map(_hides_values, entry)) if {*map(type, entry)} - {float, int} else False
    return isinstance(entry, np.ma.MaskedArray) and bool(np.ma.is_masked(entry))


def _field(entries: tuple[Any, ...], dtype: np.dtype[Any]) -> Any:
    if getattr(entries[0], "indices", None) is not None:
        return _sparse_field(entries, dtype)
    if any(map(_hides_values, entries)):
        raise ValueError("a masked array hides some values: replace them, as with its method filled")
    array = np.array(entries)
    if array.dtype.kind not in "biuf" and (array.dtype != object or None in array.ravel().tolist()):
        raise ValueError(f"expected numbers, not {entries[0]!r:.80}")
    array = array.astype(dtype, copy=False)
    return array if array.ndim > 1 else array[:, None]  # as in BigDL, a number is a vector of one


def _chunk(partition: int, first: int, samples: list[Any], dtype: np.dtype[Any], labelled: bool) -> Chunk:
    parts = zip(*(_entries(each, labelled) for each in samples), strict=True)
    fields = ([_field(entries, dtype) for entries in zip(*part, strict=True)] for part in parts)
    return Chunk(partition, np.arange(first, first + len(samples)), *fields)


def _checked_chunk(
    partition: int, first: int, samples: list[Any], dtype: np.dtype[Any], labelled: bool
) -> Chunk:
    try:
        return _chunk(partition, first, samples, dtype, labelled)
    except (AttributeError, TypeError, ValueError) as error:
        if len(samples) == 1:
            raise BadSample(f"{_place(partition, first)}: {' '.join(str(error).split())}") from None
    # Each on its own names the culprit, or has only spelt the same shape in another way.
    return joined(
        [_checked_chunk(partition, row, [each], dtype, labelled) for row, each in enumerate(samples, first)]
    )


def joined_field(*parts: Any) -> Any:
    return field_of(list(map(np.concatenate, zip(*map(arrays_in, parts), strict=True))), width_of(parts[0]))


def joined(groups: list[Chunk]) -> Chunk:
    layout = groups[0].layout()
    for each in groups[1:]:
        layout.require(each.layout())
    _, rows, features, labels = zip(*groups, strict=True)
    fields = (list(map(joined_field, *part)) for part in (features, labels))
    return Chunk(groups[0].partition, np.concatenate(rows), *fields)


def chunks(
    partition: int, samples: Iterable[Any], dtype: np.dtype[Any], labelled: bool = True
) -> Iterator[Chunk]:
    """In order, with values of this type."""
    remaining, first = iter(samples), 0
    for head in remaining:
        groups = [_checked_chunk(partition, first, [head], dtype, labelled)]
        numbers = sum(each.nbytes for each in groups[0].features + groups[0].labels) // dtype.itemsize
        rest = itertools.islice(remaining, max(min(_CHUNK_NUMBERS // (numbers + 1), _MOST_ROWS) - 1, 0))
        first += 1
        while group := list(itertools.islice(rest, _GROUP)):
            groups.append(_checked_chunk(partition, first, group, dtype, labelled))
            first += len(group)
        yield joined(groups)
