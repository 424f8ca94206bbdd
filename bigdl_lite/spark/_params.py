"""A stage's settings, each declared once. Its Param, default, setter and getter follow."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from pyspark.ml.param import Param, Params

Check = Callable[[str, Any], Any]


def anything(name: str, value: Any) -> Any:
    """For what the optimizer checks."""
    return value


def flag(name: str, value: Any) -> bool:
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {value!r}")
    return value


class Setting(Param):  # type: ignore[misc]
    """`batchSize = Setting(...)` gives its class `setBatchSize` and `getBatchSize`, unless that has them."""

    def __init__(self, doc: str, check: Check = anything, default: Any = None, is_saved: bool = True) -> None:
        super().__init__(Params._dummy(), "", doc)
        self._check, self.default, self.is_saved = check, default, is_saved

    def __set_name__(self, owner: type, name: str) -> None:
        def setter(stage: Any, value: Any) -> Any:
            if value is None:
                stage.clear(stage.getParam(name))
                return stage
            return stage._set(**{name: value})

        def getter(stage: Any) -> Any:
            return stage.getOrDefault(name)

        self.name, self.typeConverter = name, functools.partial(self._check, name)
        for verb, method in ("set", setter), ("get", getter):
            method.__name__ = f"{verb}{name[0].upper()}{name[1:]}"
            method.__doc__ = f"{verb.capitalize()} {self.doc}."
            if method.__name__ not in vars(owner):
                setattr(owner, method.__name__, method)
