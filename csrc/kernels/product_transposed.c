/* a times the transpose of b: a tile is dot products of a few rows of each, with vectors along the depth. */
#include "kernels/lanes.h"
#include "kernels/tile.h"

enum {
    MOST_ROWS = 3 * VECTOR_REGISTERS / 16,
    COLUMNS = 4,
    BLOCK_BYTES = 4096, /* of each row, so that a tile's rows of a stay in the first-level cache */
};

INLINE void add_products(vec *sum, const int rows, const real *a, int64_t a_stride, const real *const *b,
                         int64_t k, int64_t lanes) {
    vec a_part[MOST_ROWS];
    UNROLL for (int i = 0; i < rows; i++) a_part[i] = load_lanes(a + i * a_stride + k, lanes);
    UNROLL for (int j = 0; j < COLUMNS; j++) {
        vec b_part = load_lanes(b[j] + k, lanes);
        UNROLL for (int i = 0; i < rows; i++)
            sum[i * COLUMNS + j] = mul_add(a_part[i], b_part, sum[i * COLUMNS + j]);
    }
}

/* totals[i] = the sum of sum[i]'s lanes. Each round adds neighbouring lanes, and halves the vectors. */
INLINE void total_each(real *totals, vec *sum, const int count) {
    UNROLL for (int merged = 1; merged < LANES; merged *= 2) {
        const int left = (count + merged - 1) / merged;
        UNROLL for (int i = 0; i < left; i += 2) {
            vec low = sum[i], high = i + 1 < left ? sum[i + 1] : low;
            sum[i / 2] = even_lanes(low, high) + odd_lanes(low, high);
        }
    }
    UNROLL for (int i = 0; i < count; i += LANES) store(totals + i, sum[i / LANES]);
}

INLINE void multiply_strip(const bdl_product *p, int64_t row, const int rows) {
    const real *a = row_of(&p->a, row), alpha = (real)p->alpha, beta = (real)p->beta;
    const int64_t a_stride = p->a.stride, depth = p->depth;
    for (int64_t column = 0; column < p->columns; column += COLUMNS) {
        const int64_t columns = bdl_smaller(p->columns - column, COLUMNS);
        const real *b[COLUMNS];
        vec sum[MOST_ROWS * COLUMNS];
        UNROLL for (int j = 0; j < COLUMNS; j++) b[j] = row_of(&p->b, column + (j < columns ? j : 0));
        UNROLL for (int i = 0; i < rows * COLUMNS; i++) sum[i] = splat(0);
        int64_t k = 0;
        for (; k + LANES <= depth; k += LANES) add_products(sum, rows, a, a_stride, b, k, LANES);
        if (k < depth) add_products(sum, rows, a, a_stride, b, k, depth % LANES);

        real totals[MOST_ROWS * COLUMNS + LANES];
        total_each(totals, sum, rows * COLUMNS);
        for (int i = 0; i < rows; i++) {
            real *out = row_of(&p->out, row + i) + column;
            UNROLL for (int j = 0; j < COLUMNS; j++) {
                if (j == columns) break;
                real start = p->bias ? *bias_at(p, row + i, column + j) : p->beta == 0 ? 0 : beta * out[j];
                out[j] = alpha * totals[i * COLUMNS + j] + start;
            }
        }
    }
}

static void multiply_block(const bdl_product *p) {
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        switch (rows = next_piece(p->rows - row, MOST_ROWS)) {
        case 1: multiply_strip(p, row, 1); break;
        case 2: multiply_strip(p, row, 2); break;
        case 3: multiply_strip(p, row, 3); break;
#if VECTOR_REGISTERS == 32
        case 4: multiply_strip(p, row, 4); break;
        case 5: multiply_strip(p, row, 5); break;
        case 6: multiply_strip(p, row, 6); break;
#endif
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
