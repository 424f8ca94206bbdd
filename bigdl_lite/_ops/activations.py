"""Activations: elementwise ones, and those along an axis."""

from bigdl_lite._core import Op, Tensor, empty_like, filled
from bigdl_lite._ops.arithmetic import product_for
from bigdl_lite._ops.entry import final_op, op

relu = op("relu", "y; x", x=lambda g, y: relu_backward.new(y, g))
relu_backward: Op = final_op("relu_backward", "grad_x; x grad_y")
leaky_relu = op("leaky_relu", "y; x; slope", x=lambda g, x, slope: leaky_relu_backward.new(x, g, slope))
leaky_relu_backward: Op = final_op("leaky_relu_backward", "grad_x; x grad_y; slope")
elu = op("elu", "y; x; alpha", x=lambda g, x, alpha: elu_backward.new(x, g, alpha))
elu_backward: Op = final_op("elu_backward", "grad_x; x grad_y; alpha")

tanh = op("tanh", "y; x", x=lambda g, y: tanh_backward.new(y, g))
tanh_backward: Op = final_op("tanh_backward", "grad_x; y grad_y")
sigmoid = op("sigmoid", "y; x", x=lambda g, y: sigmoid_backward.new(y, g))
sigmoid_backward: Op = final_op("sigmoid_backward", "grad_x; y grad_y")
hard_sigmoid = op("hard_sigmoid", "y; x", x=lambda g, x: hard_sigmoid_backward.new(x, g))
hard_sigmoid_backward: Op = final_op("hard_sigmoid_backward", "grad_x; x grad_y")
softsign = op("softsign", "y; x", x=lambda g, x: softsign_backward.new(x, g))
softsign_backward: Op = final_op("softsign_backward", "grad_x; x grad_y")
softplus = op("softplus", "y; x; sharpness", x=lambda g, x, sharpness: softplus_backward.new(x, g, sharpness))
softplus_backward: Op = final_op("softplus_backward", "grad_x; x grad_y; sharpness")
silu = op("silu", "y; x", x=lambda g, x: silu_backward.new(x, g))
silu_backward: Op = final_op("silu_backward", "grad_x; x grad_y")
hard_swish = op("hard_swish", "y; x", x=lambda g, x: hard_swish_backward.new(x, g))
hard_swish_backward: Op = final_op("hard_swish_backward", "grad_x; x grad_y")
gelu = op("gelu", "y; x", x=lambda g, x: gelu_backward.new(x, g))
gelu_backward: Op = final_op("gelu_backward", "grad_x; x grad_y")
gelu_tanh = op(
    "gelu_tanh",
    "y; x; linear cubic",  # x * sigmoid(linear * x + cubic * x ** 3)
    x=lambda g, x, linear, cubic: gelu_tanh_backward.new(x, g, linear, cubic),
)
gelu_tanh_backward: Op = final_op("gelu_tanh_backward", "grad_x; x grad_y; linear cubic")
erf = op("erf", "y; x", x=lambda g, x: erf_backward.new(x, g))
erf_backward: Op = final_op("erf_backward", "grad_x; x grad_y")

abs = op("abs", "y; x", x=lambda g, x: bend.new(x, hard_shrink.new(x, g, 0), filled(-1, g.dtype)))
clamp = op("clamp", "y; x; low high", x=lambda g, x, low, high: clamp_backward.new(x, g, low, high))
clamp_backward: Op = final_op("clamp_backward", "grad_x; x grad_y; low high")
soft_shrink = op("soft_shrink", "y; x; bound", x=lambda g, x, bound: hard_shrink.new(x, g, bound))

# In these three, x decides what becomes of the values.
bend: Op = op(
    "bend",
    "y; x values slope",  # slope * values where x <= 0
    values=lambda g, x, slope: bend.new(x, g, slope),
    slope=lambda g, x, values, slope_shape: product_for(slope_shape, g - relu_backward.new(x, g), values),
)
threshold: Op = op(
    "threshold", "y; x values; bound below", values=lambda g, x, bound: threshold.new(x, g, bound, 0)
)
hard_shrink: Op = op(
    "hard_shrink", "y; x values; bound", values=lambda g, x, bound: hard_shrink.new(x, g, bound)
)


def _srelu_gradients(
    g: Tensor, x: Tensor, left: Tensor, left_slope: Tensor, width: Tensor, right_slope: Tensor
) -> list[Tensor]:
    gradients = [empty_like(g) for _ in range(5)]
    srelu_backward(*gradients, x, left, left_slope, width, right_slope, g)
    return gradients


srelu = op("srelu", "y; x left left_slope width right_slope", together=_srelu_gradients)
srelu_backward = final_op(
    "srelu_backward",
    "grad_x grad_left grad_left_slope grad_width grad_right_slope; "
    "x left left_slope width right_slope grad_y",
)

softmax = op("softmax", "y; x; axis", x=lambda g, y, axis: softmax_backward.new(y, g, axis))
softmax_backward: Op = final_op("softmax_backward", "grad_x; y grad_y; axis")
log_softmax = op("log_softmax", "y; x; axis", x=lambda g, y, axis: log_softmax_backward.new(y, g, axis))
log_softmax_backward: Op = final_op("log_softmax_backward", "grad_x; y grad_y; axis")
