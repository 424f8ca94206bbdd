"""Criteria, update rules, schedules and triggers as JSON: a class from a closed list, and its arguments.

Saved Spark stages and the compat package's rule files both hold them so.
"""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigdl_lite import nn, optim
from bigdl_lite._core import Tensor
from bigdl_lite.optim import triggers


def public_classes(*bases: type) -> dict[str, type]:
    """Those of `nn` and `optim` that derive from these bases, by name."""
    public = {name: getattr(package, name) for package in (nn, optim) for name in package.__all__}
    return {
        name: kind
        for name, kind in public.items()
        if isinstance(kind, type) and issubclass(kind, bases) and kind not in bases
    }


@functools.singledispatch
def constructor_arguments(value: Any) -> dict[str, Any]:
    """The arguments that make the value again, in order. A declared class keeps each under its name."""
    return {name: getattr(value, name) for name in inspect.signature(type(value)).parameters}


@constructor_arguments.register
def _(value: triggers._Combination) -> dict[str, Any]:
    return {str(place): trigger for place, trigger in enumerate(value.triggers)}


def _add_calls(value: object) -> list[Any]:
    """The arguments of each call of the value's `add`."""
    if isinstance(value, nn.MultiCriterion | nn.ParallelCriterion):
        return list(zip(value.criterions, value.weights, strict=True))
    return value._parts if isinstance(value, optim.SequentialSchedule) else []


@dataclass
class Codec:
    classes: dict[str, type]
    """All that a file may name. A class with two names is written under the first."""
    family: str
    """What an error calls those classes."""
    by_name: bool
    """Whether the format has arguments by name, or in a list."""
    add_key: str
    """The format's key for the calls of `add`."""

    def encode(self, value: Any, store: Callable[[str, Any], Any], name: str = "") -> Any:
        """`store` takes an argument's name and its array or module, and gives the JSON that stands for it."""
        if isinstance(value, bool | int | float | str | None):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(each, store, name) for each in value]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.dtype):
            return value.name
        if isinstance(value, np.ndarray | Tensor | nn.Module):
            return store(name, value)
        class_name = next((key for key, kind in self.classes.items() if kind is type(value)), None)
        if class_name is None:
            raise TypeError(
                f"no file can hold {value!r}: {type(value).__name__} is not one of BigDL's classes"
            )
        arguments = {key: self.encode(each, store, key) for key, each in constructor_arguments(value).items()}
        return {
            "class": class_name,
            "arguments": arguments if self.by_name else list(arguments.values()),
            self.add_key: self.encode(_add_calls(value), store),
        }

    def decode(self, entry: Any, fetch: Callable[[dict[str, Any]], Any]) -> Any:
        """`fetch` undoes `store`."""
        if isinstance(entry, list):
            return [self.decode(each, fetch) for each in entry]
        if not isinstance(entry, dict):
            return entry
        if "class" not in entry:
            return fetch(entry)
        if (kind := self.classes.get(entry["class"])) is None:
            raise ValueError(f"{entry['class']!r} is no {self.family}")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the program that saved it has had them
            if self.by_name:
                value = kind(**{key: self.decode(each, fetch) for key, each in entry["arguments"].items()})
            else:
                value = kind(*self.decode(entry["arguments"], fetch))
        for arguments in self.decode(entry[self.add_key], fetch):
            value.add(*arguments)
        return value
