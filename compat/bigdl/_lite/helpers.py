"""The small things in BigDL's `util.common`."""

import os
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bigdl_lite
from bigdl._lite.precision import dtype_for
from bigdl._lite.wrapping import wrap
from bigdl_lite import nn

__all__ = [
    "DOUBLEMAX",
    "INTMAX",
    "INTMIN",
    "RNG",
    "create_tmp_path",
    "get_activation_by_name",
    "get_dtype",
    "is_distributed",
    "long",
    "to_list",
    "unicode",
]

INTMAX, INTMIN, DOUBLEMAX = 2**31 - 1, -(2**31), sys.float_info.max
long, unicode = int, str  # scripts from Python 2 get them this way

_ACTIVATIONS: dict[str, type[nn.Module]] = {
    "hard_sigmoid": nn.HardSigmoid,
    "linear": nn.Identity,
    **{
        kind.__name__.lower(): kind
        for kind in (nn.ReLU, nn.Sigmoid, nn.SoftMax, nn.SoftPlus, nn.SoftSign, nn.Tanh)
    },
}


class RNG:
    """The generator that layers draw from. Once seeded, it gives BigDL's numbers."""

    def __init__(self, bigdl_type: str = "float") -> None:
        self.bigdl_type = bigdl_type

    def set_seed(self, seed: int) -> None:
        bigdl_lite.manual_seed(seed, "bigdl")

    def uniform(self, a: float, b: float, size: Sequence[int]) -> NDArray[Any]:
        return np.array(bigdl_lite.Tensor(*size, dtype=dtype_for(self.bigdl_type)).rand(a, b))


def to_list(a: Any) -> list[Any]:
    return a if isinstance(a, list) else [a]


def remove_batch(shape: Sequence[Any]) -> list[Any]:
    """One sample's shape, or for a list of shapes a list of such."""
    return list(map(remove_batch, shape)) if isinstance(shape[0], list | tuple) else list(shape[1:])


def get_dtype(bigdl_type: str) -> str:
    """The type of a JTensor's numbers."""
    return dtype_for(bigdl_type).name


def is_distributed(path: str) -> bool:
    return "://" in path


def create_tmp_path() -> str:
    """A path where there is nothing yet."""
    return os.path.join(tempfile.mkdtemp(prefix="bigdl"), "file")


def activation_named(name: str) -> nn.Module:
    if name.lower() not in _ACTIVATIONS:
        raise ValueError(f"the activation must be one of {', '.join(sorted(_ACTIVATIONS))}, not {name!r}")
    return _ACTIVATIONS[name.lower()]()


def get_activation_by_name(activation_name: str, activation_id: str | None = None) -> Any:
    """A layer for one of Keras's names, such as "relu"."""
    layer = activation_named(activation_name)
    return wrap(layer.set_name(activation_id) if activation_id else layer)
