"""Reusing buffers that mirror a Tensor or a table."""

from collections.abc import Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, is_exclusive
from bigdl_lite.nn._activity import Activity


def shaped_like(buffer: Activity, model: Activity) -> Activity:
    """Tensors with the model's nesting, shapes and types, and any contents: the buffer's where they fit."""
    if isinstance(model, Tensor):
        fits = isinstance(buffer, Tensor) and buffer.dtype == model.dtype
        return (buffer if fits else model.empty_instance()).resize_as(model)
    spare = buffer if isinstance(buffer, list) else []
    return [shaped_like(spare[i] if i < len(spare) else None, item) for i, item in enumerate(model)]


def reshaped(buffer: Activity, tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """A view of a contiguous Tensor, or else a copy, in the buffer if that is no view of anything."""
    if tensor.is_contiguous():
        return tensor.view(shape)
    fits = isinstance(buffer, Tensor) and buffer.dtype == tensor.dtype and is_exclusive(buffer)
    return _ops.copy((buffer if fits else tensor.empty_instance()).resize(shape), tensor)


def add_up(buffer: Activity, terms: Sequence[Activity]) -> Activity:
    """The sum of activities of one shape, in the buffer's memory where it fits."""
    total = shaped_like(buffer, terms[0])
    _add_into(total, terms)
    return total


def _add_into(total: Activity, terms: Sequence[Activity]) -> None:
    if not isinstance(total, Tensor):
        for part, *entries in zip(total, *terms, strict=True):
            _add_into(part, entries)
    elif len(terms) == 1:
        _ops.copy(total, terms[0])
    else:
        partial = terms[0]
        for term in terms[1:]:
            partial = _ops.add(total, partial, term)
