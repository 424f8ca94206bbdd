"""Convolution and pooling. `windows` has, down and then across: the kernel's size, the stride, and the
padding before and after. An empty bias or addend stands for none."""

from collections.abc import Sequence

from bigdl_lite._core import Op, Tensor, empty
from bigdl_lite._ops.entry import final_op, op
from bigdl_lite._ops.reductions import sum_to


def _bias_gradient(g: Tensor) -> Tensor:
    return sum_to(empty((g.size(-3), 1, 1), g.dtype), g)


def _weight_gradient(shape: Sequence[int], x: Tensor, g: Tensor, windows: Sequence[float]) -> Tensor:
    return convolve_weight_gradient(empty(shape, g.dtype).zero(), x, g, *windows)


convolve = op(
    "convolve",
    "y; x weight bias; windows*8",
    x=lambda g, x_shape, weight, windows: convolve_input_gradient(
        empty(x_shape, g.dtype), g, weight, *windows
    ),
    weight=lambda g, x, weight_shape, windows: _weight_gradient(weight_shape, x, g, windows),
    bias=_bias_gradient,
)
convolve_transposed = op(
    "convolve_transposed",
    "y; x weight bias; windows*8",
    x=lambda g, x_shape, weight, windows: convolve(
        empty(x_shape, g.dtype), g, weight, g.empty_instance(), *windows
    ),
    weight=lambda g, x, weight_shape, windows: _weight_gradient(weight_shape, g, x, windows),
    bias=_bias_gradient,
)
convolve_input_gradient: Op = final_op("convolve_input_gradient", "grad_x; grad_y weight; windows*8")
# It adds to grad_weight.
convolve_weight_gradient = final_op("convolve_weight_gradient", "grad_weight; x grad_y; windows*8 scale=1")

# Compiled plans' convolutions: y = convolution + bias + addend, and then perhaps max(y, 0).
convolve_panels = final_op("convolve_panels", "y; x weight bias addend; windows*8 rectifies reassociates")
convolve_channels = final_op("convolve_channels", "y; x weight bias addend; windows*8 rectifies reassociates")

max_pool = op(
    "max_pool",
    "y; x; windows*8",
    x=lambda g, x, windows: max_pool_backward(empty(x.shape, g.dtype), x, g, *windows),
)
max_pool_backward: Op = final_op("max_pool_backward", "grad_x; x grad_y; windows*8")
average_pool = op(
    "average_pool",
    "y; x; windows*8 counts_padding divides",
    x=lambda g, x_shape, windows, counts_padding, divides: average_pool_backward(
        empty(x_shape, g.dtype), g, *windows, counts_padding, divides
    ),
)
average_pool_backward: Op = final_op(
    "average_pool_backward", "grad_x; grad_y; windows*8 counts_padding divides"
)
