"""BigDL's Torch-style tensor and layers, with no JVM and no Spark."""

from __future__ import annotations

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

from bigdl_lite._core import (
    Generator,
    Tensor,
    build_info,
    from_dlpack,
    from_numpy,
    get_num_threads,
    manual_seed,
    set_num_threads,
)

if TYPE_CHECKING:
    from bigdl_lite import datasets as datasets
    from bigdl_lite import nn as nn
    from bigdl_lite import optim as optim

__version__: str = build_info()["version"]
__all__ = [
    "Generator",
    "Tensor",
    "build_info",
    "export",
    "from_dlpack",
    "from_numpy",
    "get_include",
    "get_num_threads",
    "load",
    "manual_seed",
    "set_num_threads",
]


def get_include() -> str:
    """The folder that holds bigdl_lite.h, for a compiler's include path."""
    return os.path.join(os.path.dirname(__file__), "include")


def load(path: str | os.PathLike[str], weights: str | os.PathLike[str] | None = None) -> nn.Module:
    """Open a BigDL model file, with its separate weight file if it has one."""
    from bigdl_lite.formats import _bigdl

    return _bigdl.load(path, weights)


def export(model: nn.Module, example_input: Any, path: str | os.PathLike[str]) -> None:
    """Write the model's evaluation-mode forward pass to a file that the C library runs."""
    from bigdl_lite.formats import _export

    _export.export(model, example_input, path)


def __getattr__(name: str) -> ModuleType:
    if name in ("datasets", "nn", "optim"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
