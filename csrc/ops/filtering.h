/* Convolution with vectors along the filters, for layers that have enough of them to fill a panel. */
#pragma once

#include "kernels/axis.h"
#include "kernels/panels.h"
#include "ops/op.h"

/* The shapes fit each other, and have elements. Images are (N, C, H, W) of any strides: channels-last is
 * quickest, and contiguous nearly so. */
typedef struct {
    bdl_view y, x;
    bdl_view addend; /* like y, and perhaps y itself; without dimensions if there is none */
    bdl_view weight; /* (groups, filters, planes, kh, kw), or contiguous panels: (groups, panels, kh, kw, planes, line) */
    const char *bias;
    bdl_axis down, across;
    bool rectifies;
    bool reassociates; /* it may use Winograd's algorithm */
} bdl_filtering;

bdl_status bdl_filter(bdl_call *call, const bdl_filtering *task);

/* The distance between pixels, if it is constant and each pixel's planes are adjacent. Otherwise 0. */
int64_t bdl_pixel_stride(const bdl_view *image);

/* Points the view at channels-last scratch, unless it is so already. With `keeps`, that gets its elements. */
bdl_status bdl_make_channels_last(bdl_call *call, bdl_view *image, bool keeps);
