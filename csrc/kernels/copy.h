/* These kernels move bits, so they serve integers of the same width too. */
#pragma once

#include "kernels/kernel.h"

BDL_DECLARE_KERNEL(bdl_span_kernel, copy);

/* The input's elements are two apart. */
BDL_DECLARE_KERNEL(bdl_span_kernel, copy_every_other);

/* to[i * to_stride + j] = from[j * from_stride + i] for i < rows and j < columns. Strides count elements. */
typedef void bdl_transpose_kernel(int64_t rows, int64_t columns, void *to, int64_t to_stride,
                                  const void *from, int64_t from_stride, bool stream);
BDL_DECLARE_KERNEL(bdl_transpose_kernel, transpose);
