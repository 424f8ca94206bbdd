/* The product under channels-last convolutions: rows of pixels times filters that lie in panels.
 *
 * A panel has one line of BDL_PANEL_BYTES for each term of the sums: that term's weight in 16 float32 filters,
 * or in 8 float64 ones. Every instruction set reads the same panels, so files hold them as they are. */
#pragma once

#include "kernels/gemm/product.h"

enum { BDL_PANEL_BYTES = 64, BDL_STRIP_PANELS = 4 }; /* a strip is the panels of the widest tile */

/* What becomes of a sum: out = sum + bias + addend, and then 0 in place of a negative one if it `rectifies`. */
typedef struct {
    void *out;
    const void *addend, *bias; /* either may be NULL; the addend may be `out` */
    int64_t out_stride, addend_stride;
    bool rectifies;
} bdl_finish;

/* Panels of the same size as a product's own, which it fetches into the cache meanwhile.
 * They need not exist. */
typedef struct {
    const void *data;
    int64_t panels, stride;
} bdl_upcoming;

/* An element's bits depend on its own row and column alone. Strides and offsets count elements. */
typedef struct {
    int64_t rows, columns;
    bdl_rows a;
    int64_t runs, run, step;    /* a row's terms lie in `runs` runs of `run` elements, `step` apart, */
    const int64_t *run_offsets; /* which start this far from the row's start */
    const void *panels;
    int64_t panel_stride;
    bdl_finish finish;
    bdl_upcoming upcoming;
} bdl_panel_product;

typedef void bdl_panel_kernel(const bdl_panel_product *product);
BDL_DECLARE_KERNEL(bdl_panel_kernel, multiply_panels);
