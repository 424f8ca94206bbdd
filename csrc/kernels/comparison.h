#pragma once

#include "kernels/kernel.h"

/* These give 1 or 0. NaN is unequal to everything. */
BDL_DECLARE_KERNEL(bdl_span_kernel, less);
BDL_DECLARE_KERNEL(bdl_span_kernel, less_equal);
BDL_DECLARE_KERNEL(bdl_span_kernel, equal);
BDL_DECLARE_KERNEL(bdl_span_kernel, not_equal);

BDL_DECLARE_KERNEL(bdl_span_kernel, where); /* (y; condition, a, b): b where the condition is 0, else a */
BDL_DECLARE_KERNEL(bdl_span_kernel, sign);
BDL_DECLARE_KERNEL(bdl_span_kernel, floor);

/* These give NaN if any operand is NaN. */
BDL_DECLARE_KERNEL(bdl_span_kernel, larger);
BDL_DECLARE_KERNEL(bdl_span_kernel, smaller);
BDL_DECLARE_KERNEL(bdl_span_kernel, between); /* (y; x, low, high) */

/* (grad_x, what is left; x, the winning value, gradient): x takes the gradient where it has won */
BDL_DECLARE_KERNEL(bdl_span_kernel, claim);
