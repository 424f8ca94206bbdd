"""A replica stands in for a layer at one more use: the same weights and settings, but its own call state."""

from __future__ import annotations

from typing import Any

from bigdl_lite._core import empty_buffers
from bigdl_lite.nn._copies import Copier
from bigdl_lite.nn._state import mark_weights_of, settings, walk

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
