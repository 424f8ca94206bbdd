"""The fully connected layer."""

from typing import Any

from numpy.typing import ArrayLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.declarations import (
    declared,
    flag,
    initial,
    integer,
    regularizer,
)
from bigdl_lite.nn._dimensions import as_batch
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.initialization import VariableFormat

__all__ = ["Linear"]


@declared
class Linear(Weighted):
    """y = x @ weight.T + bias, for x of shape (input_size,) or (N, input_size).

    The weight is (output_size, input_size). It and the bias start uniform within 1 / sqrt(input_size) of 0,
    or as copies of `init_weight` and `init_bias`.
    """

    input_size: int = integer(least=1)
    output_size: int = integer(least=1)
    with_bias: bool = flag(default=True)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)

    def _build(self) -> None:
        bias_size = self.output_size if self.with_bias else None
        self._declare(
            [self.output_size, self.input_size], VariableFormat.OUT_IN, bias_size, fan_in=self.input_size
        )

    def update_output(self, x: Tensor) -> Tensor:
        shape = x.shape if isinstance(x, Tensor) else ()
        if len(shape) not in (1, 2) or shape[-1] != self.input_size:
            raise ValueError(f"expected shape ({self.input_size},) or (N, {self.input_size})")
        y: Tensor = self.output.resize(*shape[:-1], self.output_size)
        _ops.linear(as_batch(y, 2), as_batch(x, 2), self.weight, self._bias_operand())
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        _ops.addmm(as_batch(grad_input, 2), as_batch(grad_output, 2), self.weight)
        return grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        gradients, rows = as_batch(grad_output, 2), as_batch(x, 2)
        _ops.addmm(self.grad_weight, gradients.t(), rows, beta=1)
        self._accumulate_bias(grad_output, -1)
