/* Winograd's minimal filtering (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
 *
 * A square of `side` x `side` pixels and a square kernel each become values at as many points. Their products,
 * summed over the planes, give `side - kernel + 1` rows and columns of the output: with side 6 and kernel 3,
 * by a quarter of the multiplications. The side is 6 for a kernel of 2 to 5, or 4 for one of 2 or 3.
 * Everything is channels-last, and strides count elements. */
#pragma once

#include "kernels/gemm/panels.h"

enum { BDL_LONGEST_SIDE = 6 };

/* Values at the points: each point has a matrix of its own. */
typedef struct {
    void *data;
    int64_t point_stride, stride;
} bdl_points;

typedef struct {
    int side, kernel;
    bdl_points points; /* a row for each square, or a panel for each panel */
    int64_t count;     /* of squares, along one row of them, or of panels */
    int64_t planes;
} bdl_transform;

/* From staged rows of `line` elements. It reads and writes whole vectors of planes. */
typedef void bdl_pixel_transform(const bdl_transform *transform, const void *staged, int64_t line);
BDL_DECLARE_KERNEL(bdl_pixel_transform, transform_pixels);

/* Lines of a panel, with their distances from panel to panel, from plane to plane, and within a kernel. */
typedef struct {
    const void *data;
    int64_t panel_stride, plane_stride, down, across;
} bdl_kernels;

typedef void bdl_filter_transform(const bdl_transform *transform, const bdl_kernels *kernels);
BDL_DECLARE_KERNEL(bdl_filter_transform, transform_filters);

/* From the sums to `height` rows of `width` pixels, whose `planes` are the filters. */
typedef void bdl_sum_transform(const bdl_transform *transform, const bdl_finish *finish, int64_t height,
                               int64_t width);
BDL_DECLARE_KERNEL(bdl_sum_transform, transform_sums);
