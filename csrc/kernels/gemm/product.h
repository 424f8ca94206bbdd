/* The two register-tiled products under addmm, Linear and the convolutions. Strides count elements. */
#pragma once

#include "kernels/kernel.h"

/* Row i starts at data + offsets[i] or, without offsets, at data + i * stride. Its elements are adjacent. */
typedef struct {
    void *data;
    int64_t stride;
    const int64_t *offsets;
} bdl_rows;

/* out = alpha * product + (the bias if there is one, or else beta * out). With beta 0, out isn't read. */
typedef struct {
    int64_t rows, columns, depth;
    bdl_rows out, a, b;
    double alpha, beta;
    const void *bias;
    bool bias_by_row; /* one element for each row, not for each column */
} bdl_product;

typedef void bdl_product_kernel(const bdl_product *product);

/* product[i][j] = sum of a[i][k] * b[k][j], where b has offsets and a has none. An element's bits depend on
 * its own row and column alone. With beta 1, rows of `out` may overlap, and then add up. */
BDL_DECLARE_KERNEL(bdl_product_kernel, multiply);

/* product[i][j] = sum of a[i][k] * b[j][k]. Only b may have offsets. */
BDL_DECLARE_KERNEL(bdl_product_kernel, multiply_transposed);

/* `multiply` for a and b of any strides and no offsets: it packs them, a block at a time, into `scratch`. */
typedef void bdl_packing_kernel(const bdl_product *product, int64_t a_step, int64_t b_step, void *scratch);
BDL_DECLARE_KERNEL(bdl_packing_kernel, pack_and_multiply);

enum {
    BDL_TILE_ROWS = 6,
    BDL_BLOCK_DEPTH = 256,      /* terms summed in registers, before they are added to `out` */
    BDL_BLOCK_ROW_BYTES = 2048, /* the longest row of `out` that pack_and_multiply takes */
    BDL_BLOCK_ROWS = 96,        /* of a, packed at a time */
    BDL_PACKED_A_STRIDE = BDL_BLOCK_DEPTH + 16, /* not a power of two, whose rows would share cache sets */
};

/* The scratch that pack_and_multiply needs. */
static inline int64_t bdl_packing_bytes(int64_t columns, int64_t depth, int item_size) {
    int64_t b_row = (columns * item_size + 255) / 256 * 256;
    return BDL_BLOCK_ROWS * BDL_PACKED_A_STRIDE * item_size +
           b_row * (depth < BDL_BLOCK_DEPTH ? depth : BDL_BLOCK_DEPTH);
}
