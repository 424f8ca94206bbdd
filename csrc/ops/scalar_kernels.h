/* Span kernels for integers and conversions. They are plain loops, left to the compiler's vectoriser. */
#pragma once

#include "kernels/kernel.h"

/* By width: int32, int64. Results wrap; division truncates, and never meets a zero. */
extern bdl_span_kernel *const bdl_integer_add[2], *const bdl_integer_sub[2], *const bdl_integer_cmul[2],
                                                                                 *const bdl_integer_cdiv[2];

/* Adds the number of zeros in its one input to *span->total. */
extern bdl_span_kernel *const bdl_integer_count_zeros[2];

/* By the types of the output and the input; NULL where they are the same. No output is uint8. */
extern bdl_span_kernel *const bdl_convert[4][5];
