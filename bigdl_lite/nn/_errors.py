"""Errors that say where in a model they arose: `Sequential()[1] > Add(3): cause (its input is ...)`."""

from collections.abc import Callable
from typing import Any

from bigdl_lite._core import is_native
from bigdl_lite.nn._activity import Activity, describe, tensors_of
from bigdl_lite.nn._state import ModuleState, children, settings
from bigdl_lite.nn._value import label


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


def converted(module: ModuleState, convert: Callable[[Any], Activity], value: Any) -> Activity:
    try:
        return convert(value)
    except Exception as error:
        locate(module, error, value)
        raise
