/* Winograd's minimal filtering (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
 *
 * A Winograd tile of `tile_size` x `tile_size` pixels and a square kernel are each transformed into values
 * at as many points. Their products, summed over the channels, give `tile_size - kernel + 1` rows and
 * columns of the output: with a tile of 6 and a kernel of 3, by a quarter of the multiplications. The tile
 * size is 6 for a kernel of 2 to 5, or 4 for one of 2 or 3. Everything is channels-last, and strides count
 * elements. */
#pragma once

#include "kernels/gemm/panels.h"

enum { BDL_LARGEST_WINOGRAD_TILE = 6 };

/* Transformed values. Each point has a matrix of its own, whose rows are `stride` apart. */
typedef struct {
    void *data;
    int64_t point_stride, stride;
} bdl_points;

typedef struct {
    int tile_size, kernel;
    bdl_points points; /* a row for each tile, or a panel for each panel of filters */
    int64_t count;     /* the tiles in one row of them, or the panels */
    int64_t channels;
} bdl_winograd_transform;

/* The input transform, from staged rows of `line` elements. It reads and writes whole vectors of channels. */
typedef void bdl_pixel_transform(const bdl_winograd_transform *transform, const void *staged, int64_t line);
BDL_DECLARE_KERNEL(bdl_pixel_transform, transform_pixels);

/* Packed filters to transform, with their strides from panel to panel, from channel to channel, and within
 * a kernel. */
typedef struct {
    const void *data;
    int64_t panel_stride, channel_stride, down, across;
} bdl_packed_filters;

typedef void bdl_filter_transform(const bdl_winograd_transform *transform, const bdl_packed_filters *kernels);
BDL_DECLARE_KERNEL(bdl_filter_transform, transform_filters);

/* The output transform, from the sums to `height` rows of `width` pixels. Its `channels` are the filters. */
typedef void bdl_sum_transform(const bdl_winograd_transform *transform, const bdl_epilogue *epilogue,
                               int64_t height, int64_t width);
BDL_DECLARE_KERNEL(bdl_sum_transform, transform_sums);
