/* How bdl_filter cuts its work. filtering_plan.c decides that, and filtering.c does the work.
 *
 * The output is cut into blocks of lines, and the filters into strips. A worker prepares a block's pixels
 * once, and multiplies them by each of its strips, a slice of the depth at a time. The algorithm and the
 * slices depend on the shapes alone. Blocks don't affect a sum, so threads may. */
#pragma once

#include "ops/conv/nhwc.h"

typedef struct {
    int64_t held; /* the block that is prepared here */
    char *staged;
    const char *rows;     /* for a direct product: the staged pixels, or x itself, */
    int64_t *row_offsets; /* and where each window starts in them */
    char *pixels, *sums;  /* at the points */
    char *results;        /* of a strip, if y is not channels-last */
    char *packed;         /* a slice of the filters, on its way to the points */
    char *filters;        /* the prepared slice */
} bdl_filtering_memory;

typedef struct {
    bdl_squares s;
    bool is_packed, has_plain_weight; /* the weight is in panels; it is contiguous */
    bool stages;                      /* x can't be read where it lies */
    int64_t addend_stride;
    int64_t pitch, line_pitch;             /* elements between the pixels that it reads, and their rows */
    int64_t blocks, strips, strip;         /* in a group, and the filters in a strip */
    int64_t runs, run, *run_offsets;       /* a window's terms, as in bdl_panel_product */
    int64_t slices, slice_runs, slice_run; /* in a strip, and the most runs and terms in one */
    bdl_points pixel_points, sum_points;
    int64_t filter_point_stride;
    int64_t slice_bytes; /* of prepared filters */
    char *shared;        /* all of them, or NULL if each worker prepares them as it goes */
    double nanoseconds, sharing_nanoseconds;
    char *memories;
} bdl_filtering;

static inline bdl_filtering_memory *bdl_memory_of(const bdl_filtering *j, int worker) {
    return (bdl_filtering_memory *)(j->memories + worker * bdl_aligned_size(sizeof(bdl_filtering_memory)));
}

/* Takes all the scratch. */
bdl_status bdl_plan_filtering(bdl_call *call, bdl_filtering *plan, bdl_convolution task);
