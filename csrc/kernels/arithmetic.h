#pragma once

#include "kernels/kernel.h"

BDL_DECLARE_KERNEL(bdl_span_kernel, add);
BDL_DECLARE_KERNEL(bdl_span_kernel, sub);
BDL_DECLARE_KERNEL(bdl_span_kernel, cmul);
BDL_DECLARE_KERNEL(bdl_span_kernel, cdiv);
BDL_DECLARE_KERNEL(bdl_span_kernel, affine);
BDL_DECLARE_KERNEL(bdl_span_kernel, add_scaled);
BDL_DECLARE_KERNEL(bdl_span_kernel, addcmul);
BDL_DECLARE_KERNEL(bdl_span_kernel, addcdiv);
BDL_DECLARE_KERNEL(bdl_span_kernel, scaled_product);
BDL_DECLARE_KERNEL(bdl_span_kernel, addr);
BDL_DECLARE_KERNEL(bdl_span_kernel, sqrt);
BDL_DECLARE_KERNEL(bdl_span_kernel, exp);
BDL_DECLARE_KERNEL(bdl_span_kernel, log);
BDL_DECLARE_KERNEL(bdl_span_kernel, tanh);

BDL_DECLARE_KERNEL(bdl_span_kernel, share); /* a / b, but 0 where a is */
