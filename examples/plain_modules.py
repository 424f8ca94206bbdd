"""The five modules again, as a user would write them: plain chains of Tensor methods.

They work wherever the built-in ones do. Those make one pass over memory where these make several.
"""

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import Tensor, nn


class Add(nn.Module):
    """y = x + bias, for rows of `input_size` elements."""

    def __init__(self, input_size: int, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.input_size = input_size
        self.bias, self.grad_bias = self.declare_parameter("bias", [input_size], nn.RandomUniform())
        self.ones = self.declare_buffer("ones")

    def update_output(self, x: Tensor) -> Tensor:
        output: Tensor = self.output.resize_as(x).copy(x)
        rows = output.view(-1, self.input_size)
        rows.addr(self.ones.resize(len(rows)).fill(1), self.bias)
        return output

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        return grad_input.copy(grad_output)

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        rows = grad_output.contiguous().view(-1, self.input_size)
        self.grad_bias.addmv(self.scale_b, rows.t(), self.ones)


class Power(nn.Module):
    """y = (shift + scale * x) ** power."""

    def __init__(
        self, power: float, scale: float = 1, shift: float = 0, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(dtype)
        self.power, self.scale, self.shift = power, scale, shift

    def base(self, x: Tensor, into: Tensor) -> Tensor:
        return into.resize_as(x).copy(x).mul(self.scale).add(self.shift)

    def update_output(self, x: Tensor) -> Tensor:
        return self.base(x, self.output).pow(self.power)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return (
            self.base(x, self.grad_input).pow(self.power - 1).mul(self.power * self.scale).cmul(grad_output)
        )


class CDivTable(nn.Module):
    """y = a / b, for a table of two tensors with as many elements."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.grad_input = [Tensor(dtype=dtype), Tensor(dtype=dtype)]

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = x
        output: Tensor = self.output.resize_as(a)
        return output.cdiv(a, b)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        a, b = x
        grad_a = self.grad_input[0].resize_as(a).cdiv(grad_output, b)
        grad_b = self.grad_input[1].resize_as(b).cdiv(grad_a, b).cmul(a).mul(-1)
        return [grad_a, grad_b]


class GaussianSampler(nn.Module):
    """y = mean + exp(log_variance / 2) * N(0, 1)."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.normal = self.declare_buffer("normal")
        self.grad_input = [Tensor(dtype=dtype), Tensor(dtype=dtype)]

    def noise(self, log_variance: Tensor, into: Tensor) -> Tensor:
        return into.resize_as(log_variance).copy(log_variance).mul(0.5).exp().cmul(self.normal)

    def update_output(self, x: list[Tensor]) -> Tensor:
        mean, log_variance = x
        self.normal.resize_as(mean).randn()
        return self.noise(log_variance, self.output).add(mean)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        mean, log_variance = x
        grad_mean = self.grad_input[0].resize_as(mean).copy(grad_output)
        return [grad_mean, self.noise(log_variance, self.grad_input[1]).mul(0.5).cmul(grad_output)]


class TruncatedNormal(nn.Module):
    """Normal draws in the given shape, drawn again beyond two standard deviations."""

    def __init__(self, mean: float = 0, stddev: float = 1, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.mean, self.stddev = mean, stddev

    def update_output(self, shape: Tensor) -> Tensor:
        output: Tensor = self.output.resize([int(size) for size in shape])
        flat = output.view(-1).randn()
        for index in range(len(flat)):
            while abs(flat[index]) > 2:
                flat.narrow(0, index, 1).randn()
        return output.mul(self.stddev).add(self.mean)
