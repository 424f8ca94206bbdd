"""BigDL's Torch-style tensor and layers, with no JVM and no Spark."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bigdl_lite._core import (
    Generator,
    Tensor,
    _Runner,
    build_info,
    from_dlpack,
    from_numpy,
    get_num_threads,
    manual_seed,
    set_num_threads,
)

if TYPE_CHECKING:
    from bigdl_lite import datasets as datasets
    from bigdl_lite import functional as functional
    from bigdl_lite import nn as nn
    from bigdl_lite import optim as optim
    from bigdl_lite import spark as spark
    from bigdl_lite._plan.predictor import Predictor

    _Names = Sequence[str] | str | None

__version__: str = build_info()["version"]
__all__ = [
    "Generator",
    "Predictor",
    "Tensor",
    "build_info",
    "export",
    "export_onnx",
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


def load(
    path: str | os.PathLike[str],
    weights: str | os.PathLike[str] | None = None,
    *,
    custom_layers: Iterable[type[nn.Module]] | Mapping[str, type[nn.Module]] = (),
) -> nn.Module:
    """Open a BigDL model file, with its separate weight file if it has one.

    `custom_layers` lists the classes of your own that it was saved with, or maps their saved names to them.
    """
    from bigdl_lite.formats import _bigdl

    return _bigdl.load(path, weights, custom_layers)


def export(
    model: nn.Module,
    example_input: Any,
    path: str | os.PathLike[str],
    *,
    input_names: _Names = None,
    output_names: _Names = None,
) -> None:
    """Write the model's evaluation-mode forward pass to a file that the C library runs, to the same bits."""
    os.fspath(path)  # a wrong type fails before the work
    _predictor(model, example_input, input_names, output_names, improves=False).save(path)


def export_onnx(
    model: nn.Module,
    example_input: Any,
    path: str | os.PathLike[str],
    *,
    input_names: _Names = None,
    output_names: _Names = None,
) -> None:
    """Write the model's evaluation-mode forward pass as an ONNX file. It needs the `onnx` package."""
    from bigdl_lite.formats._onnx.export import export

    if reason := export(model, example_input, os.fsdecode(path), input_names, output_names).why_fixed:
        warnings.warn(f"the file takes only the example's shape: {reason}", stacklevel=2)


def compile(
    model: nn.Module, example_input: Any, *, input_names: _Names = None, output_names: _Names = None
) -> Predictor:
    """The model's evaluation-mode forward pass, made quicker in ways that may change the rounding."""
    return _predictor(model, example_input, input_names, output_names, improves=True)


def _predictor(model: nn.Module, example: Any, inputs: _Names, outputs: _Names, improves: bool) -> Predictor:
    from bigdl_lite._plan.build import build
    from bigdl_lite._plan.predictor import Predictor

    return Predictor(_Runner(build(model, example, inputs, outputs, improves)))


def __getattr__(name: str) -> Any:
    if name == "Predictor":
        return importlib.import_module(f"{__name__}._plan.predictor").Predictor
    if name in ("datasets", "functional", "nn", "optim", "spark"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
