"""Frees the batch dimension, by working out the trace for more rows than any tensor could have.

In that trace, each size, stride and offset is `per_row * ROWS + rest`, and no other two numbers give it. So
the translation computes with plain integers, and only `split` needs to know that one of them is a symbol.
"""

from collections.abc import Callable
from dataclasses import replace

from bigdl_lite._plan.trace import Buffer, BufferView, Trace

ROWS = 2**127 - 1  # a prime, so that it has no divisor in common with a true size
LARGEST = 2**62
TRIED = 11, 13, 22  # rare as sizes, since a layer may take one that it knows for a sample's


def split(number: int) -> tuple[int, int]:
    """`per_row` and `rest`."""
    per_row, rest = divmod(number + LARGEST, ROWS)
    if abs(per_row) > LARGEST or rest > 2 * LARGEST:
        raise ValueError("a size is not linear in the number of rows")
    return per_row, rest - LARGEST


def fit(traces: list[Trace]) -> Callable[[int], Trace]:
    """From the traces for the `TRIED` counts, the one for any count. It raises if they differ in more."""
    first, second = traces[:2]
    for steps in zip(*(trace.steps for trace in traces), strict=False):
        if len({(step.op, repr(step.scalars)) for step in steps}) > 1:
            raise ValueError(f"the work of {steps[0].layer} differs in more than its sizes")
    if first.outline() != second.outline():
        raise ValueError("the model's work differs in more than its sizes")
    partners = {view: other for (_, view), (_, other) in zip(first.uses(), second.uses(), strict=True)}

    def trace_for(rows: int) -> Trace:
        buffers: dict[Buffer, Buffer] = {}

        def number(a: int, b: int) -> int:
            return a + (b - a) // (TRIED[1] - TRIED[0]) * (rows - TRIED[0])

        def view(a: BufferView) -> BufferView:
            b = partners[a]
            buffer = replace(a.buffer, nbytes=number(a.buffer.nbytes, b.buffer.nbytes))
            shape, strides = tuple(map(number, a.shape, b.shape)), tuple(map(number, a.strides, b.strides))
            return BufferView(
                buffers.setdefault(a.buffer, buffer), number(a.offset, b.offset), a.dtype, shape, strides
            )

        return first.with_views(view)

    if not all(are_alike(trace_for(rows), trace) for rows, trace in zip(TRIED, traces, strict=True)):
        raise ValueError("the model's sizes don't grow by the same amount for each row")
    return trace_for


def are_alike(a: Trace, b: Trace) -> bool:
    return a.outline() == b.outline() and all(
        (x.buffer.nbytes, x.offset, x.shape) == (y.buffer.nbytes, y.offset, y.shape)
        and x.has_strides(y.strides)
        for (_, x), (_, y) in zip(a.uses(), b.uses(), strict=True)
    )
