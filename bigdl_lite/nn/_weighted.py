"""What layers with parameters share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, current_pass
from bigdl_lite._engine.initializers import Given
from bigdl_lite._engine.state import parameters_of, settings
from bigdl_lite.nn.initialization import InitializationMethod, RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module


def regularize(module: Module, **others: Any) -> None:
    """Add the regularisers' gradients: once in a pass, at however many places and steps the layer serves.

    `others` are the regularisers of parameters that follow neither `wRegularizer` nor `bRegularizer`.
    """
    if module.wRegularizer is None and module.bRegularizer is None and not others:
        return
    if (now := current_pass()) is not None:
        if settings(module) in now.penalized:
            return
        now.penalized.add(settings(module))
    for each in parameters_of([module]):
        regularizer = others.get(each.name, module.bRegularizer if each.is_bias else module.wRegularizer)
        if regularizer is not None and each.scale != 0:
            regularizer.accumulate(each.value, each.gradient, each.scale)


class JointBackward(Module):
    """The halves of its backward pass share work, so a subclass writes `_differentiate` for both."""

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Any:
        return self._differentiate(x, grad_output, True, False)

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        self._differentiate(x, grad_output, False, True)


class Weighted(Module):
    """A layer with a weight, perhaps a bias, and their regularisers."""

    weight: Tensor
    grad_weight: Tensor
    bias: Tensor | None = None
    grad_bias: Tensor | None = None

    def _declare(
        self, shape: Sequence[int], layout: VariableFormat, bias_size: int | Sequence[int] | None, fan_in: int
    ) -> None:
        """Create the parameters, uniform within 1 / sqrt(fan_in) of 0."""
        uniform = RandomUniform(-1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in))
        self._no_bias = Tensor(dtype=self.dtype)
        self._declare_unless_given("weight", shape, uniform, layout)
        if bias_size is not None:
            bias_shape = [bias_size] if isinstance(bias_size, int) else bias_size
            self._declare_unless_given("bias", bias_shape, uniform, VariableFormat.ONE_D)
        self._take_given(lacking="was given to a layer without a bias")

    def _declare_unless_given(
        self, name: str, shape: Sequence[int], method: InitializationMethod, layout: VariableFormat
    ) -> None:
        self.declare_parameter(
            name, shape, method if vars(self).get(f"init_{name}") is None else Given(), layout
        )

    def _take_given(self, lacking: str) -> None:
        """Move the `init_` arguments into the parameters. As in BigDL, gradients start at 0 anyway."""
        for name in ("weight", "bias", "grad_weight", "grad_bias"):
            if (given := vars(self).pop(f"init_{name}", None)) is None:
                continue
            target, values = getattr(self, name, None), Tensor(np.asanyarray(given), dtype=self.dtype)
            if target is None:
                raise ValueError(f"init_{name} {lacking}")
            shapes = [target.squeeze().shape]
            if target.dim() == 5:  # a convolution's groups may be merged with its planes
                shapes.append(target.view(-1, *target.shape[2:]).squeeze().shape)
            if values.squeeze().shape not in shapes and (values.n_element(),) != target.shape:
                raise ValueError(f"init_{name} must have shape {target.shape}, not {values.shape}")
            if name in self._parameters:
                target.copy(values)

    def _bias_operand(self) -> Tensor:
        """The ops take an empty Tensor for no bias."""
        return self._no_bias if self.bias is None else self.bias

    def _accumulate_bias(self, grad_output: Tensor, *shape: int) -> None:
        """`shape` is the bias's as it broadcasts to the output."""
        if self.grad_bias is not None and self.scale_b != 0:
            _ops.sum_to(self.grad_bias.view(shape), grad_output, beta=1, alpha=self.scale_b)
