/* The three products of a convolution, each in two ways:
 *   x       (N, groups * planes, H, W)
 *   y       (N, groups * filters, windows down, windows across)
 *   weight  (groups, filters, planes, kernel height, kernel width)
 * A full convolution is the same three with the roles exchanged. */
#pragma once

#include "kernels/conv/axis.h"
#include "kernels/gemm/panels.h"
#include "ops/images.h"

/* The shapes fit each other, and have elements. Strides are free. */
typedef struct {
    bdl_view y, x, weight;
    const char *bias;
    bdl_axis down, across;

    /* Only vectors along the filters know of these. */
    bool reassociates; /* it may use Winograd's algorithm */
    bool rectifies;
    bdl_view addend; /* like y, and perhaps y itself; without dimensions if there is none */
} bdl_convolution;

/* ---- Vectors along the pixels, for few filters (lowered.c) ---- */

bdl_status bdl_convolve_lowered(bdl_call *call, bdl_convolution task);
bdl_status bdl_spread_lowered(bdl_call *call, bdl_convolution task); /* from y to x */

/* Adds the weight's gradient, times the scale, to `weight`. y is the output's gradient. */
bdl_status bdl_correlate_lowered(bdl_call *call, bdl_convolution task, double scale);

/* ---- Vectors along the filters (filtering.c, correlation.c) ---- */

/* The weight may also be contiguous panels: (groups, panels, kernel height, kernel width, planes, line). */
bdl_status bdl_filter(bdl_call *call, bdl_convolution task);
bdl_status bdl_correlate(bdl_call *call, bdl_convolution task, double scale);
