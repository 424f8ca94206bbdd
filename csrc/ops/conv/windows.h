/* Reads the sliding windows of convolution and pooling from an op's scalars. */
#pragma once

#include "kernels/conv/axis.h"
#include "ops/op.h"

/* These ops' scalars start with (kernel, stride, padding before, padding after), down and then across. */
enum { BDL_WINDOW_SCALARS = 8 };

#define BDL_WINDOW_OP(id, input_count, further_scalars)                                                      \
    {.name = #id,                                                                                            \
     .outputs = 1,                                                                                           \
     .inputs = input_count,                                                                                  \
     .scalars = BDL_WINDOW_SCALARS + further_scalars,                                                        \
     .run = run_##id}

/* Reads those scalars, and checks that the last two dimensions of `windows` count the windows of `image`'s.
 * With `may_overhang`, the last window may run past the padding. */
bdl_status bdl_read_windows(const bdl_call *call, const bdl_view *image, const bdl_view *windows,
                            bool may_overhang, bdl_axis *down, bdl_axis *across);
