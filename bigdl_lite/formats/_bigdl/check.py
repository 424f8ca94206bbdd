"""Hold a description against our layers and against its storages, before anything is allocated."""

import collections
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

from . import weight_file
from .arguments import read_arguments, what_we_lack
from .catalog import BUFFERS, KINDS
from .description import Description, FilePath, Layer, View
from .other_formats import open_input

Storages: TypeAlias = Mapping[int, NDArray[Any] | weight_file.FileStorage]

# Layers may read the same numbers, so a small file could ask for any amount of memory.
_FREE_ELEMENTS = 1 << 22
_MAX_REUSE = 64


def lacking_layers(root: Layer) -> collections.Counter[str]:
    """Each layer or option that we don't have, with how often it occurs."""
    return collections.Counter(filter(None, map(what_we_lack, root.walk())))


def tensors_of(layer: Layer) -> dict[str, View]:
    """A layer's stored parameters and buffers by their Python names, checked against its arguments."""
    sizes = KINDS[layer.kind].sizes(read_arguments(layer))
    if KINDS[layer.kind].is_container:  # it lists its layers' parameters again
        return {}
    names = [name for name in sizes if name not in BUFFERS]
    if len(layer.parameters) != len(names):
        raise ValueError(
            f"it needs {len(names)} parameter tensors, and the file gives {len(layer.parameters)}"
        )
    views = dict(zip(names, layer.parameters, strict=True))
    for name in sizes.keys() & BUFFERS:
        view = layer.attributes.get(BUFFERS[name])
        if view is None:
            raise ValueError(f"its attribute {BUFFERS[name]} is missing")
        if isinstance(view, View):  # early releases leave it empty until the first batch
            views[name] = view
    for name, view in views.items():
        if view.size != sizes[name]:
            raise ValueError(
                f"its arguments call for a {name} of {sizes[name]} elements, not shape {view.shape}"
            )
    return views


@contextlib.contextmanager
def blaming(path: FilePath, layer: Layer) -> Iterator[None]:
    """Turn what a layer's stored values cause into a ValueError that names the file and the layer."""
    try:
        yield
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ValueError(f"{path}: {layer}: {error}") from None


def checked_tensors(root: Layer, path: FilePath) -> dict[Layer, dict[str, View]]:
    """Each layer's tensors, if we have all the layers and their arguments are in order."""
    if lacking := lacking_layers(root):
        raise ValueError(f"{path} has layers that bigdl_lite lacks: {', '.join(sorted(lacking))}")
    tensors = {}
    for layer in dict.fromkeys(root.walk()):
        with blaming(path, layer):
            tensors[layer] = tensors_of(layer)
    return tensors


@contextlib.contextmanager
def checked_storages(
    description: Description, path: FilePath, weights: FilePath | None
) -> Iterator[Storages]:
    """The model's numbers, once everything about its files has been found in order."""
    tensors = checked_tensors(description.root, path)
    needed = {view.storage for views in tensors.values() for view in views.values()}

    if weights is None:
        if description.storages is None and needed:
            raise ValueError(
                f"{path} keeps its weights in a separate file: give that too (weights=, --weights)"
            )
        _check_bounds(tensors, description.storages or {}, path)
        yield description.storages or {}
        return
    if description.storages is not None:
        raise ValueError(f"{path} holds its own weights, so the weight file {weights} is not its")
    if needed and (waiting := weight_file.waiting_path(weights, min(needed))).exists():
        weights = waiting  # the save was killed just before its last step
    with open_input(weights) as file:
        storages = weight_file.read_storages(file)
        weight_file.verify_checksum(file)
        if not needed <= storages.keys():
            raise ValueError(f"the weight file {weights} was not saved with {path}: it holds other storages")
        _check_bounds(tensors, storages, path)
        yield storages


def _check_bounds(tensors: dict[Layer, dict[str, View]], storages: Storages, path: FilePath) -> None:
    allowance = _FREE_ELEMENTS + _MAX_REUSE * sum(storage.size for storage in storages.values())
    for layer, views in tensors.items():
        with blaming(path, layer):
            for name, view in views.items():
                if view.storage not in storages:
                    raise ValueError(f"the storage of its {name} is not in the file")
                if storages[view.storage].dtype.itemsize != layer.dtype.itemsize:
                    raise ValueError(f"it is a {layer.dtype} layer, and its {name} is stored in another type")
                length = storages[view.storage].size
                if view.offset < 0 or view.offset + max(view.span, view.size) > length:
                    raise ValueError(
                        f"its {name} (shape {view.shape}, strides {view.strides}, offset {view.offset}) "
                        f"lies outside its storage of {length} elements"
                    )
            for name, size in KINDS[layer.kind].sizes(read_arguments(layer)).items():
                allowance -= max(size, views[name].span if name in views else 0)
            if allowance < 0:
                raise ValueError(f"the layers declare over {_MAX_REUSE} times as many weights as are stored")
