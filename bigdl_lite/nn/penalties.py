"""Layers that pass their input on, and act on its gradient. The loss doesn't show a penalty."""

import sys
from contextvars import ContextVar

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.batch import sample_count
from bigdl_lite._engine.buffers import constant
from bigdl_lite._engine.declarations import declared, flag, integer, number
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._across_batch import AcrossBatch, gathering
from bigdl_lite.nn.module import Module

__all__ = ["ActivityRegularization", "Echo", "GradientReversal", "L1Penalty", "NegativeEntropyPenalty"]

sum_scale = ContextVar("sum_scale", default=1.0)  # an optimizer's factor on penalties that sum over the batch


class _PassThrough(Module):
    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.shape_of(x)
        return x


@declared
class ActivityRegularization(_PassThrough):
    """y = x. Adds the gradient of l1 * sum(|x|) + l2 * sum(x ** 2)."""

    l1: float = number(default=0.0)
    l2: float = number(default=0.0)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        l1 = self.l1 * sum_scale.get()
        l2 = self.l2 * sum_scale.get()
        return _ops.regularize(self.grad_input.resize_as(x), grad_output, x, l1, 2 * l2)


@declared
class L1Penalty(_PassThrough, AcrossBatch):
    """y = x. Adds the gradient of l1weight * sum or mean |x|; gives only that without `provide_output`."""

    l1weight: int = integer()
    size_average: bool = flag(default=False)
    provide_output: bool = flag(default=True)

    def _gathers(self) -> bool:
        return self.size_average

    def _stop_gathering(self) -> None:
        self.size_average = False

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        count = x.n_element()
        if self.size_average and (gather := gathering.get()):
            count = sum(gather(self, False, count))
        weight = self.l1weight / max(count, 1) if self.size_average else self.l1weight * sum_scale.get()
        passed = grad_output if self.provide_output else constant(self.dtype, 0)
        return _ops.regularize(self.grad_input.resize_as(x), passed, x, weight, 0)


@declared
class NegativeEntropyPenalty(_PassThrough):
    """y = x, for probabilities. Adds the gradient of beta * sum(x * log(x))."""

    beta: float = number(default=0.01)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        slope = _ops.log(self.grad_input.resize_as(x), x).add(1)
        return _ops.add_scaled(slope, grad_output, slope, self.beta * sum_scale.get())


@declared
class GradientReversal(_PassThrough):
    """y = x. Multiplies the gradient by -the_lambda."""

    the_lambda: float = number(default=1.0, scala="lambda")

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.scale(self.grad_input.resize_as(x), grad_output, -self.the_lambda)


class Echo(_PassThrough):
    """y = x. Prints its name and the shape that passes to stderr, forward and backward."""

    def update_output(self, x: Tensor) -> Tensor:
        size = "x".join(map(str, _dimensions.shape_of(x)))
        if sample_count() != 0:  # `predict` tries an empty batch first
            print(f"{self.name()} : Activation size is {size}", file=sys.stderr)
        return x

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        print(f"{self.name()} : Gradient size is {'x'.join(map(str, x.shape))}", file=sys.stderr)
        return grad_output
