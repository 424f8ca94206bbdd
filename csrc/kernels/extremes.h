/* The largest or smallest element of each line of a tensor, or its index. NaN wins, and so does the first of
 * equals. */
#pragma once

#include "kernels/kernel.h"

enum { BDL_MOST_COLUMNS = 512 };

/* The extreme is the largest of sign * x. A line's `length` elements lie `step` apart. If that is 1, each line
 * follows the last; otherwise they are neighbouring columns, BDL_MOST_COLUMNS at most. */
typedef void bdl_extreme_kernel(void *out, const void *x, int64_t lines, int64_t length, int64_t step, int sign);

BDL_DECLARE_KERNEL(bdl_extreme_kernel, extreme_values);
BDL_DECLARE_KERNEL(bdl_extreme_kernel, extreme_indices); /* as int64; a column has at most INT32_MAX elements */
