"""A layer as a value: what `==` compares, and the line that names it."""

import inspect
from typing import Any

import numpy as np

from bigdl_lite._core import Tensor
from bigdl_lite.nn._state import ModuleState, buffer_names, children, parameters_of, settings


def same_value(a: object, b: object) -> bool:
    if isinstance(a, Tensor | np.ndarray) and isinstance(b, Tensor | np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    if isinstance(a, Tensor | np.ndarray) or isinstance(b, Tensor | np.ndarray):
        return False
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same_value, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_value(a[key], b[key]) for key in a)
    return a == b


def value_of(module: ModuleState) -> dict[str, Any]:
    """Its public attributes, less what running it changes. Arguments, weights and children are among them."""
    changing = {*buffer_names(module, persistent=False), *(f"grad_{p.name}" for p in parameters_of([module]))}
    attributes = vars(module).items()
    return {
        name: value
        for name, value in attributes
        if value is not None and name not in changing and name[0] != "_"
    }


def label(module: ModuleState) -> str:
    """One line: the class, any given name, and the arguments that are neither defaults, arrays nor layers."""
    shown, layers = [], set(map(id, children(module)))
    for name, declared in inspect.signature(type(module)).parameters.items():
        value = vars(module).get(name, declared.default)
        first = value[0] if isinstance(value, list) and value else value
        if value is declared.empty or isinstance(value, Tensor | np.ndarray) or id(first) in layers:
            continue
        if name == "dtype":
            shown += ["dtype=float64"] if value == np.float64 else []
        elif declared.default is declared.empty:
            shown.append(repr(value))
        elif not same_value(value, declared.default):
            shown.append(f"{name}={value!r}")
    given = settings(module).name
    return f"{type(module).__name__}{'' if given is None else f'[{given}]'}({', '.join(shown)})"
