"""What `bigdl_type` means, and making a model or a criterion float64 after it was built."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

import numpy as np

from bigdl_lite import Tensor, _core, _engine, nn
from bigdl_lite._engine import weights

_Module = TypeVar("_Module", bound=nn.Module)
_FLOAT, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


def is_double(bigdl_type: object) -> bool:
    """As in BigDL, a value that means nothing is passed over."""
    if isinstance(bigdl_type, str):
        return bigdl_type.lower() in ("double", "float64")
    return bigdl_type is np.float64 or (isinstance(bigdl_type, np.dtype) and bigdl_type == _DOUBLE)


def dtype_for(bigdl_type: object) -> np.dtype[Any]:
    return _DOUBLE if is_double(bigdl_type) else _FLOAT


def _as_double(value: Any, copies: dict[object, tuple[Tensor, Tensor]]) -> Any:
    """`copies` has each old weight and its new one by the old one's memory, so that tied ones stay tied."""
    if type(value) is list:
        return [_as_double(each, copies) for each in value]
    if not isinstance(value, Tensor) or value.dtype != _FLOAT:
        return value
    new = Tensor(value.numpy(), dtype=_DOUBLE) if value.n_element() else Tensor(dtype=_DOUBLE)
    if not _core.keeps_ties(value):
        return new
    return copies.setdefault(weights.layout(value), (value, _core.keep_ties(new)))[1]


def _widen_attributes(holder: Any, copies: dict[object, tuple[Tensor, Tensor]]) -> None:
    vars(holder).update(
        {name: _as_double(value, copies) for name, value in vars(holder).items()}, dtype=_DOUBLE
    )


def widened(module: _Module, bigdl_type: object = "float") -> _Module:
    """The module itself, all of which is now float64 if `bigdl_type` or any part of it asks for that."""
    modules = list(_engine.walk(module))
    narrow = [each for each in modules if each.dtype != _DOUBLE]
    if narrow and (is_double(bigdl_type) or len(narrow) < len(modules)):
        module.clear_state()
        copies: dict[object, tuple[Tensor, Tensor]] = {}
        for each in narrow:
            _widen_attributes(each, copies)
    return module


def widened_criterion(criterion: nn.Criterion, bigdl_type: object) -> nn.Criterion:
    """For "double" a copy in float64, since the criterion may serve other models too."""
    if not is_double(bigdl_type) or criterion.dtype == _DOUBLE:
        return criterion
    copied = copy.copy(criterion)
    _widen_attributes(copied, {})
    for name, value in list(vars(copied).items()):
        if isinstance(value, nn.Module):
            setattr(copied, name, widened(copy.deepcopy(value), bigdl_type))
        elif isinstance(value, nn.Criterion):
            setattr(copied, name, widened_criterion(value, bigdl_type))
    if isinstance(copied, nn.MultiCriterion | nn.ParallelCriterion):
        copied.criterions = [widened_criterion(term, bigdl_type) for term in copied.criterions]
    return copied
