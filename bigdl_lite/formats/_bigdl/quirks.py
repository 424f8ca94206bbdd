"""The entries of layers that BigDL stores in a way of their own."""

import dataclasses
import warnings
from typing import Any, ClassVar

import numpy as np

from bigdl_lite import nn
from bigdl_lite._engine.declarations import camel_case
from bigdl_lite._engine.state import parameters_of
from bigdl_lite.nn._keras import InternalParameter, InternalTimeDistributed
from bigdl_lite.nn.shapes.views import UNSET

from .arguments import NULL_ARRAY, key_of, read
from .description import FLOAT32, NULL_TENSOR, EmptyTensor, Layer, Null, Shape
from .entry import Entry, Reader, Writer
from .schema import OURS, DataType


class Reshape(Entry):
    serves, own_arguments = (nn.Reshape,), ("batch_mode",)
    modes = (None, False, True)  # by their number

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        if (number := read(layer.attributes, "batchMode", int)) not in range(len(self.modes)):
            raise ValueError(f"its batchMode is {number}, not 0, 1 or 2")
        return super().read_arguments(layer, reader) | {"batch_mode": self.modes[number]}

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["batchMode"] = self.modes.index(module.batch_mode)


class Squeeze(Entry):
    """BigDL's Squeeze drops any number of dimensions, and keeps only whether `num_input_dims` was given."""

    serves, own_arguments = (nn.Squeeze,), ("dim", "num_input_dims")

    def build(self, layer: Layer, reader: Reader) -> Any:
        is_batched = read(layer.attributes, "batchMode", bool)
        num_input_dims = read(layer.attributes, OURS + "num_input_dims", int, 1 if is_batched else UNSET)
        dims: list[int | None] = [None]
        if layer.attributes.get("dims") != NULL_ARRAY:
            # Up to 0.5, BigDL stored the dimensions with the batch already counted in.
            counted = is_batched and layer.version.startswith(("0.3.", "0.4.", "0.5."))
            dims = [dim - counted for dim in read(layer.attributes, "dims", list)]
        chain = nn.Sequential(dtype=layer.dtype)
        for dim in dims:
            chain.add(nn.Squeeze(dim, num_input_dims, dtype=layer.dtype))
        return chain.modules[0] if len(dims) == 1 else chain.training(layer.training)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        layer.attributes["dims"] = NULL_ARRAY if module.dim is None else [module.dim]
        layer.attributes["batchMode"] = module.num_input_dims != UNSET
        layer.attributes[OURS + "num_input_dims"] = module.num_input_dims


class SoftMax(Entry):
    """All of BigDL 2 normalises the last axis, and none of BigDL 0.13."""

    serves = (nn.SoftMax,)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        arguments = super().read_arguments(layer, reader)
        return {"pos": -1} if layer.is_from_bigdl_2 or layer.attributes.get(OURS + "last_axis") else arguments

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        layer.attributes.update({"pos": 1} | ({OURS + "last_axis": True} if module.pos == -1 else {}))


class FullConvolution(Entry):
    """BigDL packs this layer's integer arguments into one array."""

    serves = (nn.SpatialFullConvolution,)

    def _keys(self) -> list[str]:
        return [key_of(each) for each in self.arguments if each.kind == "int"]

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        packed, keys = layer.attributes.get("intParams"), self._keys()
        if not isinstance(packed, list) or len(packed) != len(keys):
            raise ValueError(f"its attribute intParams is not a list of {len(keys)} integers")
        unpacked = layer.attributes | dict(zip(keys, packed, strict=True))
        return super().read_arguments(dataclasses.replace(layer, attributes=unpacked), reader)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["intParams"] = list(map(layer.attributes.pop, self._keys()))


class Scale(Entry):
    """BigDL's Scale is a CMul and a CAdd, and stores both."""

    serves = (nn.Scale,)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        parts = ("CMul", "wRegularizer"), ("CAdd", "bRegularizer")
        for (kind, regularizer), view in zip(parts, layer.parameters, strict=True):
            attributes = {"size": layer.attributes["size"], regularizer: Null(DataType.REGULARIZER)}
            part = dataclasses.replace(layer, kind=kind, name="", attributes=attributes, parameters=[view])
            layer.attributes[kind.lower()] = part


class BatchNormalization(Entry):
    """BigDL wants room for the last batch's statistics."""

    serves = (nn.BatchNormalization, nn.SpatialBatchNormalization)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        for name in ("saveMean", "saveStd"):
            layer.attributes[name] = writer.new_view(np.zeros(module.n_output, module.dtype))


class TimeDistributed(Entry):
    """These list no children: BigDL's Bottle would then hold its child twice, which its graphs refuse."""

    serves = (nn.TimeDistributed, InternalTimeDistributed, nn.Bottle)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.children = []


class Transpose(Entry):
    serves, own_arguments = (nn.Transpose,), ("permutations",)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        count = read(layer.attributes, "size", int)
        return {"permutations": [read(layer.attributes, f"permutation_{i}", list) for i in range(count)]}

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        if min(map(min, module.permutations), default=1) < 0:
            warnings.warn(f"{module} is saved, but BigDL has no negative dimensions there", stacklevel=2)
        layer.attributes.update({f"permutation_{i}": pair for i, pair in enumerate(module.permutations)})
        layer.attributes["size"] = len(module.permutations)


class Unsqueeze(Entry):
    """Early releases of BigDL store one position, and later ones a list."""

    serves, own_arguments = (nn.Unsqueeze,), ("pos",)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        kind = int if isinstance(layer.attributes.get("pos"), int) else list
        return super().read_arguments(layer, reader) | {"pos": read(layer.attributes, "pos", kind)}

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["pos"] = list(module.pos)


class SplitTable(Entry):
    serves = (nn.SplitTable,)
    unused: ClassVar = {"contiguousOutput": False}


class WeightsAgain(Entry):
    """BigDL has these layers' weights as attributes too."""

    serves = (nn.SReLU, nn.SpatialSeparableConvolution)
    unused = dict.fromkeys(("initDepthWeight", "initPointWeight", "initBias"), NULL_TENSOR)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        names = (camel_case(each.name) for each in parameters_of([module]))
        layer.attributes.update(zip(names, layer.parameters, strict=True))


class WithScratch(Entry):
    """BigDL wants empty tensors for the indices of the last call."""

    serves = (nn.MaskedSelect, nn.VolumetricMaxPooling)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        masked = dict.fromkeys(("maskIndices", "maskIndexBuffer", "gradBuffer", "gradMask"), module.dtype)
        for name, dtype in (masked if self.cls is nn.MaskedSelect else {"indices": FLOAT32}).items():
            layer.attributes[name] = EmptyTensor(dtype)


class ConvolutionMap(Entry):
    """The table's numbers come later, so the bias tells how many planes it makes."""

    serves = (nn.SpatialConvolutionMap,)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        arguments = super().read_arguments(layer, reader)
        planes = sum(view.size for view in layer.parameters[1:])
        return arguments | {"conn_table": np.broadcast_to([1, planes], arguments["conn_table"].shape)}


class Parameter(Entry):
    """BigDL stores this layer's shape as a Shape, not as a list."""

    serves, own_arguments = (InternalParameter,), ("shape",)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        return super().read_arguments(layer, reader) | {"shape": read(layer.attributes, "shape", Shape).sizes}

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["shape"] = Shape(tuple(module.shape))
