"""Description to live modules."""

import dataclasses
import warnings
from typing import Any

from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bigdl_lite import nn
from bigdl_lite.nn._state import uninitialized

from .arguments import read_arguments, read_field, read_squeeze
from .catalog import KINDS, TRAINING_SETTINGS
from .check import Storages, blaming, checked_storages, tensors_of
from .classes import CLASSES, regularizer_from
from .description import Edge, FilePath, Layer, Penalty, View, Wiring
from .parse import describe
from .weight_file import PIECE


def load(path: FilePath, weights: FilePath | None = None) -> nn.Module:
    """Open a model file. Whatever is wrong with its content, or with the weight file's, is a ValueError."""
    description = describe(path)
    with checked_storages(description, path, weights) as storages, uninitialized():
        model = _Builder(path, storages).module(description.root)
    for layer in description.root.walk():
        if layer.attributes.get("stopGradientLayers"):
            message = (
                f"{path}: {layer} loses its stop_gradient setting; use freeze to keep layers from training"
            )
            warnings.warn(message, stacklevel=3)
    return model


def _copy(view: View, storages: Storages, target: NDArray[Any]) -> None:
    storage, elements = storages[view.storage], target.reshape(-1)
    if view.is_contiguous:
        for start in range(0, view.size, PIECE):
            stop = min(start + PIECE, view.size)
            elements[start:stop] = storage[view.offset + start : view.offset + stop]
    else:
        run = storage[view.offset : view.offset + view.span]
        strides = [stride * run.itemsize for stride in view.strides]
        elements.reshape(view.shape)[...] = as_strided(run, view.shape, strides)


def _squeeze(layer: Layer) -> Any:
    """Ours drops one dimension, or all: several take a chain."""
    dims, num_input_dims = read_squeeze(layer)
    steps = [nn.Squeeze(dim, num_input_dims, layer.dtype) for dim in dims]
    if len(steps) == 1:
        return steps[0]
    chain = nn.Sequential(dtype=layer.dtype)
    for step in steps:
        chain.add(step)
    return chain.training(layer.training)


def _graph(wiring: Wiring, modules: list[nn.Module], layer: Layer) -> Any:
    nodes: list[Any] = []

    def source_of(edge: Edge) -> Any:
        if edge.entry is None:
            return nodes[edge.source]
        return nn.SelectTable(edge.entry, layer.dtype).training(layer.training)(nodes[edge.source])

    for module, child, edges in zip(modules, layer.children, wiring.edges, strict=True):
        node = nn.Input() if child.kind == "Input" and not edges else module([*map(source_of, edges)])
        node.module = module
        nodes.append(node)
    return nn.Model([nodes[i] for i in wiring.inputs], [nodes[i] for i in wiring.outputs], dtype=layer.dtype)


@dataclasses.dataclass
class _Builder:
    path: FilePath
    storages: Storages
    built: dict[Layer, nn.Module] = dataclasses.field(default_factory=dict)

    def module(self, layer: Layer) -> nn.Module:
        if layer not in self.built:
            children = (
                [self.module(child) for child in layer.children] if KINDS[layer.kind].is_container else []
            )
            with blaming(self.path, layer):
                self.built[layer] = self._new_module(layer, children)
        return self.built[layer]

    def _new_module(self, layer: Layer, children: list[nn.Module]) -> Any:
        if layer.wiring:
            module = _graph(layer.wiring, children, layer)
        elif layer.kind == "Squeeze":
            module = _squeeze(layer)
        else:
            arguments = {
                name: regularizer_from(value) if isinstance(value, Penalty) else value
                for name, value in read_arguments(layer).items()
            }
            module = CLASSES.get(layer.kind, nn.Identity)(**arguments, dtype=layer.dtype)
            for child in children:
                module.add(child)
        for name, view in tensors_of(layer).items():
            _copy(view, self.storages, getattr(module, name).numpy())
        module._name, module._serial_number, module._training = (
            layer.name or None,
            layer.postfix,
            layer.training,
        )
        for field in TRAINING_SETTINGS:
            setattr(module, field.argument, read_field(layer.attributes, field))
        return module
