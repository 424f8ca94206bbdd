"""Layers that draw normal numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._engine.declarations import (
    declared,
    flag,
    integer,
    number,
)
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.tables import unpack_table
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["GaussianSampler", "TruncatedNormal"]


@declared
class GaussianSampler(Module):
    """y = mean + exp(log_variance / 2) * N(0, 1) for the table [mean, log_variance], in evaluation mode too.

    Both have as many elements, and y has the shape of `log_variance`. `noise` keeps y - mean for `backward`.
    """

    def _build(self) -> None:
        self.grad_input = [Tensor(dtype=self.dtype), Tensor(dtype=self.dtype)]
        self.noise = self.declare_buffer("noise")

    def update_output(self, x: list[Tensor]) -> Tensor:
        mean, log_variance = unpack_table(x, "mean", "log_variance")
        output, noise = self.output.resize_as(log_variance), self.noise.resize_as(log_variance)
        return _ops.gaussian_sampler(output, noise, mean, log_variance)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_mean, grad_log_variance = self.grad_input[0].resize_as(x[0]), self.grad_input[1].resize_as(x[1])
        _ops.gaussian_sampler_backward(grad_mean, grad_log_variance, self.noise, grad_output)
        return [grad_mean, grad_log_variance]


@declared
class TruncatedNormal(Module):
    """Normal draws in the shape that the input lists, drawn again when more than 2 * stddev from the mean.

    The input is a 1-D list, array or Tensor of integers. There is no backward pass. A `seed` other than 0
    gives the layer its own stream, which `reset` restarts. `truncate=False` gives BigDL's plain normal draw.
    """

    mean: float = number(default=0.0)
    stddev: float = number(least=0, default=1.0)
    seed: int = integer(default=0)
    truncate: bool = flag(default=True, after_dtype=True, scala="", if_absent=False)

    def _build(self) -> None:
        self.reset()

    def reset(self) -> Self:
        self._generator = Generator(self.seed) if self.seed else None
        return self

    def update_output(self, shape: Tensor) -> Tensor:
        if not isinstance(shape, Tensor) or shape.dim() != 1:
            raise ValueError("expected a shape: one 1-D tensor of integers")
        if shape.size(0) > 8:
            raise ValueError(f"a shape has at most 8 dimensions, not {shape.size(0)}")
        sizes = shape.tolist()
        if not all(float(size).is_integer() for size in sizes):
            raise ValueError(f"expected a shape of whole numbers, but got {sizes}")
        if shape.dtype == np.float32 and max(sizes, default=0) >= 2**24:
            raise ValueError("float32 rounds sizes of 2 ** 24 and more: give the shape as an integer Tensor")
        draw = _ops.truncated_normal if self.truncate else _ops.randn
        output = self.output.resize([int(size) for size in sizes])
        return draw(output, self.mean, self.stddev, generator=self._generator)

    def update_grad_input(self, shape: Tensor, grad_output: Tensor) -> Tensor:
        """Always raises: the op is forward only."""
        raise NotImplementedError("it has no backward pass")

    def backward(self, input: Any, grad_output: Any) -> Any:
        """Always raises, whatever it is given."""
        raise NotImplementedError(f"{label(self)}: it has no backward pass")

    def _convert_input(self, value: Any) -> Tensor:
        return Tensor(np.asanyarray(value), dtype=np.float64)  # exact for any size that memory could hold
