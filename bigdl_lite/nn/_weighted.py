"""What Linear and the convolutions share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments
from bigdl_lite.nn.initialization import InitializationMethod, RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module


class _Given(InitializationMethod):
    """Leaves a parameter alone: as in BigDL, one that the constructor was given is never drawn."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        pass


class Weighted(Module):
    """A layer with a weight, perhaps a bias, and their regularisers."""

    weight: Tensor
    grad_weight: Tensor
    bias: Tensor | None = None
    grad_bias: Tensor | None = None

    def _declare(
        self,
        weight_shape: Sequence[int],
        variable_format: VariableFormat,
        bias_size: int | None,
        fan_in: int,
        initial: Sequence[ArrayLike | None] = (),
    ) -> None:
        """Create the parameters. `initial` holds the constructor's four `init_` arguments, if it has them."""
        given = dict(zip(("weight", "bias", "grad_weight", "grad_bias"), initial, strict=False))
        bound = 1 / math.sqrt(fan_in)
        self._no_bias = Tensor(dtype=self.dtype)
        layouts = {"weight": (weight_shape, variable_format)}
        if bias_size is not None:
            layouts["bias"] = ([bias_size], VariableFormat.ONE_D)
        for name, (shape, layout) in layouts.items():
            method = RandomUniform(-bound, bound) if given.get(name) is None else _Given()
            self.declare_parameter(name, shape, method, layout)
        for name, values in given.items():
            if values is not None:
                self._fill(name, Tensor(np.asarray(values), dtype=self.dtype))
        if given.get("grad_weight") is not None or given.get("grad_bias") is not None:
            self.zero_grad_parameters()  # BigDL's constructors do so too

    def _fill(self, name: str, values: Tensor) -> None:
        target = getattr(self, name)
        if target is None:
            raise ValueError(f"init_{name} was given to a layer without a bias")
        shapes = [target.squeeze().shape]
        if target.dim() == 5:  # a convolution's groups may be merged with its planes
            shapes.append(target.view(-1, *target.shape[2:]).squeeze().shape)
        if values.squeeze().shape not in shapes:
            raise ValueError(f"init_{name} must have shape {target.shape}, not {values.shape}")
        target.copy(values)

    def _redraw(self, methods: dict[str, tuple[InitializationMethod, VariableFormat]]) -> None:
        given = {name: old for name, old in self._parameters.items() if isinstance(old[0], _Given)}
        super()._redraw(methods | given)

    def _take_regularizers(self, weight_regularizer: Any, bias_regularizer: Any) -> None:
        self.wRegularizer = _arguments.regularizer("the weight's regulariser", weight_regularizer)
        self.bRegularizer = _arguments.regularizer("the bias's regulariser", bias_regularizer)

    def _bias_operand(self) -> Tensor:
        """The ops take an empty Tensor for no bias."""
        return self._no_bias if self.bias is None else self.bias

    def _accumulate_bias(self, grad_output: Tensor, *shape: int) -> None:
        """`shape` is the bias's as it broadcasts to the output."""
        if self.grad_bias is not None and self.scale_b != 0:
            _ops.sum_to(self.grad_bias.view(shape), grad_output, 1, self.scale_b)

    def _backward_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        self._checked(self._accumulate_only, x, grad_output)

    def _accumulate_only(self, x: Tensor, grad_output: Tensor) -> Any:
        self.acc_grad_parameters(x, grad_output)
        return self.grad_input
