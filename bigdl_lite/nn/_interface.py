"""All that `formats`, `_plan` and `optim` may know of a module beyond its public methods."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from bigdl_lite._core import Pass, instances_among, is_native
from bigdl_lite.nn._activity import Activity, tensors_of
from bigdl_lite.nn._batch import Batch
from bigdl_lite.nn._composite import Composed
from bigdl_lite.nn._controls import trainable, weights_of
from bigdl_lite.nn._copies import Copier
from bigdl_lite.nn._declaration import REQUIRED, Argument, arguments_of, camel_case
from bigdl_lite.nn._fused import Gates
from bigdl_lite.nn._prediction import predicted, reserving_generators
from bigdl_lite.nn._replicas import snapshots
from bigdl_lite.nn._state import (
    OLD_KERAS_MODEL,
    KerasOrigin,
    buffer_names,
    children,
    hollow,
    parameters_of,
    settings,
    stored_names,
    walk,
)
from bigdl_lite.nn._summed import checked_criterion
from bigdl_lite.nn._survey import survey_of
from bigdl_lite.nn._ties import Trained, overlapping, span, trained
from bigdl_lite.nn._value import label
from bigdl_lite.nn.containers import Container, checked_module
from bigdl_lite.nn.module import Module

__all__ = [
    "OLD_KERAS_MODEL",
    "REQUIRED",
    "Argument",
    "Composed",
    "KerasOrigin",
    "Trained",
    "accumulate_gradients",
    "arguments_of",
    "as_batch_for",
    "as_input",
    "buffer_names",
    "camel_case",
    "checked_criterion",
    "checked_module",
    "children",
    "formula_of",
    "forward_only",
    "gates_of",
    "hidden_state_of",
    "hollow",
    "in_training_mode",
    "is_ours",
    "label",
    "near_children",
    "output_for",
    "overlapping",
    "parameters_of",
    "predicted",
    "private_copy",
    "reserving_generators",
    "set_own_mode",
    "settings",
    "span",
    "stop_gradient_at",
    "stored_names",
    "trainable",
    "trained",
    "walk",
    "weights_of",
    "whole_replica",
    "windows_of",
    "wiring_of",
]


def private_copy(criterion: Any) -> Any:
    """For one more use, which leaves the original's state alone."""
    return Copier().own(criterion)


def whole_replica(model: Module) -> Module:
    """The same weights and settings, in layers with state and modes of their own."""
    twin: Module = snapshots(model, Copier())[model]
    return twin.clear_state()


def as_input(module: Module, value: Any) -> Activity:
    """Arrays as the Tensors that `forward` would make of them."""
    return value if is_native(value) else module._converted_input(value)


def as_batch_for(module: Module, x: Activity) -> Batch:
    """In this block the layers know that x is a batch, even of one sample, as they do in `predict`."""
    return survey_of(module, x).batch(len(next(tensors_of(x))))


def output_for(module: Module, x: Activity) -> Activity:
    """`forward` on a batch, as a container runs it, which is past any override of that method."""
    with as_batch_for(module, x), Pass(x) as now:
        return module._forward(x, now)


def accumulate_gradients(module: Module, x: Activity, grad_output: Activity, penalizes: bool = True) -> None:
    """`backward`, less the work that only the input's gradient needs. Layers keep no large `grad_input`."""
    with as_batch_for(module, x), Pass((x, grad_output)) as now:
        now.drops_gradients = True
        now.penalized.update(() if penalizes else map(settings, walk(module)))
        module._backward(x, grad_output, now, False, True)


@contextlib.contextmanager
def forward_only(stand_ins: dict[Module, Module]) -> Iterator[None]:
    """No `backward` will follow a `forward` in this block, and a layer's stand-in runs in its place."""
    with Pass(()) as now:
        now.predicts, now.stand_ins = True, stand_ins
        yield


def is_ours(model: Module) -> bool:
    """Whether no formula within it is a user's."""
    return all(module._is_ours for module in walk(model))


def formula_of(container: type[Module]) -> Callable[..., Activity]:
    """The method that a pass calls in place of its `update_output`."""
    return container._compose


def hidden_state_of(recurrent: Any) -> Activity:
    """What `set_hidden_state` has given it, or None."""
    return recurrent._given_state


def gates_of(cell: Any) -> Gates | None:
    """The layers within one of our plain cells."""
    return getattr(cell, "_gates", None) if is_ours(cell) else None


def windows_of(volumetric: Any, x: Activity) -> list[float]:
    """A convolution's scalars along T, H and W."""
    return [number for window in volumetric._slides(x) for number in window]


def wiring_of(graph: Any) -> tuple[list[list[int]], list[int], list[int], frozenset[int]]:
    """By place in `modules`: each node's sources, the inputs, the outputs, and the gradient stops."""
    return graph._sources, graph._input_places, graph._output_places, graph._stopped


def stop_gradient_at(graph: Any, places: Iterable[int]) -> None:
    graph._stopped = frozenset(places)


def set_own_mode(module: Module, training: bool) -> None:
    """Unlike `training`, it leaves the modules within as they are."""
    module._training = training


@contextlib.contextmanager
def in_training_mode(model: Module) -> Iterator[None]:
    """Each module gets its own mode back after the block."""
    switched = [module for module in walk(model) if not module.is_training()]
    for module in switched:
        set_own_mode(module, True)
    try:
        yield
    finally:
        for module in switched:
            set_own_mode(module, False)


def near_children(module: Module) -> list[Module]:
    """The children that 0.1.0 saw: not those in a container's other attributes, or in lists within lists."""
    if isinstance(module, Container):
        return module.modules
    return instances_among(vars(module), Module, levels=1)
