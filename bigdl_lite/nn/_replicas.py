"""A replica stands in for a layer at one more use: the same weights and settings, but its own call state."""

from __future__ import annotations

import copy
from types import MethodType
from typing import Any, TypeVar

import numpy as np

from bigdl_lite._core import Tensor, empty_buffers, instances_among, is_weights
from bigdl_lite.nn._state import ModuleState, buffer_names, mark_weights_of, settings, walk

_Value = TypeVar("_Value")
REDIRECTED = ("_backward", "update_grad_input", "acc_grad_parameters")  # see _repeats.py


class Replicated:
    """A base for other things that hold layers or call state, and that a replica so needs its own copy of."""


def forget_call(module: Any, from_pool: bool = False) -> None:
    """Give it new buffers: the old ones may be the caller's input, or an earlier call's state."""
    empty_buffers(vars(module), from_pool)
    module._input_shapes = None
    if module._replicas is not None:
        module._replicas = {}
    if module._is_redirected:
        forget_redirection(module)


def forget_redirection(module: Any) -> None:
    for name in (*REDIRECTED, "_is_redirected") if module._is_redirected else ():
        delattr(module, name)


def replica(module: Any, predicts: bool = False, earlier: Any = None) -> Any:
    """With `predicts` it is in evaluation mode. It takes over the buffers of an `earlier` replica.

    Our containers replicate each child as they come to it. A user's code may reach any, so it gets them all.
    """
    twins = (_shallow(module),) if module._is_ours else _deep(module)
    for twin in twins:
        forget_call(twin, predicts and twin._is_ours)
        twin._training &= not predicts
    if earlier is not None:
        spares = {settings(each): each for each in ((earlier,) if module._is_ours else walk(earlier))}
        for twin in twins:
            if spare := spares.get(settings(twin)):
                vars(twin).update(
                    {name: getattr(spare, name) for name in buffer_names(spare, persistent=False)}
                )
                twin._replicas = spare._replicas
    return twins[0]


def snapshot(module: Any) -> Any:
    """A replica with the state of the module's last call."""
    twins = _deep(module)
    for twin in twins:
        forget_redirection(twin)
    return twins[0]


def private_copy(value: _Value) -> _Value:
    """A `Replicated` thing for one more use."""
    return _own(value, {})  # type: ignore[no-any-return]


def _shallow(module: Any) -> Any:
    twin = object.__new__(type(module))
    twin.__dict__ = vars(module).copy()
    return twin


def _deep(module: Any) -> list[Any]:
    originals = list(walk(module))
    for each in originals:
        mark_weights_of(each)
    twins = [_shallow(each) if each._is_ours else copy.copy(each) for each in originals]
    copies = dict(zip(map(id, originals), twins, strict=True))
    for twin in twins:
        _own_attributes(twin, copies, {"_replicas", "_parameters", "_buffers", *twin._buffers})
    return twins


def _own_attributes(holder: object, copies: dict[int, Any], skipped: set[str]) -> None:
    attributes = vars(holder)
    attributes.update(
        {name: _own(value, copies) for name, value in attributes.items() if name not in skipped}
    )


def _own(value: Any, copies: dict[int, Any]) -> Any:
    """An attribute's value for a replica. A Tensor that was never declared may be a call's state."""
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, Tensor) and not is_weights(value):
        return copies.setdefault(id(value), value.clone())
    if type(value) is np.ndarray and value.flags.writeable and value.flags.owndata:
        return copies.setdefault(id(value), value.copy())
    if isinstance(value, MethodType) and id(value.__self__) in copies:
        return MethodType(value.__func__, copies[id(value.__self__)])
    if isinstance(value, Replicated):
        twin = copies[id(value)] = copy.copy(value)
        _own_attributes(twin, copies, set())
        return twin
    if not isinstance(value, list | tuple | dict) or not instances_among({"all": value}, _WITH_STATE):
        return value
    if isinstance(value, tuple):
        items = [_own(item, copies) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    rebuilt = copies[id(value)] = copy.copy(value)
    for key in list(rebuilt) if isinstance(rebuilt, dict) else range(len(rebuilt)):
        rebuilt[key] = _own(rebuilt[key], copies)
    return rebuilt


_WITH_STATE = (Tensor, ModuleState, Replicated, MethodType)
