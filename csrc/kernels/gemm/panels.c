/* Each step of a tile loads a few vectors of filters, and multiplies them by one number of each pixel. */
#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/tile.h"

enum {
    PANEL_VECTORS = PANEL_WIDTH / LANES,
    UNROLLED = TILE_VECTORS == 2 ? 4 : 1, /* a narrow tile's step is too short to carry the loop */
};

typedef struct {
    int64_t row, column, last_lanes;
    const char *ahead; /* what to prefetch while the tile runs */
    int64_t pace;      /* the bytes by which `ahead` advances for each term */
} tile;

#define EACH_VECTOR(v) EACH(v, vectors, TILE_VECTORS)
#define EACH_SUM EACH_ROW(i) EACH_VECTOR(v)
#define ADD_TERM(line)                                                                                       \
    do {                                                                                                     \
        vec weights[TILE_VECTORS];                                                                           \
        EACH_VECTOR(v) weights[v] = load((line) + (PANEL_VECTORS == 1 ? v * stride : v * LANES));            \
        EACH_SUM sum[i][v] = mul_add(splat(a[i][k]), weights[v], sum[i][v]);                                 \
        k += step;                                                                                           \
        __asm__("" : "+r"(k)); /* a compiler barrier, or GCC spills a pointer for each term */               \
    } while (0)

INLINE void multiply_tile(const bdl_panel_product *p, const tile *t, const int rows, const int vectors) {
    const int64_t stride = p->panel_stride;
    const int64_t run = p->run;
    const int64_t step = p->step;
    const int64_t pace = t->pace * UNROLLED;
    const bdl_epilogue *epilogue = &p->epilogue;
    real *a[BDL_TILE_ROWS];
    real *line = (real *)p->panels + t->column / PANEL_WIDTH * stride + t->column % PANEL_WIDTH;
    const char *ahead = t->ahead;
    vec sum[BDL_TILE_ROWS][TILE_VECTORS];
    EACH_ROW(i) a[i] = compiler_barrier(row_of(&p->a, t->row + i));
    EACH_SUM {
        sum[i][v] = splat(0);
        const real *touched = epilogue->addend
                                  ? (const real *)epilogue->addend + (t->row + i) * epilogue->addend_stride
                                  : (const real *)epilogue->out + (t->row + i) * epilogue->out_stride;
        if (v % PANEL_VECTORS == 0) __builtin_prefetch(touched + t->column + v * LANES, 0, 2);
    }
    for (int64_t r = 0; r < p->runs; r++) {
        int64_t k = p->run_offsets[r];
        const real *const end = line + run * PANEL_WIDTH;
        const real *const whole = line + run / UNROLLED * UNROLLED * PANEL_WIDTH;
        for (; line != whole; line = compiler_barrier(line + UNROLLED * PANEL_WIDTH), ahead += pace) {
            __builtin_prefetch(ahead, 0, 2);
            UNROLL for (int u = 0; u < UNROLLED; u++) ADD_TERM(line + u * PANEL_WIDTH);
        }
        for (; UNROLLED > 1 && line != end; line += PANEL_WIDTH) ADD_TERM(line);
    }

    const bdl_epilogue own = *epilogue; /* a copy stays in registers, since no store can alias it */
    const int64_t row = t->row, column = t->column, last_lanes = t->last_lanes;
    const vec floor = floor_of(&own);
#define EPILOGUE(lanes)                                                                                      \
    do {                                                                                                     \
        vec bias[TILE_VECTORS];                                                                              \
        EACH_VECTOR(v) bias[v] = bias_of(&own, column + v * LANES, lanes);                                   \
        EACH_SUM apply_epilogue(&own, floor, sum[i][v] + bias[v], row + i, column + v * LANES, lanes);       \
    } while (0)
    /* The last two branches are alike so that each is compiled knowing whether there is an addend. */
    if (last_lanes != LANES) EPILOGUE(v == vectors - 1 ? last_lanes & (LANES - 1) : LANES);
    else if (own.addend) EPILOGUE(LANES);
    else EPILOGUE(LANES);
}

typedef void tile_function(const bdl_panel_product *p, const tile *t);

#define DEFINE_TILE(rows, vectors)                                                                           \
    static void tile_##rows##_##vectors(const bdl_panel_product *p, const tile *t) {                         \
        multiply_tile(p, t, rows, vectors);                                                                  \
    }

EACH_TILE(DEFINE_TILE)
static tile_function *const TILES[] = {EACH_TILE(NAME_TILE)};

void KERNEL(multiply_panels)(const bdl_panel_product *p) {
    /* The register tiles share out the prefetching: each takes its own part of one panel. */
    const uint32_t tiles =
        (uint32_t)(bdl_divide_up(p->rows, BDL_TILE_ROWS) * bdl_divide_up(p->columns, TILE_COLUMNS));
    const uint32_t parts = p->prefetch.panels ? tiles / (uint32_t)p->prefetch.panels : 0;
    const int64_t pace = parts ? (BDL_PANEL_BYTES + parts - 1) / parts : BDL_PANEL_BYTES;
    const int64_t depth = p->runs * p->run;
    int64_t panel = 0, done = 0;
    for (tile t = {0}; t.column < p->columns; t.column += TILE_COLUMNS) {
        const int64_t columns = bdl_smaller(p->columns - t.column, TILE_COLUMNS);
        const int64_t vectors = bdl_divide_up(columns, LANES);
        t.last_lanes = columns - (vectors - 1) * LANES;
        t.row = 0;
        for (int64_t rows = 0; t.row < p->rows; t.row += rows) {
            t.ahead = p->panels;
            t.pace = 0;
            if (panel < p->prefetch.panels) {
                t.ahead = (const char *)((const real *)p->prefetch.data + panel * p->prefetch.stride) +
                          done * depth;
                t.pace = bdl_smaller(pace, BDL_PANEL_BYTES - done);
                done += t.pace;
                if (done == BDL_PANEL_BYTES) {
                    panel++;
                    done = 0;
                }
            }
            rows = next_piece(p->rows - t.row, BDL_TILE_ROWS);
            TILES[(vectors - 1) * BDL_TILE_ROWS + rows - 1](p, &t);
        }
    }
}
