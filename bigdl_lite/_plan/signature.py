"""The names of a plan's inputs and outputs, and the tables that they make."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from bigdl_lite import _engine
from bigdl_lite._core import Tensor
from bigdl_lite._engine.tables import Activity, map_tensors
from bigdl_lite.nn.containers.graph import Model
from bigdl_lite.nn.module import Module


def names(model: Module, kind: str, count: int, given: Sequence[str] | str | None) -> list[str]:
    """Those given, or else those of a graph's named nodes, or else "input" or "input_0" and so on."""
    if given is None:
        found = [f"{kind}_{index}" for index in range(count)] if count > 1 else [kind]
        nodes = getattr(model, f"{kind}s") if isinstance(model, Model) else []
        own = [_engine.settings(node.module).name or plain for node, plain in zip(nodes, found, strict=False)]
        return own if len(nodes) == count == len(set(own)) and all(map(_is_name, own)) else found
    listed = [given] if isinstance(given, str) else list(given)
    if not all(map(_is_name, listed)):
        raise ValueError(f"{kind}_names must be printable strings, not {given!r}")
    if not len(listed) == len(set(listed)) == count:
        raise ValueError(f"{kind}_names needs {count} different name(s), one for each tensor, not {given!r}")
    return listed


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
