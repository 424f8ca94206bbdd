"""Normalisation over a batch, along an axis, and over neighbouring channels."""

from bigdl_lite._core import Op, Tensor, empty_like, filled
from bigdl_lite._ops.arithmetic import product_for
from bigdl_lite._ops.entry import final_op, op

layer_norm = op("layer_norm", "y; x; axis", x=lambda g, x, axis: layer_norm_backward.new(x, g, axis))
layer_norm_backward: Op = final_op("layer_norm_backward", "grad_x; x grad_y; axis")

# y = (x - mean) * factor + bias. The mean and the variance are statistics, which get no gradient.
batch_norm = op(
    "batch_norm",
    "y; x mean factor bias",
    x=lambda g, factor: g * factor,
    factor=lambda g, x, mean, factor_shape: product_for(factor_shape, g, x - mean),
    bias=lambda g: g,
)
# inverse = 1 / sqrt(variance + eps), and factor = weight * inverse.
batch_norm_factors = op(
    "batch_norm_factors",
    "inverse factor; variance weight; eps",
    weight=lambda grad_factor, inverse: grad_factor * inverse,
)
moving_average = op("moving_average", "y; old new; old_share new_share")


def _batch_gradients(
    g: Tensor, x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor, axis: float, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    inverse, factor, total, product = (empty_like(mean) for _ in range(4))
    batch_norm_factors(inverse, factor, variance, weight, eps)
    grad_x = normalize_batch_backward(empty_like(x), total, product, g, x, mean, inverse, factor, axis)
    return grad_x, product * inverse, total


normalize_batch = op("normalize_batch", "y mean variance; x weight bias; axis eps", together=_batch_gradients)
normalize_batch_backward = final_op(
    "normalize_batch_backward", "grad_x total product; grad_y x mean inverse factor; axis"
)


def _neighbour_gradients(g: Tensor, a: Tensor, b: Tensor, reach: float) -> tuple[Tensor, Tensor]:
    sums = neighbour_sums.new(g, filled(1, g.dtype).expand(g.shape), reach)
    return sums * b, sums * a


# The sums of a * b over the channels within reach, for (N, C, H, W).
neighbour_sums = op("neighbour_sums", "y; a b; reach", together=_neighbour_gradients)
