"""A user's layer may keep a call's state in any attribute, so its replica needs copies of them."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from functools import partial
from types import MethodType, SimpleNamespace
from typing import Any

import numpy as np

from bigdl_lite._core import Tensor, from_numpy, is_weights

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
