/* Sums and extremes. Short runs are added in the elements' type and then in double, so no sum stalls. */
#include "kernels/reduce.h"

#include "kernels/map.h"

enum { ROWS_AT_ONCE = 4, ROWS_INTO_ONE = 8, VECTORS_BEFORE_WIDENING = 32 };

SUM_KERNEL(sum, 1, 0) { return in[0]; }
SUM_KERNEL(dot, 2, 0) { return in[0] * in[1]; }

/* The largest of sign * x, times sign. */
INLINE void extreme(const bdl_span *span, real sign) {
    vec best = splat(sign * (real)*span->total), room;
    mask met_nan = is_nan(best);
    for (int64_t row = 0; row < span->rows; row++) {
        source from = open_row(span, 0, row, &room);
        for (int64_t index = 0; index < span->count; index += LANES) {
            int64_t lanes = span->count - index;
            vec x = lanes >= LANES ? sign * read_row(from, index, LANES)
                                   : choose(first_lanes(lanes), sign * read_row(from, index, lanes), best);
            met_nan |= is_nan(x);
            best = maximum(x, best);
        }
    }
    real result = best[0];
    for (int i = 1; i < LANES; i++) result = best[i] > result ? best[i] : result;
    *span->total = any(met_nan) ? (real)NAN : sign * result;
}

void KERNEL(max)(const bdl_span *span) { extreme(span, 1); }
void KERNEL(min)(const bdl_span *span) { extreme(span, -1); }

/* A few rows of x and of the weight, and where each row of x is copied to. */
typedef struct {
    source x[ROWS_INTO_ONE], weight[ROWS_INTO_ONE];
    real *copy[ROWS_INTO_ONE];
    bool copies, prefetch, stream;
} row_group;

/* What the usual cases know of the weight. Stating it keeps their loops in registers. */
typedef enum { ANY_WEIGHT, SAME_IN_EACH_ROW, ONE_FOR_EACH_ROW } weight_form;

INLINE row_group open_rows(const bdl_span *span, int64_t first, int rows, bool copies, weight_form form, vec *room) {
    row_group group = {.copies = copies, .prefetch = copies && span->prefetch, .stream = copies && span->stream};
    UNROLL for (int i = 0; i < rows; i++) {
        if (form == ANY_WEIGHT) group.x[i] = open_row(span, copies + 1, first + i, room++);
        else group.x[i] = (source){output_row(span, copies + 1, first + i), -1};
        if (form == ONE_FOR_EACH_ROW) {
            *room = splat(*output_row(span, copies + 2, first + i));
            group.weight[i] = (source){(const real *)room++, 0};
        } else if (form == SAME_IN_EACH_ROW && i > 0) {
            group.weight[i] = group.weight[0];
        } else {
            group.weight[i] = open_row(span, copies + 2, first + i, room++);
        }
        if (copies) {
            group.copy[i] = output_row(span, 0, first + i);
            group.stream &= is_aligned(group.copy[i]);
        }
    }
    return group;
}

INLINE vec add_term(const row_group *group, int row, int64_t index, int64_t lanes, vec sum) {
    vec x = read_row(group->x[row], index, lanes);
    if (group->stream && lanes == LANES) store_streaming(group->copy[row] + index, x);
    else if (group->copies) store_lanes(group->copy[row] + index, x, lanes);
    if (group->prefetch) {
        prefetch_ahead(group->x[row].data + (index & group->x[row].index_mask));
        if (!group->stream) prefetch_ahead(group->copy[row] + index);
    }
    return mul_add(x, read_row(group->weight[row], index, lanes), sum);
}

INLINE double *sums_row(const bdl_span *span, int64_t row, bool copies) {
    return (double *)(span->data[copies] + row * span->row_stride[copies]);
}

/* Each row goes into one sum. */
INLINE void sum_along_rows(const bdl_span *span, int64_t first, int rows, bool copies, weight_form form) {
    vec room[2 * ROWS_INTO_ONE];
    const row_group group = open_rows(span, first, rows, copies, form, room);
    const int64_t count = span->count, whole = count - count % LANES;
    wide_vec total[ROWS_AT_ONCE] = {{0}};
    for (int64_t index = 0; index < whole;) {
        vec partial[ROWS_AT_ONCE] = {{0}};
        int64_t end = index + VECTORS_BEFORE_WIDENING * LANES;
        for (end = end < whole ? end : whole; index < end; index += LANES)
            UNROLL for (int i = 0; i < rows; i++) partial[i] = add_term(&group, i, index, LANES, partial[i]);
        UNROLL for (int i = 0; i < rows; i++) total[i] = add_widened(total[i], partial[i]);
    }
    UNROLL for (int i = 0; i < rows; i++) {
        if (whole < count) total[i] = add_widened(total[i], add_term(&group, i, whole, count - whole, splat(0)));
        *sums_row(span, first + i, copies) += sum_wide_lanes(total[i]);
    }
}

INLINE void add_wide(double *sums, wide_vec x) { store(sums, (vec)((wide_vec)load(sums) + x)); }

INLINE void add_to_doubles(double *sums, vec x) {
#if BDL_BITS == 32
    add_wide(sums, widen_low(x));
    add_wide(sums + WIDE_LANES, widen_high(x));
#else
    add_wide(sums, x);
#endif
}

