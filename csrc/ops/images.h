/* Images are (N, C, H, W) of any strides. The kernels take them contiguous or channels-last. */
#pragma once

#include "ops/op.h"

/* The distance between pixels, if it is constant and each pixel's channels are adjacent. Otherwise 0. */
int64_t bdl_pixel_stride(const bdl_view *image);

/* Points the view at channels-last scratch, unless it is channels-last already. With `copies`, the scratch
 * gets the image's elements. */
bdl_status bdl_make_channels_last(bdl_call *call, bdl_view *image, bool copies);

/* Like bdl_make_channels_last, but leaves a contiguous image alone too. */
bdl_status bdl_make_nchw_or_nhwc(bdl_call *call, bdl_view *image, bool copies);

/* Copies a result to the output, if scratch had taken the output's place. */
void bdl_write_back(bdl_call *call, const bdl_view *output, const bdl_view *result);
