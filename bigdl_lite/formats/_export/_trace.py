"""A forward pass as plain data: op calls on views of buffers. It knows no layers and holds no Tensors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np


@dataclass(eq=False)
class Buffer:
    """One storage. A constant has `contents`; any other lives in the workspace."""

    nbytes: int
    contents: bytes | None = None
    skipped: int = 0  # bytes at the start that nothing reads, and that `contents` lacks


class View(NamedTuple):
    buffer: Buffer
    offset: int  # in elements, as the strides are
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def contiguous(
        cls, buffer: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int = 0
    ) -> "View":
        strides = tuple(int(np.prod(shape[d + 1 :])) for d in range(len(shape)))
        return cls(buffer, offset, dtype, shape, strides)


class Step(NamedTuple):
    op: str
    outputs: list[View]
    inputs: list[View]
    scalars: list[float]
    draws: bool = False

    @property
    def operands(self) -> list[View]:
        return self.outputs + self.inputs


@dataclass
class Trace:
    inputs: list[View]
    outputs: list[View]  # contiguous
    steps: list[Step]

    def uses(self) -> Iterator[tuple[int, Buffer]]:
        """Each use of a buffer, with its time: the inputs come before every step, and the outputs after."""
        for time, views in enumerate([self.inputs, *(step.operands for step in self.steps), self.outputs]):
            for view in views:
                yield time, view.buffer

    def draw_count(self) -> int:
        return sum(int(np.prod(step.outputs[0].shape)) for step in self.steps if step.draws)

    def without_dead_steps(self) -> "Trace":
        """Drops what no output depends on. Draws stay, since later ones follow them in the stream."""
        needed, kept = {view.buffer for view in self.outputs}, []
        for step in reversed(self.steps):
            if step.draws or any(view.buffer in needed for view in step.outputs):
                needed.update(view.buffer for view in step.operands)
                kept.append(step)
        return replace(self, steps=kept[::-1])

    def without_noise(self) -> "Trace":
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
