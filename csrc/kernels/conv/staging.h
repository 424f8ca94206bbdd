/* Lays pixels and weights out for kernels/gemm/panels.h. Strides count elements. */
#pragma once

#include "kernels/kernel.h"

/* One sample's planes, in either layout: one of the two strides is 1. */
typedef struct {
    void *data;
    int64_t pixel_stride, plane_stride;
} bdl_pixels;

/* Rows `top` to `top + rows` of an image become channels-last rows of `line` pixels, with the image's first
 * column at `left`, and zeros wherever the image doesn't reach. It may write a vector past their end. */
typedef struct {
    void *to;
    bdl_pixels from;
    int64_t planes, height, width;
    int64_t top, rows, left, line;
    int64_t pitch; /* between the new pixels: `planes`, or at least their whole vectors */
} bdl_staging;

typedef void bdl_staging_kernel(const bdl_staging *staging);
BDL_DECLARE_KERNEL(bdl_staging_kernel, stage);

/* Weights of any strides, as (filters, planes, kernel height, kernel width). */
typedef struct {
    const void *data;
    int64_t shape[4], strides[4];
} bdl_filters;

/* Makes panels of them, whose terms go by kernel row, then by column, then by plane. Missing filters are 0. */
typedef void bdl_filter_kernel(void *panels, int64_t panel_stride, const bdl_filters *filters);
BDL_DECLARE_KERNEL(bdl_filter_kernel, pack_filters);
