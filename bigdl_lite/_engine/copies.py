"""A replica stands in for a layer at one more use: the same weights and settings, but its own call state."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from functools import partial
from types import MethodType, SimpleNamespace
from typing import Any

import numpy as np

from bigdl_lite._core import Tensor, empty_buffers, from_numpy, is_weights
from bigdl_lite._engine.state import mark_weights_of, settings, walk

_LARGE_BYTES = 1 << 18
_PLAIN = {bool, int, float, str, type(None)}


class Replicated:
    """A base for other things that hold layers or call state, and that a replica so needs its own copy of."""


class _Log(list[Any]):
    """A prediction's copy of a list. What is appended is a record for the user, and reaches the original."""

    def __init__(self, original: list[Any]) -> None:
        super().__init__(original)
        self.original = original

    def append(self, item: Any) -> None:
        super().append(item)
        self.original.append(item)


@dataclass
class Copier:
    """Copies containers, arrays and helper objects, each once. All else is shared."""

    predicts: bool = False
    borrows: bool = False
    """Large arrays are mostly constants: take read-only views of them, and let a write fail."""
    has_borrowed: bool = False
    copies: dict[int, Any] = field(default_factory=dict)

    def own_attributes(self, holder: object, skipped: set[str]) -> None:
        attributes, home = vars(holder), type(holder).__module__
        attributes.update(
            {name: self.own(each, home) for name, each in attributes.items() if name not in skipped}
        )

    def own(self, value: Any, home: str = "") -> Any:
        """Objects whose class is from the Python module `home` are the layer's helpers."""
        if id(value) in self.copies:
            return self.copies[id(value)]
        if isinstance(value, Tensor | np.ndarray):
            return self.copies.setdefault(id(value), self._array(value))
        if isinstance(value, MethodType):
            return MethodType(value.__func__, self.own(value.__self__, home))
        if isinstance(value, partial):
            return partial(self.own(value.func, home), *self.own(value.args, home), **value.keywords)
        if isinstance(value, tuple) and not _PLAIN.issuperset(map(type, value)):
            items = [self.own(item, home) for item in value]
            return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        if isinstance(value, list | dict):
            return self._container(value, home)
        is_helper = type(value).__module__ == home and not home.startswith("bigdl_lite.")
        if isinstance(value, Replicated | SimpleNamespace) or (is_helper and hasattr(value, "__dict__")):
            twin = self.copies[id(value)] = copy.copy(value)
            if twin is not value:  # as an enum's member is
                self.own_attributes(twin, set())
            return twin
        return value

    def _array(self, value: Any) -> Any:
        is_tensor = isinstance(value, Tensor)
        if is_weights(value) if is_tensor else not (value.flags.writeable and value.flags.owndata):
            return value
        size = value.n_element() if is_tensor else value.size
        if not self.borrows or size * value.dtype.itemsize < _LARGE_BYTES:
            return value.clone() if is_tensor else value.copy()
        self.has_borrowed, view = True, np.asanyarray(value).view()
        view.flags.writeable = False
        return from_numpy(view) if is_tensor else view

    def _container(self, value: Any, home: str) -> Any:
        twin: Any = _Log(value) if self.predicts and type(value) is list else copy.copy(value)
        self.copies[id(value)], is_dict = twin, isinstance(twin, dict)
        if not _PLAIN.issuperset(map(type, twin.values() if is_dict else twin)):
            for key in list(twin) if is_dict else range(len(twin)):
                twin[key] = self.own(twin[key], home)
        return twin


REDIRECTED = ("_backward", "update_grad_input", "acc_grad_parameters")  # see _repeats.py
_RESULTS = {"output": False, "grad_input": False}


def _call_buffers(module: Any) -> dict[str, bool]:
    """Whether each is persistent. A user's further buffers may hold what outlasts a call, such as a cache."""
    return module._buffers if module._is_ours else _RESULTS


def forget_call(module: Any, from_pool: bool = False, buffers: dict[str, bool] | None = None) -> None:
    """Give it new buffers: the old ones may be the caller's input, or an earlier call's state."""
    empty_buffers(vars(module), buffers or _call_buffers(module), from_pool)
    module._input_shapes = None
    if module._replicas is not None:
        module._replicas = {}
    if module._is_redirected:
        forget_redirection(module)


def forget_redirection(module: Any) -> None:
    for name in *REDIRECTED, "_is_redirected":
        vars(module).pop(name, None)  # a copy that another thread took meanwhile lacks some


def shallow(module: Any) -> Any:
    twin = object.__new__(type(module))
    twin.__dict__ = vars(module).copy()
    return twin


def snapshots(module: Any, copier: Copier) -> dict[Any, Any]:
    """For the module and each within it, a replica with the state of its last call."""
    twins = {each: shallow(each) for each in walk(module)}
    for each, twin in twins.items():
        mark_weights_of(each)
        copier.copies[id(each)] = twin
    for twin in twins.values():
        copier.own_attributes(twin, {"_replicas", *_call_buffers(twin)})
    return twins


def replica(module: Any, earlier: Any) -> Any:
    """For a further place. It takes over the buffers of that place's `earlier` replica, if there is one.

    Our containers replicate each child as they come to it. A user's code may reach any, so it gets them all.
    """
    twins = {module: shallow(module)} if module._is_ours else snapshots(module, Copier())
    donors = [] if earlier is None else [earlier] if module._is_ours else walk(earlier)
    donor_of = {settings(each): each for each in donors}
    for twin in twins.values():
        forget_call(twin)
        if donor := donor_of.get(settings(twin)):
            names = [name for name, persistent in _call_buffers(twin).items() if not persistent]
            vars(twin).update({name: getattr(donor, name) for name in [*names, "_replicas"]})
    return twins[module]


def private_copy(criterion: Any) -> Any:
    """For one more use, which leaves the original's state alone."""
    return Copier().own(criterion)


def whole_replica(model: Any) -> Any:
    """The same weights and settings, in layers with state and modes of their own."""
    twin: Any = snapshots(model, Copier())[model]
    return twin.clear_state()


def is_ours(model: Any) -> bool:
    """Whether no formula within it is a user's."""
    return all(module._is_ours for module in walk(model))
