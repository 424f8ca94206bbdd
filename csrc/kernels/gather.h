/* Kernels that choose elements by their places. */
#pragma once

#include "kernels/kernel.h"

/* Slice i of `count` lies `share[i]` of the way from slice `index[i]` of `sources` to the next. */
typedef struct {
    int64_t sources, count, width; /* a slice has `width` adjacent elements */
    const int64_t *index;
    const double *share; /* NULL if all are 0 */
} bdl_slices;

/* `take` makes slices [begin, end) of `to`. `put` is its transpose, for columns [begin, end) of every slice. */
typedef void bdl_slice_kernel(void *to, const void *from, const bdl_slices *slices, int64_t begin, int64_t end);
BDL_DECLARE_KERNEL(bdl_slice_kernel, take);
BDL_DECLARE_KERNEL(bdl_slice_kernel, put);

/* Moves the elements at which `mask` isn't 0 to the front, or back from there among zeros. `chosen` counts them. */
typedef void bdl_mask_kernel(void *to, const void *from, const void *mask, int64_t count, int64_t chosen);
BDL_DECLARE_KERNEL(bdl_mask_kernel, masked_take);
BDL_DECLARE_KERNEL(bdl_mask_kernel, masked_put);

/* to += factor * from for each term in turn, and the dot product, for vectors with any steps. */
typedef struct {
    void *to;
    const void *from;
    double factor;
} bdl_term;
typedef void bdl_terms_kernel(const bdl_term *terms, int count, int64_t to_step, int64_t from_step, int64_t width);
typedef double bdl_dot_kernel(const void *strided, int64_t step, const void *adjacent, int64_t count);
BDL_DECLARE_KERNEL(bdl_terms_kernel, add_terms);
BDL_DECLARE_KERNEL(bdl_dot_kernel, dot_row);
