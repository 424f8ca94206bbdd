/* Lays images out so that a convolution is a matrix product, with one copy for each column of the kernel
 * rather than for each of its elements.
 *
 * Each plane and kernel column gets an im2col panel. A line of the panel holds, from one row of the image, what that
 * column meets in each window across; several samples may lie side by side. Lines are grouped by their row's
 * remainder after the vertical stride. So what one kernel element meets in all the windows is one run of
 * adjacent elements, and the runs of a kernel column overlap. */
#pragma once

#include "kernels/conv/axis.h"
#include "kernels/kernel.h"

enum { BDL_PANEL_MARGIN = 64 }; /* bytes before and after the panels that `fold` may read */

typedef struct {
    bdl_axis down, across;
    int64_t samples, planes;
    int64_t first_window, windows; /* down the image */
    void *image;                   /* contiguous planes */
    int64_t sample_stride;
    void *panels;
    const void *bias; /* one for each plane, or NULL */
} bdl_lowering;

static inline int64_t bdl_line_groups(const bdl_lowering *l) {
    return bdl_smaller(l->down.kernel, l->down.stride);
}
static inline int64_t bdl_line_length(const bdl_lowering *l) { return l->samples * l->across.count; }
static inline int64_t bdl_group_lines(const bdl_lowering *l) {
    return l->windows + bdl_strides_in(&l->down, l->down.kernel - 1);
}

/* An odd number of float32 cache lines, which spreads the panels over the cache's sets. */
static inline int64_t bdl_panel_length(const bdl_lowering *l) {
    return bdl_round_up(bdl_line_groups(l) * bdl_group_lines(l) * bdl_line_length(l), 16) | 16;
}

typedef void bdl_lowering_kernel(const bdl_lowering *lowering);

/* Fills the panels from the image. Padding is 0. */
BDL_DECLARE_KERNEL(bdl_lowering_kernel, lower);

/* The transpose, for all the windows: each image element becomes the bias plus its places in the panels. */
BDL_DECLARE_KERNEL(bdl_lowering_kernel, fold);
