"""How a layer appears in a file, if its declared arguments say it all."""

from __future__ import annotations

from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from bigdl_lite import Tensor, _engine, nn
from bigdl_lite.nn.containers.composite import Composed

from .arguments import key_of, read_argument, stored
from .classes import KIND_OF
from .description import Layer, StoredTensor


class Reader(Protocol):
    def module(self, layer: Layer) -> Any:
        """The layer's module, which is one object at all its places."""

    def adopt(self, module: nn.Module, layer: Layer) -> None:
        """Have a module take the layer's name, settings and tensors."""

    def fill(self, tensor: Tensor, layer: Layer, key: str) -> None:
        """Have a Tensor of one element take the shape of an attribute, and later its numbers."""

    def class_of(self, kind: str) -> Any:
        """From the catalog, or from the classes that the caller has given."""

    def drafts(self) -> Reader:
        """A reader of modules that are no part of the model, and have zeros for weights."""


class Writer(Protocol):
    def layer(self, module: nn.Module) -> Layer:
        """The module's description, which is one object at all its places."""

    def new_view(self, array: NDArray[Any]) -> StoredTensor:
        """Store an array that belongs to no layer."""

    def view(self, tensor: Tensor) -> StoredTensor:
        """A layer's tensor, which shares its storage with those that it is tied to."""

    def is_gradient(self, tensor: Tensor) -> bool:
        """Whether it shares memory with a parameter's gradient."""

    def kind_of(self, cls: type) -> str:
        """The class's name in the file."""


def parts_of(module: nn.Module) -> list[nn.Module]:
    """The modules that are one layer in a file."""
    is_whole = isinstance(module, Composed) and type(module) in KIND_OF
    return list(_engine.walk(module)) if is_whole else [module]


def weighted_parts_of(module: nn.Module) -> list[nn.Module]:
    """The parts that have parameters, in the order of the file's tensors."""
    return [part for part in parts_of(module) if any(_engine.parameters_of([part]))]


class Entry:
    """A class with a quirk has a subclass of this, which names it in `serves`."""

    serves: ClassVar[tuple[type, ...]] = ()
    own_arguments: ClassVar[tuple[str, ...]] = ()
    """The arguments that the subclass reads and writes itself."""

    unused: ClassVar[dict[str, Any]] = {}
    """Attributes that BigDL insists on, and that mean nothing to us."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.arguments = [each for each in _engine.arguments_of(cls) if each.name not in self.own_arguments]
        # Our other containers get their modules as arguments.
        self.has_children = issubclass(cls, nn.Container) and all(
            each.kind != "module" for each in self.arguments
        )

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        return {each.name: read_argument(layer.attributes, each, reader.module) for each in self.arguments}

    def build(self, layer: Layer, reader: Reader) -> Any:
        module = self.cls(**self.read_arguments(layer, reader), dtype=layer.dtype)
        for child in layer.children if self.has_children else ():
            module.add(reader.module(child))
        return module

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        """Fill in the attributes and children. BigDL 0.13 insists on each of Scala's arguments."""
        layer.attributes.update(self.unused)
        for each in self.arguments:
            if each.kind != "constant":  # written already, as a buffer
                layer.attributes[key_of(each)] = stored(
                    each, getattr(module, each.attribute, None), writer.layer
                )
        if isinstance(module, nn.Container):
            layer.children = list(map(writer.layer, module.modules))
