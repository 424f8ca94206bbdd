"""Reusing buffers that mirror a Tensor or a table."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, from_numpy, is_exclusive
from bigdl_lite._engine.tables import Activity, map_tensors


@functools.lru_cache(256)
def constant(dtype: np.dtype[Any], value: float) -> Tensor:
    """One number, for ops to broadcast."""
    return from_numpy(np.array(value, dtype))


def zeros_like(model: Activity) -> Activity:
    """Views of one 0, not to be written."""
    return map_tensors(lambda entry: constant(entry.dtype, 0).expand(entry.shape), model)


def sum_back(grad_entry: Tensor, gradient: Tensor, factor: float = 1) -> Tensor:
    """The gradient of an operand that was paired or broadcast."""
    if grad_entry.n_element() == gradient.n_element():
        return _ops.scale(grad_entry, gradient, factor)
    return _ops.sum_to(grad_entry, gradient, alpha=factor)


def shaped_like(buffer: Activity, model: Activity) -> Activity:
    """Tensors with the model's nesting, shapes and types, and any contents: the buffer's where they fit."""
    if isinstance(model, Tensor):
        fits = isinstance(buffer, Tensor) and buffer.dtype == model.dtype
        return (buffer if fits else model.empty_instance()).resize_as(model)
    old = buffer if isinstance(buffer, list) else []
    return [shaped_like(old[i] if i < len(old) else None, item) for i, item in enumerate(model)]


def zeroed_like(buffer: Activity, model: Activity) -> Activity:
    """`shaped_like`, filled with zeros."""
    return map_tensors(Tensor.zero, shaped_like(buffer, model))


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
