"""A copy of a model to experiment on, so that export leaves the user's as it was."""

import contextlib
import copy
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bigdl_lite import _core, _engine
from bigdl_lite._core import Tensor
from bigdl_lite.nn.module import Module


def _tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors_in(item)


def replica_to_record(model: Module) -> Module:
    """In evaluation mode. Our layers leave their weights alone there, and so can share them."""
    return (_engine.whole_replica(model) if _engine.is_ours(model) else _deep_copy(model)).evaluate()


@contextlib.contextmanager
def expecting_steady_weights(model: Module, task: str) -> Iterator[None]:
    """Weights that move within the block give a mixture of several models, or errors that mislead."""

    def require_unchanged() -> None:
        if _checksums(model) != before:
            raise ValueError(
                f"{_engine.label(model)}: its weights changed during {task}, as when another thread "
                f"trains it: call {task} between steps, as from a trigger, or give it a copy made there"
            )

    before = _checksums(model)
    try:
        yield
    except Exception:
        require_unchanged()
        raise
    require_unchanged()


def _checksums(model: Module) -> list[int]:
    return [
        zlib.crc32(np.ascontiguousarray(getattr(module, name).numpy()).data)
        for module in _engine.walk(model)
        for name in _engine.stored_names(module)
    ]


def _deep_copy(model: Module) -> Module:
    """Unlike in a plain deep copy, Tensors keep their strides, and views of one storage still share it."""
    memo: dict[int, Any] = {}
    storages: dict[object, Tensor] = {}
    for module in _engine.walk(model):
        cleared = _engine.buffer_names(module, persistent=False)
        for tensor in _tensors_in([value for name, value in vars(module).items() if name not in cleared]):
            storage = tensor._memory[0]
            if tensor.n_element():
                if storage not in storages:
                    storages[storage] = _core._whole_storage(tensor).clone()
                    if _core.keeps_ties(tensor):
                        _core.keep_ties(storages[storage])
                memo[id(tensor)] = _core.same_window(tensor, _core._whole_storage(tensor), storages[storage])
    try:
        return copy.deepcopy(model, memo)
    except TypeError as error:
        raise ValueError(
            f"{_engine.label(model)}: cannot be exported: it cannot be copied ({error})"
        ) from error
