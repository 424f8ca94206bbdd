/* The blocked matrix product, for any shapes and strides. */
#pragma once

#include "ops/product.h"

/* A product, or a batch of them. The caller sets the factors and bias in `whole`, and for a batch
 * `inner_batch` and `batch_stride`. bdl_multiply_in_blocks fills in the rest. */
typedef struct {
    bdl_product whole;
    int64_t a_step, b_step, item_size;
    int64_t block_rows, block_columns, blocks_down, blocks_each;
    int64_t inner_batch;              /* the size of the second dimension that counts matrices */
    int64_t batch_stride[3][2];       /* of out, a and b, along the two dimensions that count matrices */
    bdl_product_kernel *dot_products; /* for a thin product; NULL where `packing` runs */
    bdl_packing_kernel *packing;
    char *scratch;
    int64_t scratch_bytes; /* for each worker */
} bdl_blocked_product;

/* The distance between a row's elements. */
static inline int64_t bdl_column_step(const bdl_view *matrix) {
    return matrix->shape[1] == 1 ? 1 : matrix->strides[1];
}

/* Runs `matrices` products. The views are the first one's matrices, and each row of `out` has adjacent
 * elements. */
bdl_status bdl_multiply_in_blocks(bdl_call *call, bdl_blocked_product job, int64_t matrices,
                                  const bdl_view *out, const bdl_view *a, const bdl_view *b);
