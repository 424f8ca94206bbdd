"""The entries of cells and of the containers that run them, which BigDL stores as attributes."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from bigdl_lite import Tensor, _engine, nn
from bigdl_lite._engine.tables import map_tensors, tensors_of
from bigdl_lite.nn import _keras
from bigdl_lite.nn.containers.graph import running_order
from bigdl_lite.nn.recurrent.containers import hidden_state_of

from .arguments import NULL_MODULE, read
from .classes import CLASS_OF, KIND_OF
from .description import Layer
from .entry import Entry, Reader, Writer
from .schema import OURS

_STATE = OURS + "hidden_state"  # its tables, as JSON; its tensors are in this name's ".0", ".1" and so on
_SHRINKING = (_keras.InternalConvLSTM2D, _keras.InternalConvLSTM3D)


def _with_tensors(layer: Layer) -> Iterator[Layer]:
    """The layers within that have tensors of their own or are custom, in the order of BigDL's weights."""
    children = layer.children
    if wiring := layer.wiring:
        order = running_order(wiring.outputs, lambda node: [edge.source for edge in wiring.edges[node]])
        children = [children[node] for node in order]
    if layer.is_custom:
        yield layer
        return
    if not children and layer.views():
        yield layer
    for child in children:
        yield from _with_tensors(child)


def _optional(layer: Layer, key: str, reader: Reader) -> Any:
    return (
        None
        if layer.attributes.get(key) == NULL_MODULE
        else reader.module(read(layer.attributes, key, Layer))
    )


class Cell(Entry):
    """The file's graph of the cell only supplies the weights: ours has them in the same order."""

    serves = (
        nn.RnnCell,
        nn.LSTM,
        nn.LSTMPeephole,
        nn.GRU,
        nn.ConvLSTMPeephole,
        nn.ConvLSTMPeephole3D,
        *_SHRINKING,
    )

    def build(self, layer: Layer, reader: Reader) -> Any:
        cell = super().build(layer, reader).training(layer.training)
        within = _engine.walk(cell.step, lambda each: _engine.children(each) if type(each) in KIND_OF else [])
        ours = [each for each in within if _engine.stored_names(each) or type(each) not in KIND_OF]
        theirs = list(dict.fromkeys(_with_tensors(read(layer.attributes, "cell", Layer))))
        projection = _optional(layer, "preTopology", reader)
        classes = [
            reader.class_of(each.kind) if each.is_custom else CLASS_OF.get(each.kind) for each in theirs
        ]
        if list(map(type, ours)) != classes or type(projection) is not type(cell.projection):
            raise ValueError("the layers within it are not those that its arguments call for")
        for module, part in zip(ours, theirs, strict=True):
            if part.is_custom:  # an activation, or one of the copies that the cell has made of it
                module.__dict__ = vars(reader.module(part))
            else:
                reader.adopt(module, part)
        cell.projection = projection
        return cell

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        _describe_parts(
            layer, writer.layer(module.step), module.projection and writer.layer(module.projection)
        )


def _describe_parts(cell: Layer, step: Layer, projection: Layer | None) -> None:
    cell.attributes.update(is_cell_module=True, cell=step, preTopology=projection or NULL_MODULE)
    cell.attributes["includePreTopology"] = projection is not None


class Stack(Entry):
    serves = (nn.MultiRNNCell,)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        chain = Layer("Sequential", "", layer.postfix, layer.training, layer.dtype)  # which BigDL never runs
        chain.children = list(layer.attributes["cells"])
        _describe_parts(layer, chain, None)


def _placeholders(tables: Any, layer: Layer) -> Any:
    if isinstance(tables, list):
        return [_placeholders(each, layer) for each in tables]
    return Tensor(1, dtype=layer.dtype)


class Recurrent(Entry):
    serves = (nn.Recurrent, nn.RecurrentDecoder)

    def build(self, layer: Layer, reader: Reader) -> Any:
        container = self.cls(**self.read_arguments(layer, reader), dtype=layer.dtype)
        container.add(reader.module(read(layer.attributes, "topology", Layer)))
        if len(container.modules) > 1:  # Scala can add batch normalisation to it, or a mask
            container.modules[0] = reader.module(read(layer.attributes, "preTopology", Layer))
        if _STATE in layer.attributes:
            container.set_hidden_state(_placeholders(json.loads(read(layer.attributes, _STATE, str)), layer))
            for place, tensor in enumerate(tensors_of(hidden_state_of(container))):
                reader.fill(tensor, layer, f"{_STATE}.{place}")
        return container

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        if (state := hidden_state_of(module)) is not None:
            places = itertools.count()
            layer.attributes[_STATE] = json.dumps(map_tensors(lambda _: next(places), state))
            for place, tensor in enumerate(tensors_of(state)):
                layer.attributes[f"{_STATE}.{place}"] = writer.new_view(tensor.numpy())
        cell, projections = writer.layer(module.get_cell()), layer.children[:-1]
        if not cell.is_custom:
            cell.attributes["includePreTopology"] &= not projections
        layer.attributes.update(
            topology=cell, preTopology=projections[0] if projections else NULL_MODULE, bnorm=False
        )
        layer.children = []
        if type(module) is nn.Recurrent and isinstance(module.get_cell(), _SHRINKING):
            layer.kind = "InternalRecurrent"  # BigDL's plain one takes the state's size from the input


class BiRecurrent(Entry):
    serves = (nn.BiRecurrent,)

    def build(self, layer: Layer, reader: Reader) -> Any:
        container, whole = super().build(layer, reader), reader.module(read(layer.attributes, "birnn", Layer))
        if not isinstance(whole, nn.Sequential) or not whole.modules:
            raise ValueError("its attribute birnn has the wrong type")
        container.modules, container.merge = [whole], whole.modules[-1]  # 0.4 leaves the default merge out
        return container

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        if not module.modules:
            raise ValueError("it has no cell: add one, such as LSTM(4, 3)")
        super().describe(module, layer, writer)
        layer.attributes.update(birnn=layer.children[0], bnorm=False)
