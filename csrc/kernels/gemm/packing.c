/* Feeds `multiply` from matrices of any strides. A block of b becomes panels that stay in the second-level
 * cache; a is read where it lies, unless its rows have gaps. */
#include "kernels/copy.h"
#include "kernels/gemm/tile.h"

enum { FEW_ROWS = 2 * BDL_TILE_ROWS }; /* up to this many rows read b too seldom to repay packing it */

/* to[i * to_stride + j] = from[i * stride + j * step] */
static void pack(real *to, int64_t to_stride, const real *from, int64_t stride, int64_t step, int64_t rows,
                 int64_t columns) {
    if (step != 1 && stride == 1) {
        /* A few of the source's runs at a time, each to its end, which the CPU's prefetcher can follow. */
        for (int64_t j = 0; j < columns; j += LANES)
            KERNEL(transpose)(rows, bdl_smaller(columns - j, LANES), to + j, to_stride, from + j * step, step,
                              false);
        return;
    }
    for (int64_t i = 0; i < rows; i++, to += to_stride, from += stride) {
        int64_t j = 0;
        for (; step == 1 && j + LANES <= columns; j += LANES) store(to + j, load(from + j));
        for (; j < columns; j++) to[j] = from[j * step];
    }
}

INLINE int64_t next_panel_columns(int64_t left) {
    return bdl_smaller(left, LANES * next_piece(bdl_divide_up(left, LANES), TILE_VECTORS));
}

void KERNEL(pack_and_multiply)(const bdl_product *p, int64_t a_step, int64_t b_step, void *scratch) {
    real *const packed_a = scratch;
    real *const packed_b = packed_a + BDL_BLOCK_ROWS * BDL_PACKED_A_STRIDE;
    const bool packs_a = a_step != 1;
    const bool packs_b = b_step != 1 || p->rows > FEW_ROWS;
    const int64_t most = bdl_even_part(p->depth, BDL_BLOCK_DEPTH);
    int64_t b_offsets[BDL_BLOCK_DEPTH];
    for (int64_t k = 0; k < most; k++) b_offsets[k] = k * (packs_b ? TILE_COLUMNS : p->b.stride);

    bdl_product part = *p;
    part.b.offsets = b_offsets;
    for (int64_t k = 0; k < p->depth; k += most) {
        part.depth = bdl_smaller(p->depth - k, most);
        for (int64_t row = 0; row < p->rows; row += part.rows) {
            part.rows = next_piece(p->rows - row, BDL_BLOCK_ROWS);
            part.a.data = row_of(&p->a, row) + k * a_step;
            if (packs_a) {
                pack(packed_a, BDL_PACKED_A_STRIDE, part.a.data, p->a.stride, a_step, part.rows, part.depth);
                part.a = (bdl_rows){packed_a, BDL_PACKED_A_STRIDE, NULL};
            }
            real *panel = packed_b;
            for (int64_t column = 0; column < p->columns; column += part.columns) {
                real *b = row_of(&p->b, k) + column * b_step;
                part.columns = next_panel_columns(p->columns - column);
                if (packs_b && row == 0)
                    pack(panel, TILE_COLUMNS, b, p->b.stride, b_step, part.depth, part.columns);
                part.b.data = packs_b ? panel : b;
                part.out.data = row_of(&p->out, row) + column;
                part.bias = bias_at(p, row, column);
                if (k > 0) keep_adding(&part);
                KERNEL(multiply)(&part);
                if (p->rows > BDL_BLOCK_ROWS) panel += most * TILE_COLUMNS; /* later rows need it too */
            }
        }
    }
}
