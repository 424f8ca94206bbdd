"""Lays traces out in a workspace and writes them as the file that docs/c-api.md describes."""

import bisect
import struct

import numpy as np

from bigdl_lite.formats._export._trace import Buffer, Trace, View

_VERSION = 1
_ALIGNMENT = 64
_CONSTANTS, _WORKSPACE = range(2)
_DTYPES = ["float32", "float64", "int32", "int64"]


def _aligned(nbytes: int) -> int:
    return nbytes + -nbytes % _ALIGNMENT


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def lay_out(trace: Trace) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the workspace's size. Each takes the first gap that is free for its life."""
    last_use = {buffer: time for time, buffer in trace.uses()}
    offsets: dict[Buffer, int] = {}
    live: list[tuple[int, int, int]] = []  # start, end and last use, by start
    size = 0
    for time, buffer in trace.uses():
        if buffer.contents is not None or buffer in offsets:
            continue
        live = [block for block in live if block[2] >= time]
        offset, nbytes = 0, _aligned(buffer.nbytes)
        for start, end, _ in live:
            if offset + nbytes <= start:
                break
            offset = end
        bisect.insort(live, (offset, offset + nbytes, last_use[buffer]))
        offsets[buffer] = offset
        size = max(size, offset + nbytes)
    return offsets, size


def _encode_plan(rows: int, trace: Trace, constants: dict[bytes, int]) -> bytes:
    offsets, size = lay_out(trace)

    def encode_view(view: View) -> bytes:
        contents = view.buffer.contents
        area, start = (
            (_WORKSPACE, offsets[view.buffer]) if contents is None else (_CONSTANTS, constants[contents])
        )
        offset = start + max(view.offset * view.dtype.itemsize - view.buffer.skipped, 0)
        if 0 in view.shape:  # an output that an op does without must not seem to write to the constants
            area, offset = _WORKSPACE, 0
        return _words(
            area, offset, _DTYPES.index(view.dtype.name), len(view.shape), *view.shape, *view.strides
        )

    parts = [_words(rows, size, len(trace.steps)), *map(encode_view, trace.inputs + trace.outputs)]
    for step in trace.steps:
        parts.append(struct.pack("<32sqq", step.op.encode(), len(step.operands), len(step.scalars)))
        parts += map(encode_view, step.operands)
        parts.append(struct.pack(f"<{len(step.scalars)}d", *step.scalars))
    return b"".join(parts)


def seal(body: bytes) -> bytes:
    """Puts the magic, version, size and checksum before the rest of a file."""
    words = np.frombuffer(body, "<u8")
    factors = np.arange(9, 9 + 2 * len(words), 2, dtype=np.uint64)
    checksum = int(np.dot(words ^ (words >> np.uint64(32)), factors))
    return struct.pack("<8sqqQ", b"BDLMODEL", _VERSION, 32 + len(body), checksum) + body


def encode(plans: dict[int, Trace]) -> bytes:
    """A file with a plan for each row count, or with one for 0 rows, which means a fixed shape."""
    constants: dict[bytes, int] = {}
    size = 0
    for trace in plans.values():
        for _, buffer in trace.uses():
            if buffer.contents is not None and buffer.contents not in constants:
                constants[buffer.contents] = size
                size += _aligned(len(buffer.contents))
    first = next(iter(plans.values()))
    parts = [_words(size, len(first.inputs), len(first.outputs), len(plans))]
    for contents in constants:
        parts += [contents, bytes(-len(contents) % _ALIGNMENT)]
    parts += [_encode_plan(rows, plans[rows], constants) for rows in sorted(plans)]
    return seal(b"".join(parts))
