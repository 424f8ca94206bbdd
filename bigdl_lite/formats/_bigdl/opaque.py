"""Values that no file can hold, such as functions, locks and objects of a user's own classes.

A loaded layer has those that its constructor makes. So saving checks that they are like the layer's own.
"""

import collections
import pickle
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from bigdl_lite import Tensor, _core, nn
from bigdl_lite._engine.labels import same_value

_EMPTY_CELL = types.CellType()


def name_of(value: Any) -> str:
    """A function's or class's own name, or else its type's."""
    is_named = isinstance(value, type | types.FunctionType | types.BuiltinFunctionType | types.MethodType)
    return str(value.__name__ if is_named else type(value).__name__)


def fields_of(value: object) -> dict[str, Any] | None:
    """The attributes of an object that is nothing but those, such as a dataclass. None for any other."""
    kind = type(value)
    is_ordinary = all(
        getattr(kind, name, None) is getattr(object, name, None)
        for name in ("__reduce_ex__", "__reduce__", "__getstate__", "__copy__")
    )
    if not is_ordinary or not hasattr(value, "__dict__"):
        return None
    match _reduced(value):
        case [_, [_], dict() | None, None, None]:  # its class and its attributes: no slots, and no items
            return vars(value)
    return None


def _reduced(value: object) -> Any:
    """What pickle would make it from, or None for the likes of a lock or an open file."""
    try:
        parts = value.__reduce_ex__(2)
    except (TypeError, RuntimeError, pickle.PicklingError):
        return None
    return parts if isinstance(parts, str) else [list(p) if isinstance(p, Iterator) else p for p in parts]


def _parts(value: Any) -> Any:
    """What decides how it behaves."""
    if isinstance(value, types.FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or () if cell != _EMPTY_CELL]
        return [id(value.__code__), captured, value.__defaults__, value.__kwdefaults__]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, type | types.ModuleType):
        return value.__name__
    return _reduced(value)


class Comparison:
    """Holds the opaque values of a layer against those that its constructor has made for another."""

    def __init__(self, layer: nn.Module, other: nn.Module) -> None:
        self._assumed: dict[tuple[int, int], object] = {(id(layer), id(other)): None}

    def alike(self, a: Any, b: Any) -> bool:
        """A value that holds a further layer or a weight is like no other: loading replaces those."""
        if a is b or (id(a), id(b)) in self._assumed:
            return True
        self._assumed[id(a), id(b)] = a, b  # which ends a cycle, and keeps the ids in use
        if type(a) is not type(b) or isinstance(a, nn.Module):
            return False
        if isinstance(a, Tensor) and _core.keeps_ties(b):
            return False
        if isinstance(a, Tensor | np.ndarray | int | str | bytes | set | frozenset):
            return bool(same_value(a, b))
        if isinstance(a, float):
            return repr(a) == repr(b)
        if isinstance(a, dict):
            return self.alike(list(a.items()), list(b.items()))
        if isinstance(a, list | tuple | collections.deque):
            return len(a) == len(b) and all(map(self.alike, a, b))
        return self.alike(_parts(a), _parts(b))
