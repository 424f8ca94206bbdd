#pragma once

#include "kernels/kernel.h"

/* (y; x, weight, bias) */
BDL_DECLARE_KERNEL(bdl_span_kernel, scale_shift);

/* (1 / deviation, factor; variance, weight), with the scalar (eps) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm_factors);

/* (y; x, mean, factor, bias) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm);

/* (grad_x; grad_y, x - mean, 1 / deviation, factor, sum of grad_y, sum of grad_y * (x - mean)), with the scalar
 * (1 / the number of terms in each sum) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm_backward);

/* (average; average, value), with the scalars (the average's share, the value's) */
BDL_DECLARE_KERNEL(bdl_span_kernel, moving_average);
