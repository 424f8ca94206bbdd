"""The initialisers of a model's parameters as plain values, which a file can hold."""

import dataclasses
from collections.abc import Iterable
from typing import Any, cast

from bigdl_lite._core import Tensor
from bigdl_lite._engine.initializers import Given
from bigdl_lite._engine.state import ModuleState, meta_init
from bigdl_lite.nn import initialization
from bigdl_lite.nn.convolution.variants import SpatialConvolutionMap
from bigdl_lite.nn.initialization import InitializationMethod, VariableFormat


@dataclasses.dataclass
class NotSaved(InitializationMethod):
    """In a loaded layer, takes the place of an initialiser that the user wrote."""

    name: str

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        raise ValueError(
            f"this layer was saved with the initialiser {self.name}, whose code a model file doesn't hold: "
            "give it to the loaded layer's set_init_method"
        )


_CLASSES: dict[str, Any] = {"Given": Given, "NotSaved": NotSaved} | {
    name: kind
    for name in initialization.__all__
    if dataclasses.is_dataclass(kind := getattr(initialization, name))
}


def is_described(value: object) -> bool:
    """Whether it is an initialiser that its description makes again."""
    return type(value) in _CLASSES.values()


def from_description(description: Any) -> InitializationMethod:
    match description:
        case [str(kind), *arguments] if kind in _CLASSES:
            return cast(InitializationMethod, _CLASSES[kind](*arguments))
    raise ValueError("the initialiser of a parameter is unknown")


def description_of(method: Any) -> list[Any] | None:
    kind = type(method)
    if kind in _CLASSES.values():
        return [kind.__name__, *(() if kind is Given else dataclasses.astuple(method))]
    is_the_constructors = kind.__module__.startswith("bigdl_lite.nn.")
    return None if is_the_constructors else ["NotSaved", kind.__name__]


def described(modules: Iterable[ModuleState]) -> list[list[Any] | None]:
    """For each parameter, a class's name and its arguments, or None for one that only its layer can make."""
    return [
        description_of(each.init_method or initialization.Zeros())
        for module in modules
        for each in module._parameters.values()
    ]


def restore(modules: Iterable[ModuleState], descriptions: Any) -> None:
    """Give the parameters the initialisers that `described` listed. Nothing is drawn."""
    places = [(module._parameters, name) for module in modules for name in module._parameters]
    for (declared, name), description in zip(places, descriptions, strict=True):
        # A user's constructor may have given the parameter the user's own initialiser again.
        if description not in (None, ["NotSaved", type(declared[name].init_method).__name__]):
            declared[name] = declared[name]._replace(init_method=from_description(description))


def follow_connections(modules: Iterable[ModuleState]) -> None:
    """A SpatialConvolutionMap's default draw depends on its table, which is loaded after it is made."""
    for module in modules:
        if isinstance(module, SpatialConvolutionMap):
            with meta_init():
                fresh = SpatialConvolutionMap(module.conn_table.numpy(), module.kw, module.kh)
            for name, declared in module._parameters.items():
                if description_of(declared.init_method) is None:
                    module._parameters[name] = fresh._parameters[name]
