/* im2col lays images out so that a convolution is a matrix product. This form makes one copy for each
 * column of the kernel, where the usual one makes a copy for each of its elements.
 *
 * Each channel and kernel column gets a panel. A line of the panel holds, from one row of the image, what
 * that column meets in each window across; several samples may lie side by side. Lines are grouped by
 * their row's remainder after the vertical stride. So what one kernel element meets in all the windows is
 * one run of adjacent elements, and the runs of a kernel column overlap. */
#pragma once

#include "kernels/conv/axis.h"
#include "kernels/kernel.h"

enum { BDL_PANEL_MARGIN = 64 }; /* bytes before and after the panels that col2im may read */

typedef struct {
    bdl_axis down, across;
    int64_t samples, channels;
    int64_t first_window, windows; /* down the image */
    void *image;                   /* contiguous channels */
    int64_t sample_stride;
    void *panels;
    const void *bias; /* one for each channel, or NULL */
} bdl_im2col;

static inline int64_t bdl_line_groups(const bdl_im2col *job) {
    return bdl_smaller(job->down.kernel, job->down.stride);
}
static inline int64_t bdl_line_length(const bdl_im2col *job) { return job->samples * job->across.count; }
static inline int64_t bdl_group_lines(const bdl_im2col *job) {
    return job->windows + bdl_strides_in(&job->down, job->down.kernel - 1);
}

/* The elements in a panel: an odd number of float32 cache lines, so that the panels use all the cache's
 * sets. */
static inline int64_t bdl_panel_length(const bdl_im2col *job) {
    return bdl_round_up(bdl_line_groups(job) * bdl_group_lines(job) * bdl_line_length(job), 16) | 16;
}

typedef void bdl_im2col_kernel(const bdl_im2col *job);

/* Fills the panels from the image. Padding is 0. */
BDL_DECLARE_KERNEL(bdl_im2col_kernel, im2col);

/* The transpose of im2col, for all the windows: each image element becomes the bias plus the sum of its
 * places in the panels. */
BDL_DECLARE_KERNEL(bdl_im2col_kernel, col2im);
