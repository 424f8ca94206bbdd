"""Turns strided views of buffers that change into ONNX's values, which never do.

A buffer is seen as a grid in which its views are boxes: reading one is a Slice, and writing several is a
Concat. Views that fit no grid go through the positions of their elements.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from bigdl_lite._plan.trace import Buffer, BufferView
from bigdl_lite.formats._onnx.values import Run, Value, constant, filled, integers, node

Box = Sequence[Run]


class _Piece(NamedTuple):
    view: BufferView
    value: Value


class Memory:
    def __init__(self) -> None:
        self._pieces: dict[Buffer, list[_Piece]] = {}  # in the order of writing
        self._read: dict[Buffer, dict[BufferView, Value]] = {}

    def write(self, view: BufferView, value: Value) -> None:
        piece, earlier = _Piece(view, value), self._pieces.get(view.buffer, [])
        kept = [each for each in earlier if each.view != view]
        self._pieces[view.buffer] = [_flattened(piece)] if view.fills_buffer() else [*kept, piece]
        self._read[view.buffer] = {view: value}

    def read(self, view: BufferView) -> Value:
        if not view.size:
            return filled(0, view.shape, view.dtype)
        known = self._read.setdefault(view.buffer, {})
        if view not in known:
            # What is repeated is read once.
            sizes = tuple(
                size if stride else 1 for size, stride in zip(view.shape, view.strides, strict=True)
            )
            known[view] = self._elements(view._replace(shape=sizes)).expand(*view.shape)
        return known[view]

    def _elements(self, view: BufferView) -> Value:
        if view.is_known():
            return constant(view.values())
        pieces, (low, high) = self._pieces.get(view.buffer, []), _span(view)
        for piece in reversed(pieces):
            first, end = _span(piece.view)
            if first <= low and high <= end and end - first == piece.view.size:
                return _selected(_flattened(piece).value, view._replace(offset=view.offset - first))
            if first < high and low < end:
                break
        whole = BufferView.contiguous(view.buffer, view.dtype, (view.buffer.nbytes // view.dtype.itemsize,))
        self._pieces[view.buffer] = [_Piece(whole, _assembled(whole, pieces))]
        return self._elements(view)


def _span(view: BufferView) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True)]
    return (
        view.offset + sum(reach for reach in reaches if reach < 0),
        view.offset + sum(reach for reach in reaches if reach > 0) + 1,
    )


def _memory_order(view: BufferView) -> list[int]:
    return sorted(range(len(view.shape)), key=lambda axis: -abs(view.strides[axis]))


def _flattened(piece: _Piece) -> _Piece:
    """A piece whose elements are adjacent, as a vector in the order of memory."""
    view, value = piece
    value = value.slice(
        [
            Run(n - 1, n, -1) if stride < 0 else Run(0, n)
            for n, stride in zip(view.shape, view.strides, strict=True)
        ]
    )
    flat = BufferView.contiguous(view.buffer, view.dtype, (view.size,), _span(view)[0])
    return _Piece(flat, value.transpose(*_memory_order(view)).reshape(view.size))


class _Grid:
    """A shape for `length` elements, with an axis for each of these views' strides as far as they divide."""

    def __init__(self, length: int, views: list[BufferView]) -> None:
        strides = {abs(stride) for view in views for size, stride in _axes(view)}
        edges = itertools.accumulate([length, *sorted(strides, reverse=True), 1], math.gcd)
        self.strides = list(dict.fromkeys(edges))[1:]
        self.shape = [outer // inner for outer, inner in itertools.pairwise([length, *self.strides])]

    def box(self, view: BufferView) -> Box | None:
        """The view's elements, in the order of its strides. None if they make no box in this grid."""
        starts = [view.offset // stride % size for stride, size in zip(self.strides, self.shape, strict=True)]
        box = [Run(start, 1) for start in starts]
        for count, stride in _axes(view):
            axis = next(axis for axis, unit in enumerate(self.strides) if stride % unit == 0)
            while box[axis].count == 1 and count > 1:
                size, step = self.shape[axis], stride // self.strides[axis]
                goes_on = axis > 0 and (starts[axis], step, count % size) == (0, 1, 0)
                box[axis] = Run(starts[axis], size if goes_on else count, step)
                count, stride, axis = count // box[axis].count, stride * size, axis - goes_on
            if count > 1:
                return None
        ends = [run.start + (run.count - 1) * run.step for run in box]
        return box if all(0 <= end < size for end, size in zip(ends, self.shape, strict=True)) else None


def _axes(view: BufferView) -> list[tuple[int, int]]:
    return [(size, stride) for size, stride in zip(view.shape, view.strides, strict=True) if size > 1]


def _positions(view: BufferView) -> Value:
    """The position in the buffer of each of the view's elements."""

    def number(value: int) -> Value:
        return integers([value]).reshape()

    positions = number(view.offset)
    for size, stride in _axes(view):
        steps = node("Range", number(0), number(size * stride), number(stride), shape=(size,))
        positions = positions.reshape(*positions.shape, 1) + steps
    return positions.reshape(*view.shape)


def _selected(flat: Value, view: BufferView) -> Value:
    grid, order = _Grid(flat.size, [view]), _memory_order(view)
    if (box := grid.box(view)) is None:
        return node("Gather", flat, _positions(view), shape=view.shape)
    elements = flat.reshape(*grid.shape).slice(box).reshape(*(view.shape[axis] for axis in order))
    return elements.transpose(*map(order.index, range(len(order))))


def _assembled(whole: BufferView, pieces: list[_Piece]) -> Value:
    """The whole buffer from its pieces. What nothing has written is 0."""
    flat = filled(0, whole.shape, whole.dtype)
    grid = _Grid(whole.size, [piece.view for piece in pieces])
    parts = []
    for view, value in [_Piece(whole, flat), *pieces]:
        if (box := grid.box(view)) is None or any(run.step != 1 for run in box):
            break
        parts.append((box, value.transpose(*_memory_order(view)).reshape(*(run.count for run in box))))
    else:
        return _joined(parts[0][0], parts).reshape(whole.size)
    for view, value in pieces:
        operands = _positions(view).reshape(view.size), value.reshape(view.size)
        flat = node("ScatterElements", flat, *operands, shape=whole.shape)
    return flat


def _joined(region: Box, parts: list[tuple[Box, Value]]) -> Value:
    """The region's value. All the parts reach into the region, and later ones cover earlier ones."""
    box, value = parts[-1]
    for axis, (wanted, had) in enumerate(zip(region, box, strict=True)):
        if had.start > wanted.start or had.stop() < wanted.stop():
            edges = {edge for each, _ in parts for edge in (each[axis].start, each[axis].stop())}
            cuts = sorted({min(max(edge, wanted.start), wanted.stop()) for edge in edges})
            slabs = [
                _joined(
                    [*region[:axis], Run(start, end - start), *region[axis + 1 :]],
                    [part for part in parts if part[0][axis].start < end and start < part[0][axis].stop()],
                )
                for start, end in itertools.pairwise(cuts)
            ]
            return node("Concat", *slabs, shape=tuple(run.count for run in region), axis=axis)
    return value.slice([Run(a.start - b.start, a.count) for a, b in zip(region, box, strict=True)])
