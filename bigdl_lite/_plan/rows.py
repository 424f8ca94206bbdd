"""Finds out whether a model treats each row by itself, so that a few plans can serve any number of rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor, _Runner
from bigdl_lite._engine.tables import tensors_of
from bigdl_lite._plan.trace import BufferView, Trace
from bigdl_lite._plan.trial_inputs import TrialInputs
from bigdl_lite._plan.workspace import lay_out

TRIAL_ROWS = 3
_LARGEST_BLOCK = 128
_CACHE_BYTES = 1 << 21


def record_blocks(
    example: Trace, record: Callable[[int], Trace]
) -> tuple[dict[int, Trace], dict[int, Trace]]:
    """Traces for 1, 2, 4 ... rows, and the same with those to try. Both are empty if the shapes forbid."""
    if not all(view.shape and view.shape[0] == example.inputs[0].shape[0] for view in example.inputs):
        return {}, {}
    # A block's tensors should stay in the cache, unless reading the weights again would cost more.
    weights = {view.buffer.constant for _, view in example.uses()}
    budget = max(_CACHE_BYTES, sum(constant.nbytes for constant in weights if constant))
    try:
        blocks, rows = {1: record(1)}, 1
        while rows < _LARGEST_BLOCK and 2 * lay_out(blocks[rows])[1] <= budget:
            rows *= 2
            blocks[rows] = record(rows)
        traces = {TRIAL_ROWS: record(TRIAL_ROWS), example.inputs[0].shape[0]: example} | blocks
    except Exception:  # the model takes the example, so whatever it raises here is about the row count
        return {}, {}

    traces[1] = blocks[1] = _with_row_dimension(blocks[1], traces[TRIAL_ROWS])
    for rows, trace in traces.items():
        expected = [(view.dtype, (rows, *view.shape[1:])) for view in traces[TRIAL_ROWS].outputs]
        if [(view.dtype, view.shape) for view in trace.outputs] != expected:
            return {}, {}
        if trace.draw_count() != rows * traces[1].draw_count():
            return {}, {}
    return blocks, traces


def _with_row_dimension(single: Trace, several: Trace) -> Trace:
    """A layer that isn't told of the batch, such as a user's, may drop the dimension of a lone row."""
    outputs = list(single.outputs)
    for index, (view, model) in enumerate(zip(single.outputs, several.outputs, strict=False)):
        if view.size == math.prod(model.shape[1:]):
            outputs[index] = BufferView.contiguous(
                view.buffer, view.dtype, (1, *model.shape[1:]), view.offset
            )
    return replace(single, outputs=outputs)


def unlike_the_trial(traces: dict[int, Trace]) -> list[int]:
    """Row counts above 1 that the trial doesn't speak for: more than their sizes differ from its trace."""

    def numbers(trace: Trace) -> tuple[list[object], NDArray[Any]]:
        return trace.outline(), np.array(
            [number for _, view in trace.uses() for number in (view.offset, *view.shape, *view.strides)]
        )

    def is_alike(rows: int) -> bool:
        own_outline, own = numbers(traces[rows])
        return own_outline == outline and bool(((own == tried) | (own * TRIAL_ROWS == tried * rows)).all())

    outline, tried = numbers(traces[TRIAL_ROWS])
    return [rows for rows in traces if rows > 1 and not is_alike(rows)]


def keeps_rows_apart(runner: _Runner, samples: TrialInputs, rows: int, signed: bool = True) -> bool:
    def run(inputs: list[Tensor]) -> list[NDArray[Any]]:
        return [output.numpy() for output in runner.run(inputs)]

    inputs = list(tensors_of(samples.draw(rows, signed)))
    together = run(inputs)

    # Not one bit of a row may change when all the others do.
    for row in (0, rows - 1):
        others = list(tensors_of(samples.draw(rows, signed)))
        if not signed and samples.takes_any_numbers():  # NaN shows through a ReLU that hides all numbers
            others = [other.fill(math.nan) if other.dtype.kind == "f" else other for other in others]
        for other, kept in zip(others, inputs, strict=True):
            other[row : row + 1].copy(kept[row : row + 1])
        if any(a[row].tobytes() != b[row].tobytes() for a, b in zip(together, run(others), strict=True)):
            return False

    # Nor may its place or the row count matter, though they can change the rounding.
    chosen = np.linspace(0, rows - 1, min(rows, _LARGEST_BLOCK)).astype(int)
    alone = [run([x[row : row + 1] for x in inputs]) for row in chosen]
    if not all(
        is_close(output[chosen], np.concatenate(parts))
        for output, *parts in zip(together, *alone, strict=True)
    ):
        return False
    return (
        not signed or all(map(_is_telling, together)) or keeps_rows_apart(runner, samples, rows, signed=False)
    )


def _is_telling(output: NDArray[Any]) -> bool:
    """A logarithm makes NaN of negative inputs, and ReLU makes zeros. Either could hide a fault."""
    return bool(np.isfinite(output).all() and output.all())


def is_close(a: NDArray[Any], b: NDArray[Any]) -> bool:
    precision = 4 * math.sqrt(np.finfo(a.dtype).eps) if a.dtype.kind == "f" else 0
    scale = float(np.abs(b[np.isfinite(b)]).max(initial=0))
    with np.errstate(all="ignore"):
        return np.allclose(a, b, rtol=0, atol=precision * scale, equal_nan=True)
