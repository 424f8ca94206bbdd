/* The update rules. Each takes its outputs again as its inputs, and last a scalar that is not 0 if the
 * gradient is to be zeroed for the next step. */
#pragma once

#include "kernels/kernel.h"

/* (weight, gradient), with (rate, weight decay) */
BDL_DECLARE_KERNEL(bdl_span_kernel, sgd_update);

/* (weight, gradient, velocity), with (rate, weight decay, momentum, the gradient's share of the velocity,
 * whether to look ahead as Nesterov does) */
BDL_DECLARE_KERNEL(bdl_span_kernel, momentum_update);

/* (weight, gradient, sum of squares), with (rate, weight decay, epsilon) */
BDL_DECLARE_KERNEL(bdl_span_kernel, adagrad_update);

/* (weight, gradient, mean, mean square), with (rate, beta1, 1 - beta1, beta2, 1 - beta2, epsilon) */
BDL_DECLARE_KERNEL(bdl_span_kernel, adam_update);

/* No update rule: (y; x), with (lowest, highest). NaN stays NaN. */
BDL_DECLARE_KERNEL(bdl_span_kernel, clip);
