/* Images are (N, C, H, W) of any strides. The kernels take them contiguous or channels-last. */
#pragma once

#include "ops/op.h"

/* The distance between pixels, if it is constant and each pixel's planes are adjacent. Otherwise 0. */
int64_t bdl_pixel_stride(const bdl_view *image);

/* Points the view at channels-last scratch, unless it is so already. With `keeps`, that gets its elements. */
bdl_status bdl_make_channels_last(bdl_call *call, bdl_view *image, bool keeps);

/* The same, but it leaves a contiguous image too. */
bdl_status bdl_make_regular(bdl_call *call, bdl_view *image, bool keeps);

/* Copies a result to the output, if bdl_pack had put scratch in its place. */
void bdl_deliver(bdl_call *call, const bdl_view *output, const bdl_view *result);
