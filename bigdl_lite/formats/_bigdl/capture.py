"""Live modules to description."""

import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import nn

from .arguments import squeeze_attributes, write_attributes
from .catalog import BUFFERS, KINDS, TRAINING_SETTINGS, Arguments
from .classes import KIND_OF, penalty_from
from .description import Description, Edge, Layer, Penalty, View, Wiring, row_major_strides
from .encode import VERSION
from .schema import MAX_INT32


def capture(model: nn.Module, fresh_ids: Iterator[int]) -> Description:
    """Describe a model without copying its weights, or raise if a file can't hold it."""
    storages = _Storages(fresh_ids)
    layers = {}
    for module in model._walk():
        try:
            layers[id(module)] = _layer(module, storages)
        except ValueError as error:
            raise ValueError(f"cannot save {module._label()}: {error}") from None
    for module in model._walk():
        layer = layers[id(module)]
        layer.children = [layers[id(child)] for child in module._children()]
        if isinstance(module, nn.Model):
            _wire(module, layer)
    return Description(layers[id(model)], VERSION, storages.arrays)


@dataclasses.dataclass
class _Storages:
    fresh_ids: Iterator[int]
    arrays: dict[int, NDArray[Any]] = dataclasses.field(default_factory=dict)
    addresses: set[int] = dataclasses.field(default_factory=set)

    def add_tensor(self, module: nn.Module, name: str, size: int) -> View:
        array = getattr(module, name).numpy()
        if array.size != size or array.dtype != module.dtype:
            raise ValueError(
                f"its {name} should be {size} of {module.dtype}, not {array.size} of {array.dtype}"
            )
        if size > MAX_INT32:
            raise ValueError(f"its {name} has more than the {MAX_INT32} elements that BigDL allows")
        if array.ctypes.data in self.addresses:
            raise ValueError(f"its {name} is tied to another tensor, and loading would part them")
        self.addresses.add(array.ctypes.data)
        return self.add(array)

    def add(self, array: NDArray[Any]) -> View:
        identity = next(self.fresh_ids)
        self.arrays[identity] = array
        return View(identity, 0, array.shape, row_major_strides(array.shape))


def _layer(module: Any, storages: _Storages) -> Layer:
    kind = KIND_OF.get(type(module))
    if kind is None:
        raise ValueError(
            "a BigDL file holds only bigdl_lite's own layers; keep this one's get_weights() instead"
        )
    layer = Layer(
        kind, module._name or "", str(module._serial_number), module._training, module.dtype, VERSION
    )
    arguments = _arguments(module, kind)
    layer.attributes = write_attributes(kind, arguments)
    for field in TRAINING_SETTINGS:
        if getattr(module, field.argument) != field.default:
            layer.attributes[field.attribute] = getattr(module, field.argument)
    for name, size in KINDS[kind].sizes(arguments).items():
        if name in BUFFERS:
            layer.attributes[BUFFERS[name]] = storages.add_tensor(module, name, size)
        else:
            layer.parameters.append(storages.add_tensor(module, name, size))

    if kind == "Squeeze":
        layer.attributes.update(squeeze_attributes(module.dim, module.num_input_dims))
    elif kind == "Scale":
        _add_parts_of_scale(layer)
    elif kind.endswith("BatchNormalization"):
        for name in ("saveMean", "saveStd"):  # BigDL's room for the last batch's statistics
            layer.attributes[name] = storages.add(np.zeros(module.n_output, module.dtype))
    for option in ("truncate", "num_input_dims"):
        if arguments.get(option):
            warnings.warn(
                f"{module._label()}: {option}={arguments[option]} is saved, but BigDL will ignore it",
                stacklevel=5,
            )
    return layer


def _arguments(module: nn.Module, kind: str) -> Arguments:
    values = ((field, getattr(module, field.argument)) for field in KINDS[kind].fields)
    return {
        field.argument: penalty_from(value) if field.type is Penalty else value for field, value in values
    }


def _add_parts_of_scale(scale: Layer) -> None:
    """BigDL's Scale is a CMul and a CAdd, and stores both."""
    arguments = {"size": scale.attributes["size"], "wRegularizer": None, "bRegularizer": None}
    for kind, view in zip(("CMul", "CAdd"), scale.parameters, strict=True):
        attributes = write_attributes(kind, arguments)
        part = dataclasses.replace(scale, kind=kind, name="", attributes=attributes, parameters=[view])
        scale.attributes[kind.lower()] = part


def _wire(model: nn.Model, layer: Layer) -> None:
    place = {node: index for index, node in enumerate(model.nodes)}
    edges = [[Edge(place[source]) for source in node.inputs] for node in place]
    layer.wiring = Wiring(
        edges, [place[node] for node in model.inputs], [place[node] for node in model.outputs]
    )
    for node, child in zip(place, layer.children, strict=True):
        if isinstance(node, nn.Input):
            child.kind = "Input"
