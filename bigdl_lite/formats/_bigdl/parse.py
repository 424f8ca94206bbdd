"""Model file to description. Nothing here trusts the file, and nothing allocates more than it holds."""

import dataclasses
import graphlib
import os
import re
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from . import checksum, keras
from .description import (
    FLOAT32,
    FLOAT64,
    MAX_DEPTH,
    MAX_DIMENSIONS,
    MAX_PART_DEPTH,
    NULL_TENSOR,
    TYPE_TAGS,
    DataFormat,
    Description,
    Edge,
    FilePath,
    Float32,
    Layer,
    Null,
    Penalty,
    Shape,
    StoredTensor,
    Wiring,
    printable,
)
from .other_formats import WEIGHT_FILE_MAGIC, open_input
from .schema import (
    INLINE_STORAGES,
    MAX_INT32,
    ONLY_WRAPS,
    OURS,
    SAME_AS,
    SCALA_ROOT,
    STANDS_FOR,
    DataType,
    Message,
    ModuleMessage,
    node_name,
)

_LAYER_PACKAGE = re.compile(re.escape(SCALA_ROOT) + r"(dllib\.)?nn\.")
# What we make from a layer's arguments.
_PRIVATE_PARTS = (
    "cell",
    "cmul",
    "cadd",
    "model",
    "meanestimator",
    "stdestimator",
    "normalizer",
    "divider",
    "subtractor",
    "thresholder",
)
_HOLDERS = ("ops.ModuleToOperation", ".LambdaTorch")  # of a layer that does all their work
_GRAPHS = ("Graph", "StaticGraph", "DynamicGraph")
_SCALARS = (DataType.INT32, DataType.INT64, DataType.DOUBLE, DataType.STRING, DataType.BOOL, DataType.BYTES)


