"""A forward pass as plain data: op calls on views of buffers. It knows no layers and holds no Tensors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._ops import ENTRIES


@dataclass(eq=False)
class Constant:
    """`read` gives a contiguous array. It may make one anew, so that all of a model's never exist at once."""

    nbytes: int
    read: Callable[[], NDArray[Any]]


class Constants(dict[object, Constant]):
    """Lets several traces share one copy of each constant."""

    def of_bytes(self, contents: bytes) -> Constant:
        return self.setdefault(contents, Constant(len(contents), lambda: np.frombuffer(contents, np.uint8)))

    def view_of(self, array: NDArray[Any]) -> BufferView:
        return BufferView.contiguous(
            Buffer(array.nbytes, self.of_bytes(array.tobytes())), array.dtype, array.shape
        )


@dataclass(eq=False)
class Buffer:
    """One storage: a constant, or else a part of the workspace."""

    nbytes: int
    constant: Constant | None = None
    skipped: int = 0  # bytes at the start that nothing reads, and that the constant lacks


class BufferView(NamedTuple):
    buffer: Buffer
    offset: int  # in elements, as the strides are
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def contiguous(
        cls, buffer: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int = 0
    ) -> BufferView:
        return cls(buffer, offset, dtype, shape, tuple(math.prod(shape[d + 1 :]) for d in range(len(shape))))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def has_strides(self, strides: tuple[int, ...]) -> bool:
        """The stride of a dimension of size 1 doesn't count."""
        return all(size == 1 or a == b for size, a, b in zip(self.shape, self.strides, strides, strict=True))

    def is_contiguous(self) -> bool:
        return self.has_strides(BufferView.contiguous(self.buffer, self.dtype, self.shape).strides)

    def fills_buffer(self) -> bool:
        """Whether it covers its whole buffer. The view must not overlap itself."""
        return 0 < self.size * self.dtype.itemsize == self.buffer.nbytes

    def first_byte(self) -> int:
        return max(self.offset * self.dtype.itemsize - self.buffer.skipped, 0)

    def within(self, memory: NDArray[Any]) -> NDArray[Any]:
        """Its elements, if this array is its buffer."""
        strides = [stride * self.dtype.itemsize for stride in self.strides]
        return (
            np.ndarray(self.shape, self.dtype, memory, self.first_byte(), strides)
            if self.size
            else np.empty(self.shape, self.dtype)
        )

    def values(self) -> NDArray[Any]:
        """The elements of a view that `is_known`."""
        return self.within(self.buffer.constant.read() if self.buffer.constant else np.empty(0))

    def is_known(self) -> bool:
        return self.buffer.constant is not None or self.size == 0


class Step(NamedTuple):
    op: str
    outputs: list[BufferView]
    inputs: list[BufferView]
    scalars: list[float]
    draws: bool = False
    layer: str = ""

    @property
    def operands(self) -> list[BufferView]:
        return self.outputs + self.inputs

    @property
    def named(self) -> dict[str, Any]:
        """Its operands and scalars, by the names in its op's entry."""
        entry = ENTRIES[self.op]
        operands = dict(zip(entry.outputs + entry.inputs, self.operands, strict=True))
        return operands | entry.named_scalars(self.scalars)

    @property
    def sources(self) -> list[BufferView]:
        """The views that it reads."""
        return self.operands if reads_output(self.op, self.scalars) else self.inputs


def reads_output(op: str, scalars: list[float]) -> bool:
    """A step that is no op of the C library, such as a whole layer in ONNX, never does."""
    return op in ENTRIES and ENTRIES[op].kept_share(scalars) != 0


@dataclass
class Trace:
    inputs: list[BufferView]
    outputs: list[BufferView]  # contiguous
    steps: list[Step]

    def uses(self) -> Iterator[tuple[int, BufferView]]:
        """Each view, with its step's index. The inputs come before every step, and the outputs after."""
        groups = [self.inputs, *(step.operands for step in self.steps), self.outputs]
        for time, views in enumerate(groups, -1):
            for view in views:
                yield time, view

    def accesses(self) -> tuple[dict[Buffer, list[int]], dict[Buffer, list[int]]]:
        """When each buffer is written, and when it is read."""
        writes: dict[Buffer, list[int]] = defaultdict(list)
        reads: dict[Buffer, list[int]] = defaultdict(list)
        feed, fetch = Step("", self.inputs, [], []), Step("", [], self.outputs, [])
        for time, step in enumerate([feed, *self.steps, fetch], -1):
            for times, views in (writes, step.outputs), (reads, step.sources):
                for view in views:
                    if view.size:
                        times[view.buffer].append(time)
        return writes, reads

    def outline(self) -> list[object]:
        """All of the trace but its views' offsets, sizes and strides."""
        places: dict[Buffer, int] = {}
        outline: list[object] = [(step.op, repr(step.scalars)) for step in self.steps]
        for _, view in self.uses():
            buffer = view.buffer.constant or places.setdefault(view.buffer, len(places))
            outline.append((buffer, view.dtype, len(view.shape)))
        return outline

    def with_views(self, change: Callable[[BufferView], BufferView]) -> Trace:
        """`change` gets the views in the order of `uses`."""

        def changed(views: list[BufferView]) -> list[BufferView]:
            return list(map(change, views))

        inputs = changed(self.inputs)
        steps = [
            step._replace(outputs=changed(step.outputs), inputs=changed(step.inputs)) for step in self.steps
        ]
        return Trace(inputs, changed(self.outputs), steps)

    def draw_count(self) -> int:
        return sum(step.outputs[0].size for step in self.steps if step.draws)

    def without_dead_steps(self) -> Trace:
        """Drops what no output depends on. Draws stay, since later ones follow them in the stream."""
        needed, kept = {view.buffer for view in self.outputs}, []
        for step in reversed(self.steps):
            if step.draws or any(view.buffer in needed for view in step.outputs):
                needed.update(view.buffer for view in step.operands)
                kept.append(step)
        return replace(self, steps=kept[::-1])
