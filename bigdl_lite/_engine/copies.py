"""The one rule for copying a layer, for a prediction, a further place or a further call.

A *replica* shares its layer's parameters, persistent buffers and settings. We know where our layers keep a
call's state, so theirs just gets new buffers. A user's layer may keep it anywhere, and is deep-copied.
A *snapshot* is a replica that takes over the state of the last call.
"""

from __future__ import annotations

import copy
import gc
import logging
import pickle
import random
import types
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from bigdl_lite._core import Generator, Tensor, _whole_storage, is_read_only, keep_ties, read_only
from bigdl_lite._engine.calls import Pass, forget_call, instances_among
from bigdl_lite._engine.state import ModuleState, children, settings, shared_names, stored_names, walk
from bigdl_lite._engine.views import move_views

_PLAIN = {bool, int, float, str, bytes, type(None)}
_CODE = type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, logging.Logger, np.dtype
_STREAMS = Generator, np.random.Generator, np.random.RandomState, random.Random  # copies would draw alike
_OF_THE_ENGINE = {"_layer_settings", "_training", "_parameters", "_buffers", "_filled_buffers"}
_OF_THE_ENGINE |= {"_last_call", "_replicas", "output", "grad_input"}


def has_our_formulas(layer: Any) -> bool:
    return layer._is_ours and "update_output" not in vars(layer)


def lasting_buffers(layers: Iterable[Any]) -> list[Any]:
    """The buffers that a later call refills in place. Only users' layers have such: see `forget_call`."""
    return [
        getattr(layer, name)
        for layer in layers
        if not layer._is_ours
        for name in layer._buffers.keys() - {"output", "grad_input"}
    ]


def shallow(module: Any) -> Any:
    copied = object.__new__(type(module))
    copied.__dict__ = vars(module).copy()
    return copied


def _own_names(module: Any) -> list[str]:
    """The attributes that a copy of this layer can't share with it."""
    attributes = vars(module)
    if has_our_formulas(module):
        if module._replicas is None:
            return []
        holders = [name for name in attributes.keys() - _OF_THE_ENGINE if name not in module._buffers]
        return [name for name in holders if _holds_layers(attributes[name])]
    shared = {*_OF_THE_ENGINE, *shared_names(module)}
    return [name for name, value in attributes.items() if name not in shared and type(value) not in _PLAIN]


def _holds_layers(value: object) -> bool:
    """Directly, or as a graph's nodes do."""
    first = value[0] if isinstance(value, list) and value else value
    return hasattr(first, "module") or bool(instances_among({"": value}, ModuleState, "none"))


def _cannot_be_copied(value: object) -> bool:
    """Such as a lock or an open file."""
    if isinstance(value, list | tuple | dict | set | types.MethodType):
        return False
    try:
        value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except (TypeError, RuntimeError, pickle.PicklingError):
        return True
    return False


class _Copied(NamedTuple):
    layers: dict[Any, Any]
    """The copies, by their originals."""
    memo: dict[int, Any]
    """For `deepcopy`. It holds the copies."""
    unshared: list[Tensor]
    """The originals' Tensors that were copied."""


def _copy_within(root: object, protects: bool = False) -> _Copied:
    """Copy each layer that can be reached from the root."""
    copies: dict[Any, Any] = {}
    memo: dict[int, Any] = {}
    tensors: dict[object, list[Tensor]] = defaultdict(list)  # by storage
    owned: list[tuple[Any, str]] = []
    seen, waiting = set(), [root]
    while waiting:
        value = waiting.pop()
        if type(value) in _PLAIN or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, ModuleState):
            copied = copies[value] = memo[id(value)] = shallow(value)
            names = _own_names(value)
            owned += [(copied, name) for name in names]
            waiting += [vars(value)[name] for name in names]
        elif isinstance(value, Tensor):
            tensors[value._memory[0]].append(value)
        elif isinstance(value, _CODE + _STREAMS) or (
            isinstance(value, np.ndarray) and not value.flags.writeable
        ):
            memo[id(value)] = value
        elif hasattr(value, "__deepcopy__"):
            continue
        elif _cannot_be_copied(value):
            memo[id(value)] = value
        else:
            waiting += gc.get_referents(value)

    if owned or not copies or tensors or protects:
        _share_stored(copies, tensors, memo)
    unshared = [view for views in tensors.values() for view in views if id(view) not in memo]
    if protects:
        memo.update({key: read_only(value) for key, value in memo.items() if isinstance(value, Tensor)})
        owned += [(copied, name) for copied in copies.values() for name in shared_names(copied)]
    for copied, name in owned:
        vars(copied)[name] = copy.deepcopy(vars(copied)[name], memo)
    return _Copied(copies, memo, unshared)


