/* The update rules. Each takes its outputs again as its inputs, and last a scalar that is not 0 if the
 * gradient is to be zeroed for the next step. */
#pragma once

#include "kernels/kernel.h"

/* (weight, gradient), with (rate, weight decay) */
BDL_DECLARE_KERNEL(bdl_span_kernel, sgd_update);

/* (weight, gradient, velocity), with (rate, weight decay, momentum, the gradient's share of the velocity,
 * whether to look ahead as Nesterov does) */
BDL_DECLARE_KERNEL(bdl_span_kernel, momentum_update);

/* Those two with two more inputs, which multiply the rate and the weight decay element by element. */
BDL_DECLARE_KERNEL(bdl_span_kernel, scaled_sgd_update);
BDL_DECLARE_KERNEL(bdl_span_kernel, scaled_momentum_update);

/* (weight, gradient, sum of squares), with (rate, weight decay, epsilon) */
BDL_DECLARE_KERNEL(bdl_span_kernel, adagrad_update);

/* (weight, gradient, mean square), with (rate, decay rate, 1 - decay rate, epsilon) */
BDL_DECLARE_KERNEL(bdl_span_kernel, rmsprop_update);

/* (weight, gradient, mean square, the moves' mean square), with rmsprop_update's scalars */
BDL_DECLARE_KERNEL(bdl_span_kernel, adadelta_update);

/* (weight, gradient, mean, mean square), with (rate, beta1, 1 - beta1, beta2, 1 - beta2, epsilon) */
BDL_DECLARE_KERNEL(bdl_span_kernel, adam_update);

/* (weight, gradient, mean, peak), with (rate, beta1, 1 - beta1, beta2, epsilon) */
BDL_DECLARE_KERNEL(bdl_span_kernel, adamax_update);

/* (weight, gradient, sum of squares, linear term), with (1 / rate, the sum's power, l1, 2 * l2,
 * 2 * shrinkage) */
BDL_DECLARE_KERNEL(bdl_span_kernel, ftrl_update);

/* No update rule: (y; x), with (lowest, highest). NaN stays NaN. */
BDL_DECLARE_KERNEL(bdl_span_kernel, clip);
