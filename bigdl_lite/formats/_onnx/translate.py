"""From a trace to the values of an ONNX graph, one step at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite._ops import ENTRIES
from bigdl_lite._plan.trace import BufferView, Step, Trace
from bigdl_lite.formats._onnx import functions, recurrent, windows  # noqa: F401  (they add rules)
from bigdl_lite.formats._onnx.formulas import FORMULAS
from bigdl_lite.formats._onnx.integers import converted
from bigdl_lite.formats._onnx.memory import Memory
from bigdl_lite.formats._onnx.row_symbol import ROWS
from bigdl_lite.formats._onnx.rules import RULES
from bigdl_lite.formats._onnx.values import Graph, Value


def has_rule(op: str) -> bool:
    return op in FORMULAS or op in RULES


def translate(trace: Trace, dtypes: Sequence[np.dtype[Any]]) -> Graph:
    """The graph whose inputs have these types."""
    inputs = _inputs(trace, dtypes)
    return Graph(inputs, _outputs(trace, inputs))


def translate_row_by_row(lone_row: Trace, dtypes: Sequence[np.dtype[Any]]) -> Graph:
    """The graph that runs the trace for one row on each row of a batch."""
    inputs = [Value(each.shape[1:], each.dtype) for each in _inputs(lone_row, dtypes)]
    results = _outputs(lone_row, [each.reshape(1, *each.shape) for each in inputs])
    outputs = [each.reshape(*each.shape[1:]) for each in results]

    def stacked(rows: list[Value]) -> list[Value]:
        return [Value((ROWS, *row.shape), row.dtype) for row in rows]

    return Graph(stacked(inputs), stacked(outputs), body=Graph(inputs, outputs))


def _inputs(trace: Trace, dtypes: Sequence[np.dtype[Any]]) -> list[Value]:
    """An empty input, such as a sparse matrix's extent, has no place in the graph."""
    return [Value(view.shape, dtype) for view, dtype in zip(trace.inputs, dtypes, strict=True) if view.size]


def _outputs(trace: Trace, inputs: list[Value]) -> list[Value]:
    memory = Memory()
    for view, value in zip((view for view in trace.inputs if view.size), inputs, strict=True):
        memory.write(view, converted(value, view.dtype))
    for step in trace.steps:
        if not step.outputs[0].size:
            continue
        results = _results(step, memory)
        values = results if isinstance(results, tuple) else (results,)
        for view, value in zip(step.outputs, values, strict=False):
            value.layer = value.layer or step.layer
            memory.write(view, _fitted(value.cast(view.dtype), view))
    return list(map(memory.read, trace.outputs))


def _results(step: Step, memory: Memory) -> Value | tuple[Value, ...]:
    out = step.outputs[0]
    inputs = [memory.read(view) if view.size else None for view in step.inputs]
    if step.op in FORMULAS:
        paired = [
            each.reshape(*out.shape) if each.size == out.size else each for each in filter(None, inputs)
        ]
        return FORMULAS[step.op](*(each.before("Expand") for each in paired), *step.scalars)  # type: ignore[no-any-return]
    if step.op in ENTRIES and "beta" in ENTRIES[step.op].scalars:
        beta: float = step.named["beta"]
        alpha: float = step.named["alpha"]
        terms = _fitted(RULES[step.op](out, *inputs), out) * alpha
        return terms + memory.read(out) * beta if beta else terms
    return RULES[step.op](out, *inputs, *step.scalars)  # type: ignore[no-any-return]


def _fitted(value: Value, view: BufferView) -> Value:
    return value.reshape(*view.shape) if value.size == view.size else value.expand(*view.shape)
