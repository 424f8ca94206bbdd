#pragma once

#include "kernels/kernel.h"

/* (y; x) and (grad_x; x, grad_y), with the scalars (power, scale, shift) */
BDL_DECLARE_KERNEL(bdl_span_kernel, power);
BDL_DECLARE_KERNEL(bdl_span_kernel, power_backward);

/* (y; x, exponent) */
BDL_DECLARE_KERNEL(bdl_span_kernel, cpow);

/* (grad_a, grad_b; a, b, grad_y) */
BDL_DECLARE_KERNEL(bdl_span_kernel, cdiv_backward);

/* (y, noise; mean, log_variance, standard normal) and (grad_mean, grad_log_variance; noise, grad_y) */
BDL_DECLARE_KERNEL(bdl_span_kernel, gaussian_sampler);
BDL_DECLARE_KERNEL(bdl_span_kernel, gaussian_sampler_backward);