def _share_stored(layers: Iterable[Any], tensors: dict[object, list[Tensor]], memo: dict[int, Any]) -> None:
    """What a layer stores is shared however it is reached, and so is every view of it."""
    storages = set()
    for layer in layers:
        for name in shared_names(layer):
            value = memo[id(getattr(layer, name))] = getattr(layer, name)
            if isinstance(value, Tensor):
                storages.add(value._memory[0])
    for storage, views in tensors.items():
        for view in views:
            if (storage is not None and storage in storages) or is_read_only(view):
                memo[id(view)] = view
            elif len(views) > 1:
                keep_ties(view)


def snapshot(module: Any) -> Any:
    """A replica with the state of the last call, for that call's backward."""
    copies, _, unshared = _copy_within(module)
    for copied in copies.values():
        call = copied._last_call = copied._last_call.copy()
        for child_call in [] if call.tape is None else call.tape.child_calls():
            child_call.module = copies.get(child_call.module, child_call.module)
    if unshared:  # the next call may refill these, and the tapes and outputs still have views of them
        memory = list(
            {each._memory[0]: _whole_storage(each) for each in unshared if each.n_element()}.values()
        )
        move_views(copies[module], memory, memory)
    if not has_our_formulas(module):
        copies[module]._last_call.replica_of = Originals(copies)
    return copies[module]


def replicas_within(model: Any, protects: bool = False) -> dict[Any, Any]:
    """A replica of the model and of each layer within it, by their originals.

    If it `protects` the model, the Tensors that they share with it are read-only in the replicas.
    """
    copies = _copy_within(model, protects).layers
    for copied in copies.values():
        forget_call(copied)
        copied._parameters, copied._buffers = dict(copied._parameters), dict(copied._buffers)
    return copies


def whole_replica(model: Any) -> Any:
    """The same weights and settings, in layers with state and modes of their own."""
    return replicas_within(model)[model]


def private_copy(criterion: Any) -> Any:
    """For one more use, which leaves the original's state alone."""
    return copy.deepcopy(criterion, _copy_within(criterion).memo)


class Originals:
    """Links the replicas of a user's layer, and of all within it, to the layers that they stand for."""

    def __init__(self, replicas: dict[Any, Any]) -> None:
        self.replicas = replicas
        self._before = {
            layer: vars(copied).copy() for layer, copied in replicas.items() if _may_change(layer)
        }

    def keep_stored(self) -> None:
        """Give the originals what the replicas have assigned to their parameters and persistent buffers.

        A layer that has just made its parameters or children, as in a first call, keeps all that it assigned.
        """
        for layer, before in self._before.items():
            copied = self.replicas[layer]
            changed = {name for name, value in vars(copied).items() if before.get(name, before) is not value}
            changed -= _OF_THE_ENGINE
            if not changed:
                continue
            if _size(copied) > _size(layer):
                layer._parameters, layer._buffers = dict(copied._parameters), dict(copied._buffers)
            else:
                changed.intersection_update(stored_names(layer))
            for name in changed:
                before[name] = vars(layer)[name] = vars(copied)[name]


def _may_change(layer: Any) -> bool:
    return not has_our_formulas(layer) or any(layer._buffers.values())


def _size(layer: Any) -> int:
    return len(layer._parameters) + len(layer._buffers) + len(children(layer))


def replica(module: Any, from_pool: bool = False) -> Any:
    """Our containers replicate each child as they come to it. A user's layer gets all of them at once."""
    if has_our_formulas(module):
        copied = shallow(module)
        forget_call(copied, from_pool)
        return copied
    copies = replicas_within(module)
    copies[module]._last_call.replica_of = Originals(copies)
    return copies[module]


def for_place(child: Any, earlier: Any, now: Pass) -> Any:
    """What runs at a place of a container: the child itself, or a replica if this pass has used it already.

    The replica takes over the buffers of the place's `earlier` one.
    """
    is_ours = has_our_formulas(child)
    needed = (child,) if is_ours else list(walk(child))
    if now.taken.isdisjoint(needed):
        now.taken.update(needed)
        return child
    copied = replica(child)
    if is_ours and earlier is not None and settings(earlier) is settings(child):
        reused = [name for name, persistent in child._buffers.items() if not persistent]
        vars(copied).update({name: getattr(earlier, name) for name in [*reused, "_replicas"]})
    return copied