/* Each column goes into one sum. */
INLINE void sum_across_rows(const bdl_span *span, int64_t first, int rows, bool copies, weight_form form) {
    vec room[2 * ROWS_INTO_ONE];
    const row_group group = open_rows(span, first, rows, copies, form, room);
    const int64_t count = span->count, whole = count - count % LANES;
    double *sums = sums_row(span, first, copies);
    int64_t index = 0;
    for (; PAIRS_STORES && copies && index + 2 * LANES <= whole; index += 2 * LANES) {
        vec partial[2] = {{0}};
        UNROLL for (int i = 0; i < rows; i++)
            UNROLL for (int v = 0; v < 2; v++)
                partial[v] = add_term(&group, i, index + v * LANES, LANES, partial[v]);
        UNROLL for (int v = 0; v < 2; v++) add_to_doubles(sums + index + v * LANES, partial[v]);
    }
    for (; index < whole; index += LANES) {
        vec partial = {0};
        UNROLL for (int i = 0; i < rows; i++) partial = add_term(&group, i, index, LANES, partial);
        add_to_doubles(sums + index, partial);
    }
    if (whole < count) {
        vec partial = {0};
        UNROLL for (int i = 0; i < rows; i++) partial = add_term(&group, i, whole, count - whole, partial);
        for (int64_t i = whole; i < count; i++) sums[i] += partial[i - whole];
    }
}

enum { STRIP_VECTORS = 8, STRIP = STRIP_VECTORS * LANES, SHORT_ROW = 2048 / sizeof(real) };

/* The same for short rows of whole strips, each with one weight. A strip's sums stay in registers. */
static void sum_strips(const bdl_span *span, int64_t first) {
    for (int64_t column = 0; column < span->count; column += STRIP) {
        vec partial[STRIP_VECTORS] = {{0}};
        for (int64_t row = first; row < first + VECTORS_BEFORE_WIDENING; row++) {
            const real *x = output_row(span, 1, row) + column, weight = *output_row(span, 2, row);
            UNROLL for (int v = 0; v < STRIP_VECTORS; v++)
                partial[v] = mul_add(load(x + v * LANES), splat(weight), partial[v]);
        }
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++)
            add_to_doubles(sums_row(span, first, false) + column + v * LANES, partial[v]);
    }
}

/* The same for rows that fit one vector, whose sums stay in registers. Returns how many rows it has added. */
static int64_t sum_narrow_rows(const bdl_span *span) {
    double sums[LANES] = {0}, *kept = sums_row(span, 0, false);
    memcpy(sums, kept, (size_t)span->count * sizeof *sums);
    int64_t row = 0;
    while (row + ROWS_INTO_ONE <= span->rows) {
        vec partial = {0};
        UNROLL for (int i = 0; i < ROWS_INTO_ONE; i++, row++) {
            const vec x = load_first(output_row(span, 1, row), span->count);
            partial = mul_add(x, splat(*output_row(span, 2, row)), partial);
        }
        add_to_doubles(sums, partial);
    }
    memcpy(kept, sums, (size_t)span->count * sizeof *sums);
    return row;
}

INLINE void accumulate(const bdl_span *span, bool copies) {
    const int sums = copies, x = copies + 1, weight = copies + 2;
    const bool plain_x = !(span->repeated >> x & 1), one_weight = span->repeated >> weight & 1;
    const int64_t rows = span->rows;
    int64_t row = 0;
    if (span->repeated >> sums & 1) {
        for (; row + ROWS_AT_ONCE <= rows; row += ROWS_AT_ONCE) {
            if (plain_x && span->row_stride[weight] == 0)
                sum_along_rows(span, row, ROWS_AT_ONCE, copies, SAME_IN_EACH_ROW);
            else sum_along_rows(span, row, ROWS_AT_ONCE, copies, ANY_WEIGHT);
        }
        for (; row < rows; row++) sum_along_rows(span, row, 1, copies, ANY_WEIGHT);
    } else {
        const int group = copies ? ROWS_INTO_ONE / 2 : ROWS_INTO_ONE; /* as many runs as the cache has ways */
        const bool is_plain = !copies && plain_x && one_weight && !span->row_stride[sums];
        if (is_plain && span->count <= LANES) row = sum_narrow_rows(span);
        if (is_plain && span->count <= SHORT_ROW && span->count % STRIP == 0)
            for (; row + VECTORS_BEFORE_WIDENING <= rows; row += VECTORS_BEFORE_WIDENING) sum_strips(span, row);
        for (; span->row_stride[sums] == 0 && row + group <= rows; row += group) {
            if (plain_x && one_weight) sum_across_rows(span, row, group, copies, ONE_FOR_EACH_ROW);
            else sum_across_rows(span, row, group, copies, ANY_WEIGHT);
        }
        for (; row < rows; row++) sum_across_rows(span, row, 1, copies, ANY_WEIGHT);
    }
}

void KERNEL(accumulate)(const bdl_span *span) { accumulate(span, false); }
void KERNEL(copy_and_accumulate)(const bdl_span *span) { accumulate(span, true); }

void KERNEL(blend_sums)(const bdl_span *span) {
    const double beta = span->scalar[0], alpha = span->scalar[1];
    for (int64_t row = 0; row < span->rows; row++) {
        real *out = output_row(span, 0, row);
        const double *sums = sums_row(span, row, true);
        const real *old = output_row(span, 2, row);
        if (beta == 0) for (int64_t i = 0; i < span->count; i++) out[i] = (real)(alpha * sums[i]);
        else for (int64_t i = 0; i < span->count; i++) out[i] = (real)(beta * old[i] + alpha * sums[i]);
    }
}
