"""What layers with parameters share."""

import math
from collections.abc import Sequence

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.initializers import Given
from bigdl_lite.nn.initialization import InitializationMethod, RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module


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
        """The argument `init_<name>`, if there is one, takes the place of the initialiser."""
        is_given = vars(self).get(f"init_{name}") is not None
        self.declare_parameter(name, shape, Given() if is_given else method, layout)

    def _take_given(self, lacking: str) -> None:
        """Move the `init_` arguments into the parameters. As in BigDL, gradients start at 0 anyway.

        `lacking` ends the message for an argument whose parameter the layer doesn't have.
        """
        for name in ("weight", "bias", "grad_weight", "grad_bias"):
            if (given := vars(self).pop(f"init_{name}", None)) is None:
                continue
            values = Tensor(np.asanyarray(given), dtype=self.dtype)
            target = getattr(self, name, None)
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
        """The bias as the ops take it: an empty Tensor stands for none."""
        return self._no_bias if self.bias is None else self.bias

    def _accumulate_bias(self, grad_output: Tensor, *shape: int) -> None:
        """Add to the bias's gradient. `shape` is the one in which the bias broadcasts to the output."""
        if self.grad_bias is not None:
            _ops.sum_to(self.grad_bias.view(shape), grad_output, beta=1)
