"""How a layer is named and compared, and how an error says where it arose."""

import inspect
from typing import Any

import numpy as np

from bigdl_lite._core import Tensor, is_native
from bigdl_lite._engine.state import ModuleState, buffer_names, children, parameters_of, settings
from bigdl_lite._engine.tables import describe, tensors_of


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


def note_place(error: Exception, place: object) -> None:
    """Tell the next `locate` at which of its module's places the error arose."""
    vars(error)["_place"] = place


def locate(module: ModuleState, error: Exception, x: object) -> None:
    """Put the module at the front of the error's message."""
    if "_layer_settings" not in vars(module):
        raise TypeError(f"{type(module).__name__}.__init__ must call super().__init__()") from error
    if len(error.args) != 1 or not isinstance(error.args[0], str):
        return
    inner, place = vars(error).get("_layer"), vars(error).pop("_place", None)
    if inner is None:
        mixed = (
            isinstance(error, TypeError)
            and is_native(x)
            and any(t.dtype != module.dtype for t in tensors_of(x))
        )
        hint = f", and the layer's dtype= is {module.dtype}" if mixed else ""
        error.args = (f"{label(module)}: {error.args[0]} (its input is {describe(x)}{hint})",)
    elif inner != id(settings(module)):
        if place is None:
            place = next(
                (i for i, child in enumerate(children(module)) if id(settings(child)) == inner), None
            )
        error.args = (f"{label(module)}{'' if place is None else f'[{place}]'} > {error.args[0]}",)
    vars(error)["_layer"] = id(settings(module))
