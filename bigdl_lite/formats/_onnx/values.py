"""The tensors of an ONNX graph. Each knows the node that makes it, so the outputs are the whole graph."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bigdl_lite.formats._onnx.row_symbol import split

Shape = tuple[int, ...]


def _binary(op: str, neutral: float | None = None, dtype: DTypeLike | None = None) -> Callable[..., Value]:
    return lambda a, b: a if b == neutral else node(op, a, b, dtype=dtype)


@dataclass(eq=False)
class Value:
    """A node's output, a constant `array`, or else an input."""

    shape: Shape
    dtype: np.dtype[Any]
    op: str = ""
    inputs: Sequence[Value | None] = field(default=(), repr=False)
    attributes: dict[str, Any] = field(default_factory=dict)
    array: NDArray[Any] | None = None
    layer: str = ""
    is_open_ended: bool = False  # whether values decide its sizes, so that `shape` is made up
    exact: Value | None = field(default=None, repr=False)  # the integers that it was converted from

    __add__, __sub__ = _binary("Add", 0), _binary("Sub", 0)
    __mul__, __truediv__ = _binary("Mul", 1), _binary("Div", 1)
    __lt__, __le__ = _binary("Less", dtype=bool), _binary("LessOrEqual", dtype=bool)
    equals = _binary("Equal", dtype=bool)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def before(self, op: str) -> Value:
        """The operand, if this is the result of such a node."""
        return (self.op == op and self.inputs[0]) or self

    def cast(self, dtype: DTypeLike) -> Value:
        return self if self.dtype == dtype else node("Cast", self, dtype=dtype, to=np.dtype(dtype))

    def expand(self, *shape: int) -> Value:
        return self if self.shape == shape else node("Expand", self, shape, shape=shape)

    def reshape(self, *shape: int) -> Value:
        source = self.before("Reshape")
        free = [axis for axis, size in enumerate(shape) if split(size)[0]]
        sizes = [-1 if free == [axis] else size for axis, size in enumerate(shape)]
        if source.shape == shape:
            return source
        return source._folded(shape, lambda array: array.reshape(shape)) or node(
            "Reshape", source, sizes, shape=shape
        )

    def transpose(self, *order: int) -> Value:
        shape = tuple(self.shape[axis] for axis in order)
        if (moved := [axis for axis in order if self.shape[axis] != 1]) == sorted(moved):
            return self.reshape(*shape)
        if self.op == "Transpose":
            return self.before("Transpose").transpose(*(self.attributes["perm"][axis] for axis in order))
        return self._folded(shape, lambda array: array.transpose(order)) or node(
            "Transpose", self, shape=shape, perm=order
        )

    def slice(self, box: Sequence[Run]) -> Value:
        shape = tuple(run.count for run in box)
        axes = [axis for axis, run in enumerate(box) if run != Run(0, self.shape[axis])]
        if not axes:
            return self
        bounds = zip(
            *((box[axis].start, box[axis].stop(), axis, box[axis].step) for axis in axes), strict=True
        )
        return self._folded(
            shape, lambda array: array[tuple(slice(run.start, run.stop(), run.step) for run in box)]
        ) or node("Slice", self, *bounds, shape=shape)

    def _folded(self, shape: Shape, rearrange: Callable[[NDArray[Any]], NDArray[Any]]) -> Value | None:
        """A constant, or one number repeated, needs no node to move its elements."""
        if self.array is not None:
            return constant(rearrange(self.array))
        number = self.before("Expand")
        return number.reshape().expand(*shape) if number is not self and number.size == 1 else None


@dataclass(frozen=True)
class Run:
    """Positions along one axis. A `range` can't tell a length as great as ROWS."""

    start: int
    count: int
    step: int = 1

    def stop(self) -> int:
        stop = self.start + self.count * self.step
        return stop if stop >= 0 else -(2**60)  # -1 would count from the end


class Graph(NamedTuple):
    """With a `body`, the outputs are its results for each row of the inputs in turn."""

    inputs: list[Value]
    outputs: list[Value]
    body: Graph | None = None


ROW_COUNT = Value((1,), np.dtype(np.int64), "Shape", attributes={"end": 1})  # the first input's length


def constant(numbers: Any, dtype: DTypeLike | None = None) -> Value:
    with np.errstate(over="ignore"):  # a bound beyond float32 is infinite
        array = np.asarray(numbers).astype(dtype, copy=False) if dtype else np.asarray(numbers)
    return Value(array.shape, array.dtype, array=array)


def integers(numbers: Sequence[int]) -> Value:
    """A vector, which the graph works out if it depends on the rows."""
    per_row, rest = (constant([split(number)[part] for number in numbers], np.int64) for part in (0, 1))
    return ROW_COUNT * per_row + rest if np.any(per_row.array) else rest


def node(
    op: str, *operands: Any, shape: Shape | None = None, dtype: DTypeLike | None = None, **attributes: Any
) -> Value:
    """Among the operands, a number or an array takes the tensors' type, and a list holds `integers`.

    Unless told otherwise, the result has the tensors' type and their broadcast shape.
    """
    tensors = [each for each in operands if isinstance(each, Value)]
    common = next((each.dtype for each in tensors if each.dtype != bool), tensors[0].dtype)

    def as_value(operand: Any) -> Value | None:
        if isinstance(operand, list | tuple):
            return integers(operand)
        return operand if isinstance(operand, Value | None) else constant(operand, common)

    if shape is None:
        axes = itertools.zip_longest(*(each.shape[::-1] for each in tensors), fillvalue=1)
        shape = tuple(map(max, axes))[::-1]
    return Value(shape, np.dtype(dtype or common), op, list(map(as_value, operands)), attributes)


def where(condition: Value, chosen: Value | float, other: Value | float) -> Value:
    return node("Where", condition, chosen, other)


def filled(number: float, shape: Shape, dtype: DTypeLike) -> Value:
    return constant(number, dtype).expand(*shape)
