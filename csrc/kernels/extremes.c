#include "kernels/extremes.h"

#include "kernels/lanes.h"
#include "kernels/sizes.h"

enum { CHAINS = 4, CHUNK = 16 * LANES, ROWS_AT_ONCE = 8, COLUMN_VECTORS = BDL_MOST_COLUMNS / LANES };

INLINE real largest_lane(vec x) {
    UNROLL for (int width = 1; width < LANES; width *= 2) x = maximum(even_lanes(x, x), odd_lanes(x, x));
    return x[0];
}

/* sign * x for the next vector of the `left` elements. Lanes past them can't win. */
INLINE vec load_signed(const real *x, int64_t left, real sign) {
    if (left >= LANES) return sign * load(x);
    return choose(first_lanes(left), sign * load_first(x, left), splat(-INFINITY));
}

/* ---- Lines of adjacent elements ---- */

INLINE real largest_of(const real *x, int64_t count, real sign) {
    vec best[CHAINS];
    UNROLL for (int v = 0; v < CHAINS; v++) best[v] = splat(-INFINITY);
    mask met_nan = is_nan(best[0]);
    int64_t at = 0;
    for (; at + CHAINS * LANES <= count; at += CHAINS * LANES)
        UNROLL for (int v = 0; v < CHAINS; v++) {
            const vec value = sign * load(x + at + v * LANES);
            met_nan |= is_nan(value);
            best[v] = maximum(value, best[v]);
        }
    UNROLL for (int v = 1; v < CHAINS; v++) best[0] = maximum(best[v], best[0]);
    for (; at < count; at += LANES) {
        const vec value = load_signed(x + at, count - at, sign);
        met_nan |= is_nan(value);
        best[0] = maximum(value, best[0]);
    }
    return any(met_nan) ? (real)NAN : largest_lane(best[0]);
}

/* The index of the first `wanted` in a chunk. Indices are negated, so that the first is the largest. */
INLINE int64_t index_in_chunk(const real *x, int64_t count, real wanted) {
    int64_t at = 0;
    if (UNLIKELY(wanted != wanted)) {
        while (at < count - 1 && x[at] == x[at]) at++;
        return at;
    }
    vec first = splat((real)(1 - count)), index = -(vec){LANE_NUMBERS};
    const vec last = first;
    for (; at + LANES <= count; at += LANES, index -= LANES)
        first = maximum(first, choose(equal(load(x + at), splat(wanted)), index, last));
    if (at < count)
        first = maximum(first, choose(equal(load_first(x + at, count - at), splat(wanted)), index, last));
    return (int64_t)-largest_lane(first);
}

/* Only the winning chunk is read a second time. */
INLINE int64_t index_of_largest(const real *x, int64_t count, real sign) {
    real best = largest_of(x, bdl_smaller(count, CHUNK), sign);
    int64_t winner = 0;
    for (int64_t at = CHUNK; at < count && best == best; at += CHUNK) {
        const real value = largest_of(x + at, bdl_smaller(count - at, CHUNK), sign);
        if (value <= best) continue;
        best = value;
        winner = at;
    }
    return winner + index_in_chunk(x + winner, bdl_smaller(count - winner, CHUNK), sign * best);
}

/* ---- Columns ---- */

/* Each column's largest of sign * x and, unless `index` is NULL, its row. */
INLINE void scan_columns(vec *best, ivec *index, const real *x, int64_t columns, int64_t length, int64_t step,
                         real sign) {
    for (int64_t first = 0; first < length; first += ROWS_AT_ONCE) {
        const int64_t end = bdl_smaller(first + ROWS_AT_ONCE, length);
        for (int64_t v = 0; v * LANES < columns; v++) {
            vec leader = first ? best[v] : splat(-INFINITY);
            ivec leading_row = first && index ? index[v] : (ivec){0};
            for (int64_t row = first; row < end; row++) {
                const vec value = load_signed(x + row * step + v * LANES, columns - v * LANES, sign);
                const mask wins = ~less_equal(value, leader) & equal(leader, leader);
                leading_row = (ivec)choose(wins, (vec)((ivec){0} + (signed_bits)row), (vec)leading_row);
                leader = larger(leader, value);
            }
            best[v] = leader;
            if (index) index[v] = leading_row;
        }
    }
}

void KERNEL(extreme_values)(void *out, const void *x, int64_t lines, int64_t length, int64_t step, int sign) {
    real *values = out;
    if (step == 1) {
        for (int64_t i = 0; i < lines; i++)
            values[i] = (real)sign * largest_of((const real *)x + i * length, length, (real)sign);
        return;
    }
    vec best[COLUMN_VECTORS];
    scan_columns(best, NULL, x, lines, length, step, (real)sign);
    for (int64_t i = 0; i < lines; i += LANES)
        store_lanes(values + i, (real)sign * best[i / LANES], bdl_smaller(lines - i, LANES));
}

void KERNEL(extreme_indices)(void *out, const void *x, int64_t lines, int64_t length, int64_t step, int sign) {
    int64_t *indices = out;
    if (step == 1) {
        for (int64_t i = 0; i < lines; i++)
            indices[i] = index_of_largest((const real *)x + i * length, length, (real)sign);
        return;
    }
    vec best[COLUMN_VECTORS];
    ivec index[COLUMN_VECTORS];
    scan_columns(best, index, x, lines, length, step, (real)sign);
    for (int64_t i = 0; i < lines; i++) indices[i] = index[i / LANES][i % LANES];
}
