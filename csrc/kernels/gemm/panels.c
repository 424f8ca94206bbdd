/* Each step of a tile loads a few vectors of filters, and multiplies them by one number of each pixel. */
#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/tile.h"

enum {
    LINE_VECTORS = LINE / LANES,
    UNROLLED = TILE_VECTORS == 2 ? 4 : 1, /* a narrow tile's step is too short to carry the loop */
};

typedef struct {
    int64_t row, column, last_lanes;
    const char *ahead; /* what to fetch while the tile runs, */
    int64_t pace;      /* in bytes a term */
} tile;

#define EACH_VECTOR(v) EACH(v, vectors, TILE_VECTORS)
#define EACH_SUM EACH_ROW(i) EACH_VECTOR(v)
#define ADD_TERM(line)                                                                                       \
    do {                                                                                                     \
        vec weights[TILE_VECTORS];                                                                           \
        EACH_VECTOR(v) weights[v] = load((line) + (LINE_VECTORS == 1 ? v * stride : v * LANES));             \
        EACH_SUM sum[i][v] = mul_add(splat(a[i][k]), weights[v], sum[i][v]);                                 \
        k += step;                                                                                           \
        __asm__("" : "+r"(k)); /* or GCC would keep a pointer for each term, and spill them */               \
    } while (0)

INLINE void multiply_tile(const bdl_panel_product *p, const tile *t, const int rows, const int vectors) {
    const int64_t stride = p->panel_stride, run = p->run, step = p->step, pace = t->pace * UNROLLED;
    const bdl_finish *f = &p->finish;
    real *a[BDL_TILE_ROWS], *line = (real *)p->panels + t->column / LINE * stride + t->column % LINE;
    const char *ahead = t->ahead;
    vec sum[BDL_TILE_ROWS][TILE_VECTORS];
    EACH_ROW(i) a[i] = settled(row_of(&p->a, t->row + i));
    EACH_SUM {
        sum[i][v] = splat(0);
        const real *met = f->addend ? (const real *)f->addend + (t->row + i) * f->addend_stride
                                    : (const real *)f->out + (t->row + i) * f->out_stride;
        if (v % LINE_VECTORS == 0) __builtin_prefetch(met + t->column + v * LANES, 0, 2);
    }
    for (int64_t r = 0; r < p->runs; r++) {
        int64_t k = p->run_offsets[r];
        const real *const end = line + run * LINE, *const whole = line + run / UNROLLED * UNROLLED * LINE;
        for (; line != whole; line = settled(line + UNROLLED * LINE), ahead += pace) {
            __builtin_prefetch(ahead, 0, 2);
            UNROLL for (int u = 0; u < UNROLLED; u++) ADD_TERM(line + u * LINE);
        }
        for (; UNROLLED > 1 && line != end; line += LINE) ADD_TERM(line);
    }

    const bdl_finish own = *f; /* which no store can change */
    const int64_t row = t->row, column = t->column, last_lanes = t->last_lanes;
    const vec floor = floor_of(&own);
#define FINISH(lanes)                                                                                        \
    do {                                                                                                     \
        vec bias[TILE_VECTORS];                                                                              \
        EACH_VECTOR(v) bias[v] = bias_of(&own, column + v * LANES, lanes);                                   \
        EACH_SUM finish_vector(&own, floor, sum[i][v] + bias[v], row + i, column + v * LANES, lanes);        \
    } while (0)
    if (last_lanes != LANES) FINISH(v == vectors - 1 ? last_lanes & (LANES - 1) : LANES);
    else if (own.addend) FINISH(LANES);
    else FINISH(LANES);
}

typedef void tile_function(const bdl_panel_product *p, const tile *t);

#define DEFINE_TILE(rows, vectors)                                                                           \
    static void tile_##rows##_##vectors(const bdl_panel_product *p, const tile *t) {                         \
        multiply_tile(p, t, rows, vectors);                                                                  \
    }

EACH_TILE(DEFINE_TILE)
static tile_function *const TILES[] = {EACH_TILE(NAME_TILE)};

void KERNEL(multiply_panels)(const bdl_panel_product *p) {
    /* The tiles take turns at the upcoming panels, each at its own part of one. */
    const uint32_t tiles =
        (uint32_t)(bdl_divide_up(p->rows, BDL_TILE_ROWS) * bdl_divide_up(p->columns, PANEL_COLUMNS));
    const uint32_t parts = p->upcoming.panels ? tiles / (uint32_t)p->upcoming.panels : 0;
    const int64_t pace = parts ? (BDL_PANEL_BYTES + parts - 1) / parts : BDL_PANEL_BYTES;
    const int64_t depth = p->runs * p->run;
    int64_t panel = 0, done = 0;
    for (tile t = {0}; t.column < p->columns; t.column += PANEL_COLUMNS) {
        const int64_t columns = bdl_smaller(p->columns - t.column, PANEL_COLUMNS);
        const int64_t vectors = bdl_divide_up(columns, LANES);
        t.last_lanes = columns - (vectors - 1) * LANES;
        for (int64_t rows = t.row = 0; t.row < p->rows; t.row += rows) {
            t.ahead = p->panels, t.pace = 0;
            if (panel < p->upcoming.panels) {
                t.ahead = (const char *)((const real *)p->upcoming.data + panel * p->upcoming.stride) +
                          done * depth;
                t.pace = bdl_smaller(pace, BDL_PANEL_BYTES - done);
                if ((done += t.pace) == BDL_PANEL_BYTES) panel++, done = 0;
            }
            rows = next_piece(p->rows - t.row, BDL_TILE_ROWS);
            TILES[(vectors - 1) * BDL_TILE_ROWS + rows - 1](p, &t);
        }
    }
}
