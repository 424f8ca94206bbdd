/* a times the transpose of b: a tile is dot products of a few rows of each, with vectors along the depth. */
#include "kernels/lanes.h"
#include "kernels/tile.h"

enum {
    MOST_COLUMNS = 4,
    BLOCK_BYTES = 4096, /* of each row, so that a tile's rows of a stay in the first-level cache */
};

INLINE void add_products(vec *sum, real *const *a, const int rows, real *const *b, const int columns, int64_t k,
                         int64_t lanes) {
    vec b_part[MOST_COLUMNS];
    UNROLL for (int j = 0; j < columns; j++) b_part[j] = load_lanes(b[j] + k, lanes);
    UNROLL for (int i = 0; i < rows; i++) {
        const vec a_part = load_lanes(a[i] + k, lanes);
        UNROLL for (int j = 0; j < columns; j++)
            sum[i * columns + j] = mul_add(a_part, b_part[j], sum[i * columns + j]);
    }
}

/* Adds neighbouring lanes, which packs `count` vectors into half as many. */
INLINE int halve(vec *sum, const int count) {
    UNROLL for (int i = 0; i < BDL_TILE_ROWS * MOST_COLUMNS; i += 2) {
        if (i >= count) break;
        const vec low = sum[i], high = i + 1 < count ? sum[i + 1] : low;
        sum[i / 2] = even_lanes(low, high) + odd_lanes(low, high);
    }
    return (count + 1) / 2;
}

INLINE void finish_tile(const bdl_product *p, const real *totals, int64_t row, int64_t column, int rows,
                        int columns, int64_t kept) {
    const real alpha = (real)p->alpha, beta = (real)p->beta;
    for (int i = 0; i < rows; i++, totals += columns) {
        real *restrict out = row_of(&p->out, row + i) + column;
        const real *bias = bias_at(p, row + i, column);
#define FINISH(start) for (int j = 0; j < kept; j++) out[j] = alpha * totals[j] + (start)
        if (bias && p->bias_by_row) FINISH(*bias);
        else if (bias) FINISH(bias[j]);
        else if (beta == 0) FINISH(0);
        else FINISH(beta * out[j]);
    }
}

INLINE void multiply_strip(const bdl_product *p, int64_t row, const int rows) {
    const int columns = rows <= 2 ? MOST_COLUMNS : TILE_VECTORS;
    const int64_t depth = p->depth, tail = depth & (LANES - 1);
    real *a[BDL_TILE_ROWS], *b[MOST_COLUMNS];
    UNROLL for (int i = 0; i < rows; i++) a[i] = settled(row_of(&p->a, row + i) + depth - tail);
    for (int64_t column = 0; column < p->columns; column += columns) {
        const int64_t kept = bdl_smaller(p->columns - column, columns);
        vec sum[BDL_TILE_ROWS * MOST_COLUMNS];
        UNROLL for (int j = 0; j < columns; j++)
            b[j] = settled(row_of(&p->b, column + (j < kept ? j : 0)) + depth - tail);
        UNROLL for (int i = 0; i < rows * columns; i++) sum[i] = splat(0);
        for (int64_t k = tail - depth; k != 0; k += LANES) add_products(sum, a, rows, b, columns, k, LANES);
        if (tail) add_products(sum, a, rows, b, columns, 0, tail);

        int count = halve(sum, rows * columns);
        if (LANES > 2) count = halve(sum, count);
        if (LANES > 4) count = halve(sum, count);
        if (LANES > 8) halve(sum, count);
        real totals[BDL_TILE_ROWS * MOST_COLUMNS + LANES];
        UNROLL for (int i = 0; i < rows * columns; i += LANES) store(totals + i, sum[i / LANES]);
        if (kept == columns) finish_tile(p, totals, row, column, rows, columns, columns);
        else finish_tile(p, totals, row, column, rows, columns, kept);
    }
}

static void multiply_block(const bdl_product *p) {
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        switch (rows = next_piece(p->rows - row, BDL_TILE_ROWS)) {
        case 1: multiply_strip(p, row, 1); break;
        case 2: multiply_strip(p, row, 2); break;
        case 3: multiply_strip(p, row, 3); break;
        case 4: multiply_strip(p, row, 4); break;
        case 5: multiply_strip(p, row, 5); break;
        case 6: multiply_strip(p, row, 6); break;
        }
    }
}

void KERNEL(multiply_transposed)(const bdl_product *product) {
    bdl_product block = *product;
    const int64_t most = bdl_round_up(bdl_even_part(product->depth, BLOCK_BYTES / sizeof(real)), LANES);
    for (int64_t k = 0; k < product->depth; k += most) {
        block.depth = bdl_smaller(product->depth - k, most);
        block.a.data = (real *)product->a.data + k;
        block.b.data = (real *)product->b.data + k;
        multiply_block(&block);
        keep_adding(&block);
    }
}
