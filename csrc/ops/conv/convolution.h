/* The three products of a convolution (forward, input gradient and weight gradient), by two algorithms.
 *   x       (N, groups * channels, H, W)
 *   y       (N, groups * filters, windows down, windows across)
 *   weight  (groups, filters, channels, kernel height, kernel width)
 * A transposed convolution uses the same three, with forward and input gradient exchanged. */
#pragma once

#include "kernels/conv/axis.h"
#include "kernels/gemm/panels.h"
#include "ops/images.h"

/* One convolution. Its shapes fit each other and have elements; its strides are free. */
typedef struct {
    bdl_view y, x, weight;
    const char *bias;
    bdl_axis down, across;

    /* Only the NHWC convolution reads the fields below. */
    bool reassociates; /* permits Winograd's algorithm, which changes the rounding */
    bool rectifies;    /* applies a ReLU last */
    bdl_view addend;   /* added to y, and may be y itself; has no dimensions if there is none */
} bdl_convolution;

/* ---- im2col: vectors along the pixels, for few filters (im2col.c) ---- */

bdl_status bdl_im2col_forward(bdl_call *call, bdl_convolution task);
bdl_status bdl_im2col_input_gradient(bdl_call *call, bdl_convolution task); /* reads y, writes x */

/* Adds the weight's gradient, times the scale, to `weight`. y is the output's gradient. */
bdl_status bdl_im2col_weight_gradient(bdl_call *call, bdl_convolution task, double scale);

/* ---- NHWC: vectors along the filters (nhwc_forward.c, nhwc_weight_gradient.c) ---- */

/* The weight may also be contiguous panels: (groups, panels, kernel height, kernel width, channels, line). */
bdl_status bdl_nhwc_forward(bdl_call *call, bdl_convolution task);
bdl_status bdl_nhwc_weight_gradient(bdl_call *call, bdl_convolution task, double scale);
