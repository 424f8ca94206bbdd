#pragma once

#include "kernels/kernel.h"

/* Normalises `width` neighbouring lines of `length` elements that lie `step` apart. A step of 1 is one line.
 * Forward kernels get (y, x, unused), and backward ones (grad_x, y, grad_y). */
typedef void bdl_line_kernel(void *out, const void *first, const void *second, int64_t length, int64_t step,
                             int64_t width);

BDL_DECLARE_KERNEL(bdl_line_kernel, softmax);
BDL_DECLARE_KERNEL(bdl_line_kernel, softmax_backward);
BDL_DECLARE_KERNEL(bdl_line_kernel, log_softmax);
BDL_DECLARE_KERNEL(bdl_line_kernel, log_softmax_backward);

/* (x - mean) / sqrt(variance + 1e-6). Its backward gets (grad_x, x, grad_y). */
BDL_DECLARE_KERNEL(bdl_line_kernel, layer_norm);
BDL_DECLARE_KERNEL(bdl_line_kernel, layer_norm_backward);
