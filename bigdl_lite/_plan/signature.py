"""A plan's signature: its inputs' and outputs' names, types and shapes, and how they nest in tables."""

import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._core import Tensor
from bigdl_lite._engine.tables import Activity, map_tensors
from bigdl_lite.nn.containers.graph import Model
from bigdl_lite.nn.module import Module

Names = Sequence[str] | str | None


class TensorSpec(NamedTuple):
    """An input or output. Its shape starts with None, for any number of rows, unless it is fixed."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]

    def __str__(self) -> str:
        sizes = ", ".join("rows" if size is None else str(size) for size in self.shape)
        return f"{self.dtype} ({sizes})"


def names(model: Module, kind: str, count: int, given: Names) -> list[str]:
    """The names of the inputs or the outputs, as `kind` says."""
    if given is None:
        return _default_names(model, kind, count)
    listed = [given] if isinstance(given, str) else list(given)
    if not all(map(_is_name, listed)):
        raise ValueError(f"{kind}_names must be printable strings, not {given!r}")
    if not len(listed) == len(set(listed)) == count:
        raise ValueError(f"{kind}_names needs {count} different name(s), one for each tensor, not {given!r}")
    return listed


def _default_names(model: Module, kind: str, count: int) -> list[str]:
    """A graph's named nodes give their names. The rest are "input", or "input_0" and so on."""
    plain = [f"{kind}_{index}" for index in range(count)] if count > 1 else [kind]
    nodes = getattr(model, f"{kind}s") if isinstance(model, Model) else []
    if len(nodes) != count:
        return plain
    own = [_engine.settings(node.module).name or name for node, name in zip(nodes, plain, strict=True)]
    return own if len(set(own)) == count and all(map(_is_name, own)) else plain


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and name != ""


def nesting(x: Activity, output: Activity) -> str:
    """JSON, with each tensor's index in its place. Of a single input tensor there is nothing to tell."""
    if isinstance(x, Tensor):
        return json.dumps(_indices(output))
    return json.dumps({"inputs": _indices(x), "outputs": _indices(output)})


def _indices(activity: Activity) -> Any:
    indices = itertools.count()
    return map_tensors(lambda _: next(indices), activity)
