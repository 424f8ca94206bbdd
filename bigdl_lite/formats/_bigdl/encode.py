"""Description to model file, under BigDL 0.13's class names, which BigDL 2 reads too."""

import dataclasses
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import checksum, keras
from .description import (
    FLOAT32,
    FLOAT64,
    MAX_DEPTH,
    MAX_PART_DEPTH,
    TYPE_TAGS,
    DataFormat,
    Description,
    EmptyTensor,
    Float32,
    Layer,
    Null,
    Penalty,
    Shape,
    StoredTensor,
    Wiring,
)
from .schema import (
    CHECKSUM,
    INLINE_STORAGES,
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
from .substitutes import is_held_as_it_is, is_softmax_of_a_matrix

VERSION = "0.13.0"

# The attributes in which BigDL looks for a module that a graph holds twice.
_CHECKED_PARTS = ("Bottle.module", "Recurrent.topology", "Recurrent.preTopology", "RecurrentDecoder.topology")
_SCALARS = {
    bool: DataType.BOOL,
    int: DataType.INT32,
    float: DataType.DOUBLE,
    Float32: DataType.FLOAT,
    str: DataType.STRING,
    bytes: DataType.BYTES,
}
_TAGS = {dtype: tag for tag, dtype in TYPE_TAGS.items()}
_DATA_TYPES = {FLOAT32: DataType.FLOAT, FLOAT64: DataType.DOUBLE}


def encode(description: Description, fresh_ids: Iterator[int], with_weights: bool) -> list[bytes]:
    """The file's parts. Modules, tensors and storages all take their ids from `fresh_ids`."""
    storages = description.storages or {}
    encoder = _Encoder(fresh_ids, next(iter(storages.values()), description.root).dtype)
    message = encoder.place(description.root)
    mark = message.attributes.add(key=CHECKSUM).value
    mark.data_type, mark.string = DataType.STRING, ""
    copied = [layer for layer in encoder.copied if layer.parameters or "cell" in layer.attributes]
    if copied and not any(layer.is_custom for layer in description.root.walk()):
        warnings.warn(
            f"{copied[0]} is saved as shared, but BigDL will train a copy for each use", stacklevel=4
        )
    if with_weights:
        table = message.attributes.add(key=INLINE_STORAGES).value.table
        table.name = INLINE_STORAGES
        for view, layer in encoder.owners.items():
            tensor = table.entries.add(key=str(encoder.id_of(view))).value.tensor
            encoder.fill_tensor(tensor, view, layer)
            array = storages[view.storage]
            runs = tensor.storage.floats if array.dtype == FLOAT32 else tensor.storage.doubles
            runs.append(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
    data = bytes(message.SerializeToString())
    return [data, checksum.ending(data)]


def _named_message(layer: Layer) -> Message:
    scala_class = (
        f"{SCALA_ROOT}{keras.PACKAGES.get(layer.kind, 'nn')}.{'StaticGraph' if layer.wiring else layer.kind}"
    )
    return ModuleMessage(
        type=scala_class,
        name=layer.name,
        name_postfix=layer.postfix,
        version=VERSION,
        training=layer.training,
    )


def _fill_shape(message: Message, sizes: Any) -> None:
    message.is_table, message.size = isinstance(sizes, list), len(sizes)
    if not message.is_table:
        message.sizes.extend(-1 if size is None else size for size in sizes)
    for part in sizes if message.is_table else ():
        _fill_shape(message.parts.add(), part)


def _uniquely_named(nodes: list[Layer]) -> list[Layer]:
    """A graph's edges go by name, so a node whose name is taken is put in a wrapper. So is a source."""
    named: dict[str, Layer] = {}
    postfixes = map("_{}".format, itertools.count(1))
    for layer in nodes:
        node = layer
        while (name := node_name(_named_message(node))) in named or node.kind in keras.SOURCES:
            node = Layer("Sequential", "", next(postfixes), layer.training, layer.dtype, children=[layer])
            node.attributes[ONLY_WRAPS] = True
            if layer.kind in keras.SOURCES:
                keras.make_source(node, layer)
        named[name] = node
    return list(named.values())


def _connect(nodes: list[Message], wiring: Wiring) -> dict[str, Any]:
    """Give the nodes their predecessors, and return the graph's attributes."""
    names = [node_name(node) for node in nodes]
    attributes: dict[str, Any] = {
        "inputNames": [names[node] for node in wiring.inputs],
        "outputNames": [names[node] for node in wiring.outputs],
    }
    if wiring.stopped:
        attributes["stopGradientLayers"] = [names[node] for node in wiring.stopped]
    for node, name, edges in zip(nodes, names, wiring.edges, strict=True):
        node.predecessors.extend(names[edge.source] for edge in edges)
        attributes[f"{name}_edges"] = {names[edge.source]: edge.entry or -1 for edge in edges}  # -1: all
    return attributes


@dataclasses.dataclass
class _Encoder:
    fresh_ids: Iterator[int]
    dtype: np.dtype[Any]
    ids: dict[Layer | StoredTensor, int] = dataclasses.field(default_factory=dict)
    owners: dict[StoredTensor, Layer] = dataclasses.field(default_factory=dict)
    running: set[Layer] = dataclasses.field(default_factory=set)
    copied: list[Layer] = dataclasses.field(default_factory=list)

    def id_of(self, item: Layer | StoredTensor) -> int:
        if item not in self.ids:
            self.ids[item] = next(self.fresh_ids)
        return self.ids[item]

    def place(
        self,
        layer: Layer,
        depth: int = 1,
        in_graph: bool = False,
        runs: bool = True,
        deepest: int = MAX_DEPTH,
    ) -> Message:
        """The layer, or its substitute. `runs` says whether BigDL counts this place as a use of the layer."""
        if not layer.substitute:
            return self.module(layer, depth, in_graph, runs, deepest)
        itself = self.module(layer, depth, in_graph, False, deepest)
        chain = Layer("Sequential", node_name(itself), layer.postfix, layer.training, layer.dtype)
        message = self.module(chain, depth, in_graph, runs, deepest)
        for part in layer.substitute:  # our loader skips them, so their depth has no limit
            write = self.module if part is layer else self.place
            message.children.append(write(part, 1, in_graph, runs, MAX_DEPTH).SerializeToString())
        value = message.attributes.add(key=STANDS_FOR).value
        value.data_type, value.module = DataType.MODULE, itself.SerializeToString()
        return message

    def module(self, layer: Layer, depth: int, in_graph: bool, runs: bool, deepest: int) -> Message:
        if depth > deepest:
            raise ValueError(f"cannot save layers that are nested more than {MAX_DEPTH} levels deep")
        message, attributes = _named_message(layer), {**self._types(layer), **layer.attributes}
        if in_graph and runs and layer in self.running:  # BigDL refuses a graph that holds a module twice
            message.id, attributes[SAME_AS] = next(self.fresh_ids), self.id_of(layer)
            self.copied.append(layer)
        else:
            message.id = self.id_of(layer)
        self.running.update([layer] if runs else [])
        inner = _uniquely_named(layer.children) if layer.wiring else layer.children
        children = []
        for index, child in enumerate(inner):
            write = self.module if is_softmax_of_a_matrix(layer, index) else self.place
            children.append(write(child, depth + 1, in_graph or bool(layer.wiring), runs, MAX_DEPTH))
        if layer.wiring:
            attributes.update(_connect(children, layer.wiring))
        message.children.extend(child.SerializeToString() for child in children)
        written: dict[Layer, bytes] = dict(zip(inner, message.children, strict=True))

        def held(key: str, part: Layer) -> bytes:
            is_run = runs and f"{layer.kind}.{key}" in _CHECKED_PARTS
            write = self.module if is_held_as_it_is(layer, key, part) else self.place
            return written.get(part) or bytes(
                write(part, depth + 1, in_graph, is_run, MAX_PART_DEPTH).SerializeToString()
            )

        for key, value in attributes.items():
            self._fill_attribute(message.attributes.add(key=key), value, layer, held)
        message.has_parameters = bool(layer.parameters)
        for view in layer.parameters:
            self.fill_tensor(message.parameters.add(), view, layer)
        return message

    def _types(self, layer: Layer) -> dict[str, list[str]]:
        """BigDL wants the model's type on every layer; one of ours without tensors may have its own."""
        own, shared = _TAGS[layer.dtype], _TAGS[self.dtype]
        tags = [own if layer.views() else shared]
        tags += {"CAddTable": [shared], "ops.TruncatedNormal": [own]}.get(layer.kind, [])
        ours = {} if tags[-1] == own else {OURS + "dtype": [own]}
        return {"module_tags": tags, "module_numerics": tags, **ours}

    def fill_tensor(self, tensor: Message, view: StoredTensor, layer: Layer) -> None:
        self.owners.setdefault(view, layer)
        tensor.data_type = _DATA_TYPES[layer.dtype]
        tensor.shape.extend(view.shape)
        tensor.strides.extend(view.strides)
        tensor.offset, tensor.dimensions, tensor.elements = view.offset + 1, len(view.shape), view.size
        tensor.id = self.id_of(view)
        tensor.storage.id, tensor.storage.data_type = view.storage, tensor.data_type

    def _fill_attribute(
        self, entry: Message, value: Any, layer: Layer, held: Callable[[str, Layer], bytes]
    ) -> None:
        attribute = entry.value
        match value:
            case Null(data_type):
                attribute.data_type = data_type
                if data_type == DataType.ARRAY:
                    attribute.array.size = -1
            case StoredTensor():
                attribute.data_type = DataType.TENSOR
                self.fill_tensor(attribute.tensor, value, layer)
            case EmptyTensor(dtype):
                attribute.data_type, tensor = DataType.TENSOR, attribute.tensor
                tensor.data_type = tensor.storage.data_type = _DATA_TYPES[dtype]
                tensor.id, tensor.offset, tensor.storage.id = next(self.fresh_ids), 1, -1
            case Penalty(kind, l1, l2):
                attribute.data_type, attribute.regularizer.kind = DataType.REGULARIZER, kind
                attribute.regularizer.factors.extend((l1, l2))
            case DataFormat(code):
                attribute.data_type, attribute.data_format = DataType.DATA_FORMAT, code
            case Shape(sizes):
                attribute.data_type = DataType.SHAPE
                _fill_shape(attribute.shape, sizes)
            case Layer():
                attribute.data_type, attribute.module = DataType.MODULE, held(entry.key, value)
            case tuple():
                attribute.data_type, attribute.array.size = DataType.ARRAY, len(value)
                attribute.array.data_type = DataType.MODULE
                attribute.array.modules.extend(held(entry.key, each) for each in value)
            case list():
                is_text = any(isinstance(item, str) for item in value)
                attribute.data_type, attribute.array.size = DataType.ARRAY, len(value)
                attribute.array.data_type = DataType.STRING if is_text else DataType.INT32
                (attribute.array.string if is_text else attribute.array.int32).extend(value)
            case dict():
                attribute.data_type, attribute.table.name = DataType.TABLE, entry.key.removesuffix("_edges")
                for key, item in value.items():
                    self._fill_attribute(attribute.table.entries.add(key=key), item, layer, held)
            case _:
                attribute.data_type = _SCALARS[type(value)]
                setattr(attribute, _SCALARS[type(value)].name.lower(), value)
