"""Places a trace's buffers in one workspace, by their lifetimes."""

import bisect

from bigdl_lite._plan.trace import Buffer, Trace

_ALIGNMENT = 64


def aligned(nbytes: int) -> int:
    return nbytes + -nbytes % _ALIGNMENT


def lay_out(trace: Trace) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the workspace's size. Each takes the first gap that is free for its life."""
    last_use = {view.buffer: time for time, view in trace.uses()}
    offsets: dict[Buffer, int] = {}
    live: list[tuple[int, int, int]] = []  # start, end and last use, by start
    size = 0
    for time, (buffer, *_) in trace.uses():
        if buffer.constant or buffer in offsets:
            continue
        live = [block for block in live if block[2] >= time]
        offset, nbytes = 0, aligned(buffer.nbytes)
        for start, end, _ in live:
            if offset + nbytes <= start:
                break
            offset = end
        bisect.insort(live, (offset, offset + nbytes, last_use[buffer]))
        offsets[buffer] = offset
        size = max(size, offset + nbytes)
    return offsets, size
