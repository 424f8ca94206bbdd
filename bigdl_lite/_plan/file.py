"""Writes traces as the file that docs/c-api.md describes."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from bigdl_lite._core import Tensor, _file_checksum
from bigdl_lite._plan.trace import BufferView, Constant, Trace
from bigdl_lite._plan.workspace import aligned, lay_out

_VERSION = 2
_HEADER = struct.Struct("<8sqqQqqqq")
_CHECKSUM_WORD = 3
_MOST_IN_SIGNATURE, _LARGEST_WORKSPACE, _MOST_ELEMENTS_PER_BYTE = 4096, 2**40, 4096  # see csrc/model/parse.c
_CONSTANTS, _WORKSPACE = range(2)
_DTYPES = {np.dtype(name): code for code, name in enumerate(["float32", "float64", "int32", "int64"])}


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def require_signature_size(kind: str, count: int) -> None:
    if not 1 <= count <= _MOST_IN_SIGNATURE:
        hint = ": join them into fewer tensors" if count else ""
        raise ValueError(
            f"the model has {count:,} {kind}s, "
            f"and an exported one may have from 1 to {_MOST_IN_SIGNATURE:,}{hint}"
        )


def _require_loadable(trace: Trace, workspace_bytes: int, constant_bytes: int) -> None:
    """The loader's own refusals could name only a place in the file."""
    if workspace_bytes > _LARGEST_WORKSPACE:
        raise ValueError(
            f"the model needs {workspace_bytes:,} bytes of workspace, and an exported one may have 2^40: "
            "give a smaller example"
        )
    for step in trace.steps:
        elements = max(math.prod(filter(None, view.shape)) for view in step.operands)
        if elements // _MOST_ELEMENTS_PER_BYTE > workspace_bytes + constant_bytes:
            raise ValueError(
                f"{step.layer}: cannot be exported: it repeats a tensor to {elements:,} elements, and a file "
                f"allows {_MOST_ELEMENTS_PER_BYTE:,} for each byte of the model's memory: repeat it less"
            )


def _encode_plan(rows: int, trace: Trace, constants: dict[Constant, int], constant_bytes: int) -> bytes:
    offsets, size = lay_out(trace)
    _require_loadable(trace, size, constant_bytes)

    def encode_view(view: BufferView) -> bytes:
        constant = view.buffer.constant
        area, start = (_CONSTANTS, constants[constant]) if constant else (_WORKSPACE, offsets[view.buffer])
        offset = start + view.first_byte()
        if 0 in view.shape:  # an output that an op does without must not seem to write to the constants
            area, offset = _WORKSPACE, 0
        return _words(area, offset, _DTYPES[view.dtype], len(view.shape), *view.shape, *view.strides)

    parts = [_words(rows, size, len(trace.steps)), *map(encode_view, trace.inputs + trace.outputs)]
    for step in trace.steps:
        parts.append(struct.pack("<32sqq", step.op.encode(), len(step.operands), len(step.scalars)))
        parts += map(encode_view, step.operands)
        parts.append(struct.pack(f"<{len(step.scalars)}d", *step.scalars))
    return b"".join(parts)


def encode(plans: dict[int, Trace], names: Sequence[str] = (), nesting: str = "") -> Tensor:
    """A file's words, with a plan for each row count, or with one for 0 rows, which means a fixed shape."""
    plans, first = dict(sorted(plans.items())), next(iter(plans.values()))
    constants: dict[Constant, int] = {}
    size = 0
    for trace in plans.values():
        for _, view in trace.uses():
            if (constant := view.buffer.constant) and constant not in constants:
                constants[constant] = size
                size += aligned(constant.nbytes)
    texts = [*(names or [""] * len(first.inputs + first.outputs)), nesting]
    texts += [step.layer.replace("\0", " ") for trace in plans.values() for step in trace.steps]
    rest = b"".join(_encode_plan(rows, trace, constants, size) for rows, trace in plans.items())
    rest += "".join(f"{text}\0" for text in texts).encode(errors="replace")

    file = Tensor(-(-(_HEADER.size + size + len(rest)) // 8), dtype="int64")
    contents, counts = file.numpy().view(np.uint8), (len(first.inputs), len(first.outputs), len(plans))
    _HEADER.pack_into(contents.data, 0, b"BDLMODEL", _VERSION, len(contents), 0, size, *counts)
    body = contents[_HEADER.size :]
    for constant, start in constants.items():
        body[start : start + constant.nbytes] = constant.read().reshape(-1).view(np.uint8)
    body[size : size + len(rest)] = np.frombuffer(rest, np.uint8)
    contents.view("<u8")[_CHECKSUM_WORD] = _file_checksum(file)
    return file
