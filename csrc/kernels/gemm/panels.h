/* The matrix product under NHWC convolutions: rows of pixels times filters that are packed in panels.
 *
 * A panel has one cache line, BDL_PANEL_BYTES, for each term of the sums: that term's weight in 16 float32
 * filters, or in 8 float64 ones. Every instruction set reads the same panels, so files hold them as they
 * are. */
#pragma once

#include "kernels/gemm/product.h"

enum { BDL_PANEL_BYTES = 64, BDL_STRIP_PANELS = 4 }; /* a strip is the panels of the widest tile */

/* The epilogue of a product: out = sum + bias + addend, and then a ReLU if it `rectifies`. */
typedef struct {
    void *out;
    const void *addend, *bias; /* either may be NULL; the addend may be `out` */
    int64_t out_stride, addend_stride;
    bool rectifies;
} bdl_epilogue;

/* Panels that a product prefetches while it runs, of the same size as its own. They are never read, so
 * they need not exist. */
typedef struct {
    const void *data;
    int64_t panels, stride;
} bdl_prefetch;

/* out = epilogue(a times the panels). An element's bits depend on its own row and column alone. Strides
 * and offsets count elements. */
typedef struct {
    int64_t rows, columns;
    bdl_rows a;
    int64_t runs, run, step;    /* a row's terms: `runs` runs of `run` elements, `step` apart */
    const int64_t *run_offsets; /* where each run starts, from the start of its row */
    const void *panels;
    int64_t panel_stride;
    bdl_epilogue epilogue;
    bdl_prefetch prefetch;
} bdl_panel_product;

typedef void bdl_panel_kernel(const bdl_panel_product *product);
BDL_DECLARE_KERNEL(bdl_panel_kernel, multiply_panels);
