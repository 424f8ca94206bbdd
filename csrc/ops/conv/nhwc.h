/* What filtering.c and correlation.c share: how they see a convolution, and how they stage its images.
 *
 * They work by lines. A line is one row of y or, with Winograd's algorithm, one row of squares. */
#pragma once

#include "kernels/copy.h"
#include "kernels/conv/staging.h"
#include "kernels/conv/winograd.h"
#include "ops/conv/convolution.h"

typedef struct {
    bdl_convolution task; /* with regular images */
    bdl_view given_y;     /* for which that y may be scratch */
    int64_t size, line;   /* bytes in an element, and elements in a panel's line */
    int64_t samples, groups, planes, filters, taps;
    int64_t x_stride, y_stride; /* between pixels; 0 for a contiguous image */
    int side, outputs;          /* of a square; 0 and 1 without Winograd's algorithm */
    int64_t lines, squares;     /* of a sample, and of a line */
    int64_t staged_line;        /* pixels in a staged row of x */
    double work;                /* in multiply-adds */
    bdl_staging_kernel *stage;
    bdl_filter_kernel *pack;
    bdl_panel_kernel *multiply;
    bdl_transpose_kernel *transpose;
    bdl_pixel_transform *transform_pixels;
    bdl_filter_transform *transform_filters;
    bdl_sum_transform *transform_sums;
} bdl_squares;

/* Chooses the algorithm, by the shapes alone. Unless it `reads_y`, scratch that stands for y starts unset. */
bdl_status bdl_plan_squares(bdl_call *call, bdl_squares *plan, const bdl_convolution *task, bool reads_y);

/* Some planes of some lines of one sample. */
typedef struct {
    int64_t sample, first_plane, planes, first, count;
} bdl_segment;

bdl_pixels bdl_pixels_of(const bdl_view *image, int64_t pixel_stride, int64_t sample, int64_t plane);

static inline int64_t bdl_staged_rows(const bdl_squares *s, int64_t lines) {
    return (lines * s->outputs - 1) * s->task.down.stride + s->task.down.kernel;
}

/* All of x that these lines see, padded and channels-last, with pixels `pitch` elements apart. */
void bdl_stage_segment(const bdl_squares *s, char *to, const bdl_segment *segment, int64_t pitch);

/* Stages them, and makes each square a row of `points`, whose `data` then moves past those. */
void bdl_transform_segment(const bdl_squares *s, bdl_points *points, char *staged,
                           const bdl_segment *segment);

/* So many elements, rounded up to an odd number of cache lines. Such strides use all the cache's sets. */
static inline int64_t bdl_odd_lines(const bdl_squares *s, int64_t count) {
    return bdl_round_up(count, s->line) | s->line;
}
