"""From the traces for two row counts, the trace for any other, if sizes grow alike with each row."""

from dataclasses import replace

from bigdl_lite._plan.trace import Buffer, BufferView, Trace


def extrapolated(first: Trace, second: Trace, further_rows: int) -> Trace:
    """The trace for so many more rows than `first` has. `second` has one more, and the same outline."""
    partners = (view for _, view in second.uses())
    buffers: dict[Buffer, Buffer] = {}

    def number(a: int, b: int) -> int:
        return a + (b - a) * further_rows

    def view(a: BufferView) -> BufferView:
        b = next(partners)
        if a.buffer not in buffers:
            buffers[a.buffer] = replace(a.buffer, nbytes=number(a.buffer.nbytes, b.buffer.nbytes))
        shape = tuple(map(number, a.shape, b.shape))
        strides = tuple(map(number, a.strides, b.strides))
        return BufferView(buffers[a.buffer], number(a.offset, b.offset), a.dtype, shape, strides)

    return first.with_views(view)


def are_alike(a: Trace, b: Trace) -> bool:
    """Whether two traces do the same work on the same layouts."""
    if a.outline() != b.outline():
        return False
    return all(
        (x.buffer.nbytes, x.offset, x.shape) == (y.buffer.nbytes, y.offset, y.shape)
        and x.has_strides(y.strides)
        for (_, x), (_, y) in zip(a.uses(), b.uses(), strict=True)
    )
