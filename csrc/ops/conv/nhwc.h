/* What the NHWC convolution's forward and weight gradient share: its geometry, and the staging of its
 * images.
 *
 * To stage pixels is to copy them into scratch, padded and channels-last. Work is cut into lines. A line
 * is one row of y or, with Winograd's algorithm, one row of Winograd tiles. */
#pragma once

#include "kernels/conv/staging.h"
#include "kernels/conv/winograd.h"
#include "kernels/copy.h"
#include "ops/conv/convolution.h"

typedef struct {
    bdl_convolution task; /* with images that are contiguous or channels-last */
    bdl_view given_y;     /* the caller's y, since task.y may be scratch */
    int64_t item_size;
    int64_t panel_width; /* filters in a panel, which fill one cache line */
    int64_t samples, groups;
    int64_t channels, filters;  /* in a group */
    int64_t taps;               /* elements in the kernel */
    int64_t x_stride, y_stride; /* between pixels; 0 for a contiguous image */
    int tile_size;              /* a Winograd tile's side in x, or 0 for the direct algorithm */
    int tile_outputs;           /* its side in y, or 1 */
    int64_t lines;              /* in a sample */
    int64_t tiles;              /* in a line; for the direct algorithm, each pixel of y is one */
    int64_t staged_width;       /* pixels in a staged row of x */
    double work;                /* in multiply-adds */
    bdl_staging_kernel *stage;
    bdl_filter_packing_kernel *pack;
    bdl_panel_kernel *multiply;
    bdl_transpose_kernel *transpose;
    bdl_pixel_transform *transform_pixels;
    bdl_filter_transform *transform_filters;
    bdl_sum_transform *transform_sums;
} bdl_nhwc;

/* Fills in the geometry, and chooses Winograd's algorithm or the direct one by the shapes alone. Scratch
 * that replaces y gets y's elements only with `reads_y`. */
bdl_status bdl_plan_nhwc(bdl_call *call, bdl_nhwc *plan, const bdl_convolution *task, bool reads_y);

/* Some channels of some lines of one sample. */
typedef struct {
    int64_t sample, first_channel, channels, first, count;
} bdl_segment;

/* One sample's pixels, from this channel on. `pixel_stride` is 0 for a contiguous image. */
bdl_pixels bdl_pixels_of(const bdl_view *image, int64_t pixel_stride, int64_t sample, int64_t channel);

/* The rows of x, padding included, that so many lines read. */
static inline int64_t bdl_staged_rows(const bdl_nhwc *conv, int64_t lines) {
    return (lines * conv->tile_outputs - 1) * conv->task.down.stride + conv->task.down.kernel;
}

/* Stages all of x that the segment reads, with pixels `pitch` elements apart. */
void bdl_stage_segment(const bdl_nhwc *conv, char *to, const bdl_segment *segment, int64_t pitch);

/* Stages the segment, and transforms each Winograd tile into a row of `points`, whose `data` moves past
 * those rows. */
void bdl_transform_segment(const bdl_nhwc *conv, bdl_points *points, char *staged,
                           const bdl_segment *segment);

/* Rounds a stride up to an odd number of cache lines, so that its rows use all the cache's sets. */
static inline int64_t bdl_odd_cache_lines(const bdl_nhwc *conv, int64_t count) {
    return bdl_round_up(count, conv->panel_width) | conv->panel_width;
}
