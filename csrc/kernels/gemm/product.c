/* a times b: each step of a tile loads a few vectors of b's row, and multiplies them by numbers of a. */
#include "kernels/gemm/tile.h"

#define EACH_SUM EACH_ROW(i) EACH(v, vectors, TILE_VECTORS)
#define LANES_OF(v) ((v) == vectors - 1 ? last_lanes : LANES)

INLINE void multiply_tile(const bdl_product *p, int64_t row, int64_t column, const int rows,
                          const int vectors, const int64_t last_lanes) {
    /* k counts up to 0, which saves the loop an instruction. */
    const int64_t depth = p->depth, *b_offsets = p->b.offsets + depth;
    real *a[BDL_TILE_ROWS];
    real *b_start = compiler_barrier((real *)p->b.data + column);
    vec sum[BDL_TILE_ROWS][TILE_VECTORS];
    EACH_ROW(i) a[i] = compiler_barrier((real *)p->a.data + (row + i) * p->a.stride + depth);
    EACH_SUM sum[i][v] = splat(0);
    if (!p->out.offsets) {
        EACH_SUM __builtin_prefetch(compiler_barrier(row_of(&p->out, row + i) + column) + v * LANES, 1, 2);
    }
    int64_t k = -depth;
    do {
        const real *b_row = compiler_barrier(b_start + b_offsets[k]);
        vec b_part[TILE_VECTORS];
        EACH(v, vectors, TILE_VECTORS) b_part[v] = load_lanes(b_row + v * LANES, LANES_OF(v));
        EACH_SUM sum[i][v] = mul_add(splat(a[i][k]), b_part[v], sum[i][v]);
    } while (++k);

    const vec alpha = splat((real)p->alpha), beta = splat((real)p->beta);
    const real *bias = bias_at(p, row, column);
    real *out[BDL_TILE_ROWS];
    EACH_ROW(i) out[i] = compiler_barrier(row_of(&p->out, row + i) + column);
#define EPILOGUE(start)                                                                                      \
    do {                                                                                                     \
        EACH_SUM store_lanes(out[i] + v * LANES, mul_add(alpha, sum[i][v], start), LANES_OF(v));             \
    } while (0)
    if (bias && p->bias_by_row) EPILOGUE(splat(bias[i]));
    else if (bias) EPILOGUE(load_lanes(bias + v * LANES, LANES_OF(v)));
    else if (p->beta == 0) EPILOGUE(splat(0));
    else EPILOGUE(beta * load_lanes(out[i] + v * LANES, LANES_OF(v)));
}

/* One function for each shape of tile, so that its sums stay in registers. */
typedef void tile_function(const bdl_product *p, int64_t row, int64_t column, int64_t last_lanes);

#define DEFINE_TILE(rows, vectors)                                                                           \
    static void tile_##rows##_##vectors(const bdl_product *p, int64_t row, int64_t column, int64_t lanes) {  \
        if (lanes == LANES) multiply_tile(p, row, column, rows, vectors, LANES);                             \
        else multiply_tile(p, row, column, rows, vectors, lanes & (LANES - 1));                              \
    }

EACH_TILE(DEFINE_TILE)
static tile_function *const TILES[] = {EACH_TILE(NAME_TILE)};

/* Panels go from right to left. Where rows of `out` overlap, as a transposed convolution's do, an element
 * then gets its terms in the order of the rows, wherever the panels' edges fall. */
static void multiply_block(const bdl_product *p) {
    for (int64_t left = bdl_divide_up(p->columns, LANES); left > 0;) {
        const int64_t vectors = next_piece(left, TILE_VECTORS);
        const int64_t last_lanes = bdl_smaller(p->columns - (left - 1) * LANES, LANES);
        left -= vectors;
        for (int64_t row = 0, rows; row < p->rows; row += rows) {
            rows = next_piece(p->rows - row, BDL_TILE_ROWS);
            TILES[(vectors - 1) * BDL_TILE_ROWS + rows - 1](p, row, left * LANES, last_lanes);
        }
    }
}

void KERNEL(multiply)(const bdl_product *product) {
    bdl_product block = *product;
    const int64_t most = bdl_even_part(product->depth, BDL_BLOCK_DEPTH);
    for (int64_t k = 0; k < product->depth; k += most) {
        block.depth = bdl_smaller(product->depth - k, most);
        block.a.data = (real *)product->a.data + k;
        block.b.offsets = product->b.offsets + k;
        multiply_block(&block);
        keep_adding(&block);
    }
}
