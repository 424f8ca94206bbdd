"""Finds out whether a model treats each row by itself, so that a few plans can serve any number of rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor, _Runner
from bigdl_lite.formats._export._file import encode, lay_out
from bigdl_lite.formats._export._samples import Samples
from bigdl_lite.formats._export._trace import Trace, View
from bigdl_lite.nn._activity import tensors_of

_LARGEST_BLOCK = 128
_CACHE_BYTES = 1 << 21


def plan_blocks(example: Trace, record: Callable[[int], Trace], samples: Samples) -> dict[int, Trace] | None:
    """Traces for 1, 2, 4 ... rows, or None if the rows aren't independent."""
    if not all(view.shape and view.shape[0] == example.inputs[0].shape[0] for view in example.inputs):
        return None
    # A block's tensors should stay in the cache, unless reading the weights again would cost more.
    weights = {buffer.contents for _, buffer in example.uses() if buffer.contents}
    budget = max(_CACHE_BYTES, sum(map(len, weights)))
    try:
        blocks, rows = {1: record(1)}, 1
        while rows < _LARGEST_BLOCK and 2 * lay_out(blocks[rows])[1] <= budget:
            rows *= 2
            blocks[rows] = record(rows)
        traces = {3: record(3), example.inputs[0].shape[0]: example} | blocks
    except Exception:  # the model takes the example, so whatever it raises here is about the row count
        return None

    traces[1] = blocks[1] = _with_row_dimension(blocks[1], traces[3])
    for rows, trace in traces.items():
        expected = [(view.dtype, (rows, *view.shape[1:])) for view in traces[3].outputs]
        if [(view.dtype, view.shape) for view in trace.outputs] != expected:
            return None
        if trace.draw_count() != rows * traces[1].draw_count():
            return None
    runner = _Runner(encode({rows: trace.without_noise() for rows, trace in traces.items()}))
    trials = [(rows, signed) for rows in traces if rows > 1 for signed in (False, True)]
    return blocks if all(_keeps_rows_apart(runner, samples, *trial) for trial in trials) else None


def _with_row_dimension(single: Trace, several: Trace) -> Trace:
    """Layers such as Squeeze and View drop the first dimension when there is one row."""
    outputs = list(single.outputs)
    for index, (view, model) in enumerate(zip(single.outputs, several.outputs, strict=False)):
        if math.prod(view.shape) == math.prod(model.shape[1:]):
            outputs[index] = View.contiguous(view.buffer, view.dtype, (1, *model.shape[1:]), view.offset)
    return replace(single, outputs=outputs)


def _keeps_rows_apart(runner: _Runner, samples: Samples, rows: int, signed: bool) -> bool:
    def run(inputs: list[Tensor]) -> list[NDArray[Any]]:
        return [output.numpy() for output in runner.run(inputs)]

    inputs = list(tensors_of(samples.draw(rows, signed)))
    together = run(inputs)

    # Not one bit of a row may change when all the others do.
    for row in (0, rows - 1):
        others = list(tensors_of(samples.draw(rows, signed)))
        for other, kept in zip(others, inputs, strict=True):
            other[row : row + 1].copy(kept[row : row + 1])
        if any(a[row].tobytes() != b[row].tobytes() for a, b in zip(together, run(others), strict=True)):
            return False

    # Nor may its place or the row count matter, though they can change the rounding.
    chosen = np.linspace(0, rows - 1, min(rows, _LARGEST_BLOCK)).astype(int)
    alone = [run([x[row : row + 1] for x in inputs]) for row in chosen]
    return all(
        _close(output[chosen], np.concatenate(parts)) for output, *parts in zip(together, *alone, strict=True)
    )


def _close(a: NDArray[Any], b: NDArray[Any]) -> bool:
    precision = 4 * math.sqrt(np.finfo(a.dtype).eps) if a.dtype.kind == "f" else 0
    scale = float(np.abs(b[np.isfinite(b)]).max(initial=0))
    with np.errstate(all="ignore"):
        return np.allclose(a, b, rtol=0, atol=precision * scale, equal_nan=True)
