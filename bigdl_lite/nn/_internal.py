"""Layers that BigDL has only within its Keras style."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._activity import Activity
from bigdl_lite.nn._buffers import zeros_like
from bigdl_lite.nn._declaration import argument, declared, flag, initial, sizes
from bigdl_lite.nn._state import new_constant
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.initialization import InitializationMethod, RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module


class _Unaffected(Module):
    """Its output doesn't depend on the input's values."""

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        return zeros_like(x)


@declared
class InternalParameter(_Unaffected, Weighted):
    """y = weight, which starts uniform within 0.05 of 0. In a graph it needs no input."""

    shape: Sequence[int] = sizes()
    init_method: InitializationMethod | None = initial(default=None)
    init_weight: Any = initial(default=None)
    trainable: bool = flag(default=True)

    _is_source = True

    def _build(self) -> None:
        method = vars(self).pop("init_method") or RandomUniform(-0.05, 0.05)
        if not isinstance(method, InitializationMethod):
            raise TypeError(f"expected an initialiser such as Xavier(), but got {method!r}")
        layout = VariableFormat.OUT_IN if len(self.shape) > 1 else VariableFormat.ONE_D
        self._declare_unless_given("weight", self.shape, method, layout)
        self._take_given(lacking="")

    @property
    def scale_w(self) -> float:
        return super().scale_w if self.trainable else 0.0

    def update_output(self, x: Activity) -> Tensor:
        return _ops.copy(self.output.resize_as(self.weight), self.weight)

    def acc_grad_parameters(self, x: Activity, grad_output: Tensor) -> None:
        if self.scale_w:
            _ops.sum_to(self.grad_weight, grad_output, 1, self.scale_w)


def _numbers(name: str, value: Any) -> Any:
    if (array := np.atleast_1d(value)).dtype.kind not in "biuf" or not array.size:
        raise ValueError(f"{name} must be an array of one number or more, not {value!r}")
    return array


@declared
class InternalConstant(_Unaffected):
    """y = data. In a graph it needs no input."""

    data: Any = argument(_numbers, "constant")

    _is_source = True

    def _build(self) -> None:
        self.declare_buffer("data", new_constant(self.data, self.dtype), persistent=True)

    def update_output(self, x: Activity) -> Tensor:
        return _ops.copy(self.output.resize_as(self.data), self.data)


@declared
class InternalGetShape(_Unaffected):
    """y is the vector of x's sizes, the batch's included."""

    def update_output(self, x: Tensor) -> Tensor:
        shape = Tensor(np.array(_dimensions.shape_of(x)), dtype=self.dtype)
        return _ops.copy(self.output.resize_as(shape), shape)


@declared
class InternalERF(Module):
    """y = erf(x), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.erf(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.erf_backward(self.grad_input.resize_as(x), x, grad_output)
