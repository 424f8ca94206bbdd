"""Hold a model's tensors against the storages of its files, before anything is allocated."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

from . import weight_file
from .build import Slot, naming_errors
from .description import Description, FilePath
from .other_formats import open_input

Storages: TypeAlias = Mapping[int, NDArray[Any] | weight_file.FileStorage]

# Layers may read the same numbers, so a small file could ask for any amount of memory.
_FREE_ELEMENTS = 1 << 22
_MAX_REUSE = 64


@contextlib.contextmanager
def checked_storages(
    description: Description, slots: list[Slot], path: FilePath, weights: FilePath | None
) -> Iterator[Storages]:
    """The model's numbers, once everything about its files has been found in order."""
    needed = {slot.view.storage for slot in slots if slot.view}

    if weights is None:
        if description.storages is None and needed:
            raise ValueError(
                f"{path} keeps its weights in a separate file: give that too (weights=, --weights)"
            )
        _check_bounds(slots, description.storages or {}, path)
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
        _check_bounds(slots, storages, path)
        yield storages


def _check_bounds(slots: list[Slot], storages: Storages, path: FilePath) -> None:
    allowance = _FREE_ELEMENTS + _MAX_REUSE * sum(storage.size for storage in storages.values())
    for layer, name, tensor, view in slots:
        with naming_errors(f"{path}: {layer}"):
            if view:
                if view.storage not in storages:
                    raise ValueError(f"the storage of its {name} is not in the file")
                if storages[view.storage].dtype.itemsize != tensor.dtype.itemsize:
                    raise ValueError(
                        f"it is a {tensor.dtype} layer, and its {name} is stored in another type"
                    )
                length = storages[view.storage].size
                needed = (
                    view.span if layer.is_custom else max(view.span, view.size)
                )  # a custom layer may broadcast
                if view.offset < 0 or view.offset + needed > length:
                    raise ValueError(
                        f"its {name} (shape {view.shape}, strides {view.strides}, offset {view.offset}) "
                        f"lies outside its storage of {length} elements"
                    )
            allowance -= max(tensor.n_element(), view.span if view else 0)
            if allowance < 0:
                raise ValueError(f"the layers declare over {_MAX_REUSE} times as many weights as are stored")
