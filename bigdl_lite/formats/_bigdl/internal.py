"""The entries of the layers that BigDL's Keras style is built from, beside the Torch-style ones."""

from typing import Any

from bigdl_lite.nn import _internal

from .arguments import read
from .description import Layer, Shape
from .entry import Entry, Reader, Writer


class Parameter(Entry):
    serves, own_arguments = (_internal.InternalParameter,), ("shape",)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        return super().read_arguments(layer, reader) | {"shape": read(layer.attributes, "shape", Shape).sizes}

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["shape"] = Shape(tuple(module.shape))
