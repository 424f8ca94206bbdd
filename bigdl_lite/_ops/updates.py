"""The update rules' ops. Each takes its outputs again as inputs, and `zeroes` the gradient if asked to."""

from bigdl_lite._core import Op
from bigdl_lite._ops.entry import final_op


def _update(name: str, history: str, scalars: str, factors: str = "") -> Op:
    operands = f"weight gradient {history}"
    return final_op(name, f"{operands}; {operands} {factors}; {scalars} zeroes")


_MOMENTUM = "rate weight_decay momentum gradient_share nesterov"
_AVERAGING = "rate decay one_less_decay epsilon"

sgd_update = _update("sgd_update", "", "rate weight_decay")
momentum_update = _update("momentum_update", "velocity", _MOMENTUM)
scaled_sgd_update = _update("scaled_sgd_update", "", "rate weight_decay", "rates weight_decays")
scaled_momentum_update = _update("scaled_momentum_update", "velocity", _MOMENTUM, "rates weight_decays")
adagrad_update = _update("adagrad_update", "square_sum", "rate weight_decay epsilon")
rmsprop_update = _update("rmsprop_update", "mean_square", _AVERAGING)
adadelta_update = _update("adadelta_update", "mean_square mean_square_move", _AVERAGING)
adam_update = _update(
    "adam_update", "mean mean_square", "rate beta1 one_less_beta1 beta2 one_less_beta2 epsilon"
)
adamax_update = _update("adamax_update", "mean peak", "rate beta1 one_less_beta1 beta2 epsilon")
ftrl_update = _update("ftrl_update", "square_sum linear", "inverse_rate power l1 twice_l2 twice_shrinkage")

# y = gradient + l1 * sign(weight) + l2 * weight
regularize = final_op("regularize", "y; gradient weight; l1 l2")
clip = final_op("clip", "y; x; lowest highest")
