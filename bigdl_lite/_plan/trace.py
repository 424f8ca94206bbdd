"""A forward pass as plain data: op calls on views of buffers. It knows no layers and holds no Tensors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# These ops read their output, unless the first scalar is 0.
ACCUMULATING = {"addmm", "addmv", "addr", "sum_to", "sum_product_to"}


@dataclass(eq=False)
class Constant:
    """`read` gives a contiguous array. It may make one anew, so that all of a model's never exist at once."""

    nbytes: int
    read: Callable[[], NDArray[Any]]


class Constants(dict[object, Constant]):
    """Lets several traces share one copy of each."""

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
        """Those of dimensions of size 1 don't count."""
        return all(size == 1 or a == b for size, a, b in zip(self.shape, self.strides, strides, strict=True))

    def is_contiguous(self) -> bool:
        return self.has_strides(BufferView.contiguous(self.buffer, self.dtype, self.shape).strides)

    def fills_buffer(self) -> bool:
        """For a view that doesn't overlap itself."""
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
        """Of a constant, or of an empty view."""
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
    def sources(self) -> list[BufferView]:
        """All that it reads."""
        return self.operands if reads_output(self.op, self.scalars) else self.inputs


def reads_output(op: str, scalars: list[float]) -> bool:
    return op in ACCUMULATING and scalars[0] != 0


@dataclass
class Trace:
    inputs: list[BufferView]
    outputs: list[BufferView]  # contiguous
    steps: list[Step]

    def uses(self) -> Iterator[tuple[int, BufferView]]:
        """Each view, with its step's index. The inputs come before every step, and the outputs after."""
        for time, views in enumerate(
            [self.inputs, *(step.operands for step in self.steps), self.outputs], -1
        ):
            for view in views:
                yield time, view

    def accesses(self) -> tuple[dict[Buffer, list[int]], dict[Buffer, list[int]]]:
        """When each buffer is written, and when it is read."""
        writes: dict[Buffer, list[int]] = defaultdict(list)
        reads: dict[Buffer, list[int]] = defaultdict(list)
        ends = Step("", self.inputs, [], []), Step("", [], self.outputs, [])
        for time, step in enumerate([ends[0], *self.steps, ends[1]], -1):
            for times, views in (writes, step.outputs), (reads, step.sources):
                for view in views:
                    times[view.buffer] += [time] * (view.size > 0)
        return writes, reads

    def outline(self) -> list[object]:
        """All but the views' offsets, sizes and strides."""
        places: dict[Buffer, int] = {}
        return [(step.op, repr(step.scalars)) for step in self.steps] + [
            (view.buffer.constant or places.setdefault(view.buffer, len(places)), len(view.shape))
            for _, view in self.uses()
        ]

    def with_views(self, change: Callable[[BufferView], BufferView]) -> Trace:
        def changed(views: list[BufferView]) -> list[BufferView]:
            return list(map(change, views))

        steps = [
            step._replace(outputs=changed(step.outputs), inputs=changed(step.inputs)) for step in self.steps
        ]
        return Trace(changed(self.inputs), changed(self.outputs), steps)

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

    def without_noise(self) -> Trace:
        """Replaces each draw by a sum of its inputs, so that runs can be compared row by row."""
        steps = []
        for step in self.steps:
            if not step.draws:
                steps.append(step)
                continue
            for output in step.outputs:
                steps.append(Step("fill", [output], [], [0.5]))
                steps += [Step("add", [output], [output, view], []) for view in step.inputs]
        return replace(self, steps=steps)
