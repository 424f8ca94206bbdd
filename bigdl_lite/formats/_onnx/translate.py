"""From a trace to the values of an ONNX graph, one step at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite._plan.trace import ACCUMULATING, BufferView, Step, Trace
from bigdl_lite.formats._onnx import functions, recurrent, windows  # noqa: F401  (they add rules)
from bigdl_lite.formats._onnx.formulas import FORMULAS
from bigdl_lite.formats._onnx.integers import converted
from bigdl_lite.formats._onnx.memory import Memory
from bigdl_lite.formats._onnx.rules import RULES
from bigdl_lite.formats._onnx.values import Value


def has_rule(op: str) -> bool:
    return op in FORMULAS or op in RULES


def translate(trace: Trace, dtypes: Sequence[np.dtype[Any]]) -> tuple[list[Value], list[Value]]:
    """The inputs, which have these types, and the outputs."""
    memory = Memory()
    typed = zip(trace.inputs, dtypes, strict=True)
    inputs = {view: Value(view.shape, dtype) for view, dtype in typed if view.size}
    for view, value in inputs.items():
        memory.write(view, converted(value, view.dtype))
    for step in trace.steps:
        if step.outputs[0].size:
            results = _results(step, memory)
            for view, value in zip(
                step.outputs, results if isinstance(results, tuple) else [results], strict=False
            ):
                value.layer = value.layer or step.layer
                memory.write(view, _fitted(value.cast(view.dtype), view))
    return list(inputs.values()), list(map(memory.read, trace.outputs))


def _results(step: Step, memory: Memory) -> Value | tuple[Value, ...]:
    out = step.outputs[0]
    inputs = [memory.read(view) if view.size else None for view in step.inputs]
    if step.op in FORMULAS:
        paired = [
            each.reshape(*out.shape) if each.size == out.size else each for each in filter(None, inputs)
        ]
        return FORMULAS[step.op](*(each.before("Expand") for each in paired), *step.scalars)  # type: ignore[no-any-return]
    if step.op in ACCUMULATING:
        beta, alpha = step.scalars
        terms = _fitted(RULES[step.op](out, *inputs), out) * alpha
        return terms + memory.read(out) * beta if beta else terms
    return RULES[step.op](out, *inputs, *step.scalars)  # type: ignore[no-any-return]


def _fitted(value: Value, view: BufferView) -> Value:
    return value.reshape(*view.shape) if value.size == view.size else value.expand(*view.shape)
