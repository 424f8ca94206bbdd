/* Stages pixels (copies them, padded and channels-last) and packs filters, for the product of
 * kernels/gemm/panels.h. Strides count elements. */
#pragma once

#include "kernels/kernel.h"

/* One sample's channels, in either layout: one of the two strides is 1. */
typedef struct {
    void *data;
    int64_t pixel_stride, channel_stride;
} bdl_pixels;

/* Rows `top` to `top + rows` of an image become channels-last rows of `padded_width` pixels, with the
 * image's first column at `left`, and zeros wherever the image doesn't reach. Staging may write one vector
 * past their end. */
typedef struct {
    void *to;
    bdl_pixels from;
    int64_t channels, height, width;
    int64_t top, rows, left, padded_width;
    int64_t pitch; /* between staged pixels: `channels`, or at least that rounded up to whole vectors */
} bdl_staging;

typedef void bdl_staging_kernel(const bdl_staging *staging);
BDL_DECLARE_KERNEL(bdl_staging_kernel, stage);

/* Weights of any strides, as (filters, channels, kernel height, kernel width). */
typedef struct {
    const void *data;
    int64_t shape[4], strides[4];
} bdl_filters;

/* Packs filters into panels, whose terms go by kernel row, then by column, then by channel. The filters
 * that a last panel lacks are 0. */
typedef void bdl_filter_packing_kernel(void *panels, int64_t panel_stride, const bdl_filters *filters);
BDL_DECLARE_KERNEL(bdl_filter_packing_kernel, pack_filters);