def describe(path: FilePath) -> Description:
    """Read a model file, with any layers, known to us or not."""
    with open_input(path) as file:
        if file.read(4) == WEIGHT_FILE_MAGIC:
            raise ValueError(f"{path} is a BigDL weight file: give the model file first, and this one second")
        if file.seek(0, os.SEEK_END) > MAX_INT32:
            raise ValueError(f"{path} is not a BigDL model file: those are smaller than 2 GiB")
        file.seek(0)
        data = file.read()
    checksum.verify(data, path)
    is_bigdl = b"com.intel.analytics." in data
    try:
        root = ModuleMessage.FromString(data)
        del data
        # These are written after the layers and the weights, so a file that was cut short lacks them.
        if not (is_bigdl and root.type and root.version and root.id):
            raise DecodeError
        storages = _inline_storages(root)
        doubles = any(storage.dtype.itemsize == 8 for storage in (storages or {}).values())
        return Description(_Parser(FLOAT64 if doubles else FLOAT32).layer(root, 1), root.version, storages)
    except (DecodeError, UnicodeDecodeError):
        problem = (
            "is truncated or corrupt" if is_bigdl else "is not a BigDL model file, or only the start of one"
        )
        raise ValueError(f"{path} {problem}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _inline_storages(root: Message) -> dict[int, NDArray[Any]] | None:
    tables = [entry.value.table for entry in root.attributes if entry.key == INLINE_STORAGES]
    if not tables:
        return None
    storages = {}
    for entry in tables[-1].entries:
        storage = entry.value.tensor.storage
        if storage.data_type in (DataType.FLOAT, DataType.DOUBLE):
            runs, dtype = (
                (storage.floats, "<f4") if storage.data_type == DataType.FLOAT else (storage.doubles, "<f8")
            )
            data = b"".join(runs)
            if len(data) % np.dtype(dtype).itemsize:
                raise DecodeError
            storages[storage.id] = np.frombuffer(data, dtype)
    return storages


def _view(tensor: Message) -> StoredTensor | Null:
    if not tensor.HasField("storage") or tensor.storage.id == -1:
        return NULL_TENSOR
    if len(tensor.shape) != len(tensor.strides) or len(tensor.shape) > MAX_DIMENSIONS:
        raise ValueError(
            f"a tensor has {len(tensor.shape)} sizes and {len(tensor.strides)} strides; "
            f"it needs as many of each, and at most {MAX_DIMENSIONS}"
        )
    view = StoredTensor(tensor.storage.id, tensor.offset - 1, tuple(tensor.shape), tuple(tensor.strides))
    if min((*view.shape, *view.strides), default=0) < 0:
        raise ValueError(f"a tensor has a negative size or stride: {view.shape}, {view.strides}")
    return view


def _sizes(shape: Message) -> Any:
    if shape.is_table:
        return list(map(_sizes, shape.parts))
    return tuple(None if size == -1 else size for size in shape.sizes)


def _value(attribute: Message) -> Any:
    match attribute.data_type:
        case DataType.FLOAT:
            return Float32(attribute.float)
        case scalar if scalar in _SCALARS:
            return getattr(attribute, DataType(scalar).name.lower())
        case DataType.TENSOR:
            return _view(attribute.tensor)
        case DataType.DATA_FORMAT:
            return DataFormat(attribute.data_format)
        case DataType.SHAPE if attribute.HasField("shape"):
            return Shape(_sizes(attribute.shape))
        case DataType.REGULARIZER if len(attribute.regularizer.factors) == 2:
            return Penalty(attribute.regularizer.kind, *attribute.regularizer.factors)
        case DataType.ARRAY if attribute.array.size != -1:
            return list(attribute.array.int32 or attribute.array.string)
        case DataType.TABLE:
            return {entry.key: entry.value.int32 for entry in attribute.table.entries}
        case DataType.CUSTOM:  # a WordEmbedding's vectors
            views = (_view(entry.value.tensor) for entry in attribute.table.entries if entry.key == "weight")
            return next(views, NULL_TENSOR)
    return Null(attribute.data_type)


@dataclasses.dataclass
class _Parser:
    default_dtype: np.dtype[Any]
    """For BigDL 0.3, which doesn't record a layer's type."""
    known: dict[object, Layer] = dataclasses.field(default_factory=dict)

    def layer(self, message: Message, depth: int, deepest: int = MAX_DEPTH) -> Layer:
        if depth > deepest:
            raise ValueError(f"its layers are nested more than {MAX_DEPTH} levels deep")
        if originals := [entry.value.module for entry in message.attributes if entry.key == STANDS_FOR]:
            message = ModuleMessage.FromString(originals[0])
        if not message.type:
            raise DecodeError
        layer = self._new_layer(message, depth)
        if depth == 1 or not message.id:
            return layer
        # A shared module is written in full at each place. The id alone is a hash code, and can collide.
        identity = next(
            (entry.value.int32 for entry in message.attributes if entry.key == SAME_AS), message.id
        )
        key = (identity, message.type, node_name(message), *layer.views(), *layer.children)
        return self.known.setdefault(key, layer)

    def _new_layer(self, message: Message, depth: int) -> Layer:
        kind = _LAYER_PACKAGE.sub("", keras.INTERNAL_PACKAGE.sub("", message.type))
        layer = Layer(
            kind, message.name, message.name_postfix, message.training, self.default_dtype, message.version
        )
        entries = {entry.key: entry.value for entry in message.attributes}
        children = [ModuleMessage.FromString(data) for data in message.children]
        predecessors = [list(child.predecessors) for child in children]
        layer.children = [self.layer(child, depth + 1) for child in children]
        is_keras = ONLY_WRAPS not in entries and keras.is_layer(message.type, len(children))
        is_wrapper = len(children) == 1 and (ONLY_WRAPS in entries or keras.only_holds(message.type))
        # A Merge's child has its branches without their wrappers, which name and mark them.
        wanted = {key: value for key, value in entries.items() if key == "layers" or not is_keras}
        held = {} if is_wrapper else self._held_layers(wanted, depth)
        if not children:  # Recurrent and its like hold their layers as attributes
            shown = (value for key, value in held.items() if key not in _PRIVATE_PARTS)
            layer.children = list(dict.fromkeys(each for value in shown for each in _as_tuple(value)))
            is_wrapper = len(layer.children) == 1 and kind.endswith(_HOLDERS)
        if is_wrapper:
            return layer.replaced_by(layer.children[0])

        try:
            layer.attributes = {key: _value(value) for key, value in entries.items()} | held
            tensors = message.parameters if message.has_parameters else (message.weight, message.bias)
            layer.parameters = [view for view in map(_view, tensors) if isinstance(view, StoredTensor)]
            tags = layer.attributes.get(OURS + "dtype", layer.attributes.get("module_tags"))
            for tag in tags if isinstance(tags, list) else ():  # of two, the last is the output's
                layer.dtype = TYPE_TAGS.get(tag, layer.dtype)
            layer.is_from_bigdl_2 = ".dllib." in message.type
            if kind in _GRAPHS:
                _wire(layer, [node_name(child) for child in children], predecessors)
            if is_keras:
                return keras.unwrapped(layer, message.type, Shape(_sizes(message.input_shape)))
            return keras.translated(layer)
        except ValueError as error:
            raise ValueError(f"{layer}: {error}") from None

    def _held_layers(self, entries: dict[str, Message], depth: int) -> dict[str, Layer | tuple[Layer, ...]]:
        def parsed(data: bytes) -> Layer:
            return self.layer(ModuleMessage.FromString(data), depth + 1, MAX_PART_DEPTH)

        return {
            key: parsed(value.module) if value.module else tuple(map(parsed, value.array.modules))
            for key, value in sorted(entries.items())
            if value.module or value.array.modules
        }


def _as_tuple(value: Layer | tuple[Layer, ...]) -> tuple[Layer, ...]:
    return value if isinstance(value, tuple) else (value,)


def _wire(graph: Layer, names: list[str], predecessors: list[list[str]]) -> None:
    """Put a graph's nodes in running order, and connect them by position instead of by name."""
    children = dict(zip(names, graph.children, strict=True))
    if len(children) < len(names):
        raise ValueError("two of its nodes have the same name")
    inputs, outputs = graph.attributes.get("inputNames"), graph.attributes.get("outputNames")
    if not (isinstance(inputs, list) and isinstance(outputs, list) and inputs and outputs):
        raise ValueError("it doesn't list its inputs and outputs")
    sources = dict(zip(names, predecessors, strict=True))
    for name in children.keys() & inputs:  # in a graph cut from a larger one, they still name earlier nodes
        sources[name] = [source for source in sources[name] if source in children]
    for name in (*inputs, *outputs, *(source for listed in sources.values() for source in listed)):
        if name not in children:
            raise ValueError(f"it refers to a node {printable(str(name))!r} that it doesn't have")
    try:
        order = list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"the graph has a cycle: {printable(' -> '.join(error.args[1]))}") from None

    position = {name: index for index, name in enumerate(order)}
    edges = []
    for name in order:
        table = graph.attributes.get(f"{name}_edges")
        picks = table if isinstance(table, dict) else {}
        indices = [(position[source], picks.get(source, -1)) for source in sources[name]]
        edges.append([Edge(source, None if index == -1 else index) for source, index in indices])
    graph.kind, graph.children = "Model", [children[name] for name in order]
    stopped = graph.attributes.get("stopGradientLayers")
    stopped = position.keys() & stopped if isinstance(stopped, list) else ()
    graph.wiring = Wiring(
        edges, *([position[name] for name in names] for names in (inputs, outputs, stopped))
    )
