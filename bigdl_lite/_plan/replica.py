"""The replica of a model that export works on, which leaves the user's as it was."""

import contextlib
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._engine.copies import replicas_within
from bigdl_lite._engine.sparse import is_extent
from bigdl_lite._engine.tables import Activity, describe, tensors_of
from bigdl_lite._inference.prediction import as_input, forward_only
from bigdl_lite.nn.module import Module


@contextlib.contextmanager
def prepared(model: Module, example_input: Any, task: str) -> Iterator[tuple[Module, Activity]]:
    """A replica in evaluation mode, and the example as its input. No tape runs in this block."""
    if not isinstance(model, Module):
        hint = ": give its `.value`" if isinstance(getattr(model, "value", None), Module) else ""
        raise TypeError(f"{task} needs a module, not {type(model).__name__}{hint}")
    with _expecting_steady_weights(model, task):
        replicas = replicas_within(model, protects=True)  # a write through NumPy would pass the recorder
        for layer in replicas.values():
            _engine.set_own_mode(layer, False)
        example = as_input(replicas[model], example_input)
        if not all(tensor.n_element() or is_extent(tensor) for tensor in tensors_of(example)):
            raise ValueError(f"the example input needs elements, but is {describe(example)}")
        with forward_only(replicas):
            yield replicas[model], example


@contextlib.contextmanager
def _expecting_steady_weights(model: Module, task: str) -> Iterator[None]:
    """Weights that move within the block give a mixture of several models, or errors that mislead."""
    before = _checksums(model)
    try:
        yield
    finally:
        if _checksums(model) != before:
            raise ValueError(
                f"{_engine.label(model)}: its weights changed during {task}, as when another thread "
                f"trains it: call {task} between steps, as from a trigger, or give it a copy made there"
            )


def _checksums(model: Module) -> list[int]:
    return [
        zlib.crc32(np.ascontiguousarray(getattr(module, name).numpy()).data)
        for module in _engine.walk(model)
        for name in _engine.stored_names(module)
    ]
