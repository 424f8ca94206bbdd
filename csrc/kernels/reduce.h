#pragma once

#include "kernels/kernel.h"

/* Each folds its inputs into *span->total. */
BDL_DECLARE_KERNEL(bdl_span_kernel, sum);
BDL_DECLARE_KERNEL(bdl_span_kernel, dot);
BDL_DECLARE_KERNEL(bdl_span_kernel, max);
BDL_DECLARE_KERNEL(bdl_span_kernel, min);

/* (sums; x, weight) and (copy of x, sums; x, weight): adds x * weight to `sums`, which holds doubles and is
 * repeated along a row or not. */
BDL_DECLARE_KERNEL(bdl_span_kernel, accumulate);
BDL_DECLARE_KERNEL(bdl_span_kernel, copy_and_accumulate);

/* (out; sums, out), with the scalars (beta, alpha): out = beta * out + alpha * sums */
BDL_DECLARE_KERNEL(bdl_span_kernel, blend_sums);
