/* How the NHWC convolution's forward cuts its work. nhwc_forward_plan.c plans, and nhwc_forward.c runs.
 *
 * The output is cut into blocks of lines, the filters into strips, and each sum's terms into slices. A
 * worker prepares a block's pixels once, and multiplies them by each of its strips, a slice at a time. The
 * algorithm and the slices depend on the shapes alone. Blocks don't affect a sum, so they may follow the
 * thread count. */
#pragma once

#include "ops/conv/nhwc.h"

/* One worker's scratch. */
typedef struct {
    int64_t prepared_block; /* the block whose pixels are prepared here, or -1 */
    char *staged;
    const char *rows;     /* the direct algorithm's input: the staged pixels, or x itself */
    int64_t *row_offsets; /* where each window starts in `rows` */
    char *pixels, *sums;  /* Winograd's transformed input, and its products */
    char *results;        /* a strip's output, if y is not channels-last */
    char *packed;         /* a slice of the filters before Winograd's transform */
    char *filters;        /* a slice of the filters, ready to multiply */
} bdl_nhwc_worker;

typedef struct {
    bdl_nhwc conv;
    bool is_packed; /* the weight is in panels already */
    bool is_weight_contiguous;
    bool stages; /* x is staged, since it can't be read where it lies */
    int64_t addend_stride;
    int64_t pitch, row_pitch;              /* elements between the input's pixels, and between its rows */
    int64_t blocks, strips;                /* in a group */
    int64_t strip;                         /* filters in a strip */
    int64_t runs, run, *run_offsets;       /* a window's terms, as in bdl_panel_product */
    int64_t slices;                        /* in a strip */
    int64_t slice_runs, slice_run;         /* the most runs in a slice, and the most terms in each */
    bdl_points pixel_points, sum_points;
    int64_t filter_point_stride;
    int64_t slice_bytes; /* of prepared filters */
    char *shared;        /* all the prepared slices, or NULL if each worker prepares its own */
    double nanoseconds, sharing_nanoseconds;
    char *workers;
} bdl_nhwc_forward_plan;

static inline bdl_nhwc_worker *bdl_nhwc_worker_of(const bdl_nhwc_forward_plan *j, int worker) {
    return (bdl_nhwc_worker *)(j->workers + worker * bdl_aligned_size(sizeof(bdl_nhwc_worker)));
}

/* Plans the cuts, and takes all the scratch. */
bdl_status bdl_plan_nhwc_forward(bdl_call *call, bdl_nhwc_forward_plan *plan, bdl_convolution task);
