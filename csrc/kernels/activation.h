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

/* (y; x) and (grad_x; y, grad_y) */
BDL_DECLARE_KERNEL(bdl_span_kernel, sigmoid);
BDL_DECLARE_KERNEL(bdl_span_kernel, sigmoid_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, tanh_backward);

/* (y, noise; x, 0 or 1), with the scalars (probability of 1, gain) */
BDL_DECLARE_KERNEL(bdl_span_kernel, dropout);

/* (y; x, noise) */
BDL_DECLARE_KERNEL(bdl_span_kernel, apply_noise);
