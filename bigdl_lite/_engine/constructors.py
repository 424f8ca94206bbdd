"""Notes the arguments that a user's constructor got, so that a model file can make the layer again.

A declared layer needs no note, since it keeps each argument under its name.
"""

import functools
import random
import types
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_PLAIN = bool, int, float, str, bytes, type(None), range, slice
_NUMERIC = np.ndarray, np.generic, np.dtype, np.random.Generator, np.random.RandomState, random.Random
_DEEPEST = 16  # what is deeper holds itself


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    named: dict[str, Any]


@dataclass(frozen=True)
class NotKept:
    """Replaces an argument that no file can hold, so that it doesn't keep the layer from being pickled."""

    kind: str


def _kept(value: Any, base: type, depth: int = 0) -> Any:
    """Collections are copied, since the constructor or its caller may change them. Arrays are not."""
    kind = type(value)
    if kind in _PLAIN or isinstance(value, (base, *_NUMERIC)) or kind.__module__.startswith("bigdl_lite."):
        return value
    if isinstance(value, type) and issubclass(value, (base, np.generic)):
        return value
    if depth < _DEEPEST and kind in (list, tuple, set, frozenset):
        return kind(_kept(each, base, depth + 1) for each in value)
    if depth < _DEEPEST and kind in (dict, OrderedDict):
        return kind(_kept(list(value.items()), base, depth))
    if depth < _DEEPEST and kind is types.SimpleNamespace:
        return kind(**_kept(vars(value), base, depth))
    return NotKept(kind.__name__)


def noting_arguments(constructor: Callable[..., None], base: type) -> Callable[..., None]:
    """Wrap the `__init__` of a subclass of `base`, which is Module. Only the outermost one is noted."""

    @functools.wraps(constructor)
    def __init__(self: Any, /, *positional: Any, **named: Any) -> None:
        if type(self).__init__ is not __init__:
            return constructor(self, *positional, **named)
        arguments = Arguments(_kept(positional, base), _kept(named, base))
        constructor(self, *positional, **named)
        if "_layer_settings" in vars(self):  # or else its first call says what it forgot
            self._layer_settings.arguments = arguments
        return None

    return __init__
