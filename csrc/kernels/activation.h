#pragma once

#include "kernels/kernel.h"

/* (y; x) and (grad_x; x, grad_y). The leaky ones take the scalar (slope), and the softplus ones (beta). */
BDL_DECLARE_KERNEL(bdl_span_kernel, relu);
BDL_DECLARE_KERNEL(bdl_span_kernel, relu_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, leaky_relu);
BDL_DECLARE_KERNEL(bdl_span_kernel, leaky_relu_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, hard_sigmoid);
BDL_DECLARE_KERNEL(bdl_span_kernel, hard_sigmoid_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, softsign);
BDL_DECLARE_KERNEL(bdl_span_kernel, softsign_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, softplus);
BDL_DECLARE_KERNEL(bdl_span_kernel, softplus_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, silu);
BDL_DECLARE_KERNEL(bdl_span_kernel, silu_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, hard_swish);
BDL_DECLARE_KERNEL(bdl_span_kernel, hard_swish_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, gelu);
BDL_DECLARE_KERNEL(bdl_span_kernel, gelu_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, gelu_tanh);
BDL_DECLARE_KERNEL(bdl_span_kernel, gelu_tanh_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, erf);
BDL_DECLARE_KERNEL(bdl_span_kernel, erf_backward);

/* Likewise, with the scalars (low, high), (lambda) and (alpha) */
BDL_DECLARE_KERNEL(bdl_span_kernel, abs);
BDL_DECLARE_KERNEL(bdl_span_kernel, clamp);
BDL_DECLARE_KERNEL(bdl_span_kernel, clamp_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, soft_shrink);
BDL_DECLARE_KERNEL(bdl_span_kernel, elu);
BDL_DECLARE_KERNEL(bdl_span_kernel, elu_backward);

/* (out; x, v): v where x passes. Forward, v is x, and backward it is grad_y. */
BDL_DECLARE_KERNEL(bdl_span_kernel, bend);        /* and a third input, which multiplies v where x <= 0 */
BDL_DECLARE_KERNEL(bdl_span_kernel, threshold);   /* (threshold, what to give at or below it) */
BDL_DECLARE_KERNEL(bdl_span_kernel, hard_shrink); /* (lambda) */

/* (y; x, the four parameters) and (the five gradients, unsummed; the same, grad_y) */
BDL_DECLARE_KERNEL(bdl_span_kernel, srelu);
BDL_DECLARE_KERNEL(bdl_span_kernel, srelu_backward);

/* (y; x) and (grad_x; y, grad_y) */
BDL_DECLARE_KERNEL(bdl_span_kernel, sigmoid);
BDL_DECLARE_KERNEL(bdl_span_kernel, sigmoid_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, tanh_backward);

/* (y, noise; x, 0 or 1), with the scalars (probability of 1, gain) */
BDL_DECLARE_KERNEL(bdl_span_kernel, dropout);

/* (y; x, noise) */
BDL_DECLARE_KERNEL(bdl_span_kernel, apply_noise);
