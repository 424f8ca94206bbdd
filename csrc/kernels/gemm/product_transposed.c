/* a times the transpose of b: a tile is dot products of a few rows of each, with vectors along the depth. */
#include "kernels/gemm/tile.h"
#include "kernels/lanes.h"

enum {
    MOST_COLUMNS = 4,
    MOST_SUMS = BDL_TILE_ROWS * MOST_COLUMNS,
    BLOCK_BYTES = 4096, /* of each row, so that a tile's rows of a stay in the first-level cache */
};

INLINE void add_products(vec *sum, real *const *a, const int rows, real *const *b, const int columns,
                         int64_t k, int64_t lanes) {
    vec b_part[MOST_COLUMNS];
    EACH(j, columns, MOST_COLUMNS) b_part[j] = load_lanes(b[j] + k, lanes);
    EACH_ROW(i) {
        const vec a_part = load_lanes(a[i] + k, lanes);
        EACH(j, columns, MOST_COLUMNS)
            sum[i * columns + j] = mul_add(a_part, b_part[j], sum[i * columns + j]);
    }
}

/* Adds neighbouring lanes, which packs `count` vectors into half as many. */
INLINE int halve(vec *sum, const int count) {
    EACH(i, (count + 1) / 2, MOST_SUMS / 2) {
        const vec low = sum[2 * i], high = 2 * i + 1 < count ? sum[2 * i + 1] : low;
        sum[i] = even_lanes(low, high) + odd_lanes(low, high);
    }
    return (count + 1) / 2;
}

INLINE void store_tile(const bdl_product *p, const real *totals, int64_t row, int64_t column, int rows,
                       int columns, int64_t kept) {
    const real alpha = (real)p->alpha, beta = (real)p->beta;
    for (int i = 0; i < rows; i++, totals += columns) {
        real *restrict out = row_of(&p->out, row + i) + column;
        const real *bias = bias_at(p, row + i, column);
#define EPILOGUE(start)                                                                                      \
    for (int j = 0; j < MOST_COLUMNS && j < kept; j++) out[j] = alpha * totals[j] + (start)
        if (bias && p->bias_by_row) EPILOGUE(*bias);
        else if (bias) EPILOGUE(bias[j]);
        else if (beta == 0) EPILOGUE(0);
        else EPILOGUE(beta * out[j]);
    }
}

INLINE void multiply_strip(const bdl_product *p, int64_t row, const int rows) {
    const int columns = rows <= 2 ? MOST_COLUMNS : TILE_VECTORS;
    const int64_t depth = p->depth, tail = depth & (LANES - 1);
    real *a[BDL_TILE_ROWS], *b[MOST_COLUMNS];
    EACH_ROW(i) a[i] = compiler_barrier(row_of(&p->a, row + i) + depth - tail);
    for (int64_t column = 0; column < p->columns; column += columns) {
        const int64_t kept = bdl_smaller(p->columns - column, columns);
        vec sum[MOST_SUMS];
        EACH(j, columns, MOST_COLUMNS)
            b[j] = compiler_barrier(row_of(&p->b, column + (j < kept ? j : 0)) + depth - tail);
        EACH(i, rows * columns, MOST_SUMS) sum[i] = splat(0);
        for (int64_t k = tail - depth; k != 0; k += LANES) add_products(sum, a, rows, b, columns, k, LANES);
        if (tail) add_products(sum, a, rows, b, columns, 0, tail);

        int count = halve(sum, rows * columns);
        if (LANES > 2) count = halve(sum, count);
        if (LANES > 4) count = halve(sum, count);
        if (LANES > 8) count = halve(sum, count);
        real totals[MOST_SUMS + LANES];
        EACH(i, count, MOST_SUMS / 2) store(totals + i * LANES, sum[i]);
        if (kept == columns) store_tile(p, totals, row, column, rows, columns, columns);
        else store_tile(p, totals, row, column, rows, columns, kept);
    }
}

static void multiply_block(const bdl_product *p) {
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        rows = next_piece(p->rows - row, BDL_TILE_ROWS);
        switch (rows) {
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
