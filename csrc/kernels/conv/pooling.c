/* A row of windows is pooled in two passes: down the image's rows into one scratch row, then across that.
 * A maximum's backward finds the winners again, so forward keeps nothing. */
#include "kernels/conv/pooling.h"

#include "kernels/lanes.h"

#define EACH_VECTOR(x, lanes, size) \
    for (int64_t x = 0, lanes; (lanes = bdl_smaller((size) - x, LANES)) > 0; x += LANES)
#define EACH_RUN_OF_WINDOWS(window, lanes, axis)                                                             \
    for (int64_t window = 0, lanes;                                                                          \
         window < (axis)->count && (lanes = bdl_smaller(bdl_whole_windows(axis, window), LANES));            \
         window += lanes)

/* ---- Maximum ---- */

/* Whether x replaces the best so far: it is larger, or it is the first NaN. */
INLINE mask beats(vec x, vec best) { return ~less_equal(x, best) & equal(best, best); }

INLINE bool has_adjacent_pairs(const bdl_axis *axis) {
    return axis->kernel == 2 && axis->stride == 2 && axis->before == 0 && axis->count == axis->size / 2;
}

/* Pools one vector's width of 2 x 2 windows, down every plane. */
INLINE void max_of_2x2_windows(const bdl_pooling *p, int64_t window, int64_t lanes, const bool backward) {
    const int64_t width = p->across.size;
    const int64_t area = p->down.size * width;
    const int64_t planes = p->planes;
    const int64_t down = p->down.count, across = p->across.count;
    const real *image = (real *)p->image + 2 * window;
    real *pooled = (real *)p->pooled + window, *grad_image = p->grad_image;
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t i = 0, at = plane * area; i < down; i++, at += 2 * width, pooled += across) {
            const lane_pairs top = load_pairs(image + at, 2 * lanes);
            const lane_pairs bottom = load_pairs(image + at + width, 2 * lanes);
            const vec upper = larger(top.even, top.odd);
            const vec lower = larger(bottom.even, bottom.odd);
            if (!backward) {
                store_lanes(pooled, larger(upper, lower), lanes);
                continue;
            }
            const vec gradient = load_lanes(pooled, lanes), zero = splat(0);
            const mask below = beats(lower, upper);
            const mask right = (below & beats(bottom.odd, bottom.even)) | (~below & beats(top.odd, top.even));
            const vec even = choose(right, zero, gradient);
            const vec odd = choose(right, gradient, zero);
            real *to = grad_image + at + 2 * window;
            store_pairs(to, choose(below, zero, even), choose(below, zero, odd), 2 * lanes);
            store_pairs(to + width, choose(below, even, zero), choose(below, odd, zero), 2 * lanes);
        }
    }
}

/* The branches look alike, but each is compiled knowing which of its loads are whole. */
INLINE void max_pool_2x2(const bdl_pooling *p, const bool backward) {
    EACH_VECTOR(window, lanes, p->across.count) {
        if (lanes == LANES) max_of_2x2_windows(p, window, LANES, backward);
        else if (lanes > LANES / 2) max_of_2x2_windows(p, window, lanes, backward);
        else if (lanes == LANES / 2) max_of_2x2_windows(p, window, LANES / 2, backward);
        else max_of_2x2_windows(p, window, lanes, backward);
    }
}

/* Pools one row of windows, whose top row is at offset `first`. Places in a window are small enough to be
 * exact as reals. */
INLINE void max_of_windows(const bdl_pooling *p, int64_t first, int64_t height, real *pooled,
                           const bool backward) {
    const bdl_axis *across = &p->across;
    const int64_t width = across->size, step = across->stride;
    const real *image = (real *)p->image + first;
    real *column_best = p->scratch, *column_row = column_best + width;
    EACH_VECTOR(x, lanes, width) {
        vec best = load_lanes(image + x, lanes), row = splat(0);
        for (int64_t i = 1; i < height; i++) {
            const vec candidate = load_lanes(image + i * width + x, lanes);
            row = choose(beats(candidate, best), splat((real)i), row);
            best = larger(best, candidate);
        }
        store_lanes(column_best + x, best, lanes);
        if (backward) store_lanes(column_row + x, row, lanes);
    }
    EACH_RUN_OF_WINDOWS(window, lanes, across) {
        const bdl_range columns = bdl_extent(across, window);
        vec best = splat(-INFINITY), row = splat(INFINITY), column = splat(0);
        for (int64_t x = columns.begin; x < columns.end; x++) {
            const vec candidate = load_every(column_best + x, step, lanes);
            if (backward) {
                const vec its_row = load_every(column_row + x, step, lanes);
                const mask wins = beats(candidate, best) | (~beats(best, candidate) & less(its_row, row));
                row = choose(wins, its_row, row);
                column = choose(wins, splat((real)(x - columns.begin)), column);
            }
            best = larger(best, candidate);
        }
        if (!backward) store_lanes(pooled + window, best, lanes);
        for (int64_t i = 0; backward && i < lanes; i++) {
            const int64_t winner = (int64_t)row[i] * width + columns.begin + i * step + (int64_t)column[i];
            ((real *)p->grad_image)[first + winner] += pooled[window + i];
        }
    }
}

INLINE bool is_global(const bdl_axis *axis) {
    return axis->count == 1 && axis->kernel - axis->before >= axis->size;
}

INLINE real max_of_line(const real *line, int64_t size) {
    vec best = splat(line[0]);
    for (int64_t x = 0; x + LANES <= size; x += LANES) best = larger(best, load(line + x));
    best = larger(best, load(line + size - LANES));
    real largest = best[0];
    for (int lane = 1; lane < LANES; lane++)
        if (best[lane] > largest || isnan(best[lane])) largest = best[lane];
    return largest;
}

INLINE int64_t first_winner(const real *line, int64_t size) {
    const real largest = max_of_line(line, size);
    int64_t x = 0;
    while (x + LANES <= size && !any(~beats(splat(largest), load(line + x)))) x += LANES;
    while (line[x] != largest && !isnan(line[x])) x++;
    return x;
}

/* Global pooling: one window a plane, which must be at least a vector long. */
INLINE void max_of_planes(const bdl_pooling *p, int64_t area, const bool backward) {
    real *pooled = p->pooled, *grad_image = p->grad_image;
    for (int64_t plane = 0; plane < p->planes; plane++) {
        const real *line = (real *)p->image + plane * area;
        if (backward) grad_image[plane * area + first_winner(line, area)] = pooled[plane];
        else pooled[plane] = max_of_line(line, area);
    }
}

INLINE void max_pool(const bdl_pooling *p, const bool backward) {
    const int64_t width = p->across.size, area = p->down.size * width;
    const bool is_2x2 = has_adjacent_pairs(&p->down) && has_adjacent_pairs(&p->across);
    if (backward && (!is_2x2 || p->down.size % 2 || width % 2))
        memset(p->grad_image, 0, (size_t)(p->planes * area) * sizeof(real));
    if (is_2x2) {
        max_pool_2x2(p, backward);
        return;
    }
    if (is_global(&p->down) && is_global(&p->across) && area >= LANES) {
        max_of_planes(p, area, backward);
        return;
    }
    real *pooled = p->pooled;
    for (int64_t plane = 0; plane < p->planes; plane++) {
        for (int64_t window = 0; window < p->down.count; window++, pooled += p->across.count) {
            const bdl_range rows = bdl_extent(&p->down, window);
            max_of_windows(p, plane * area + rows.begin * width, rows.end - rows.begin, pooled, backward);
        }
    }
}

void KERNEL(max_pool)(const bdl_pooling *p) { max_pool(p, false); }
void KERNEL(max_pool_backward)(const bdl_pooling *p) { max_pool(p, true); }

/* ---- Average ---- */

INLINE vec averaged(const bdl_pooling *p, vec sum, int64_t down, int64_t across) {
    return sum / (real)(bdl_divisor(&p->down, down, p->counts_padding, p->divides) *
                        bdl_divisor(&p->across, across, p->counts_padding, p->divides));
}

void KERNEL(average_pool)(const bdl_pooling *p) {
    const bdl_axis *down = &p->down, *across = &p->across;
    const real *image = p->image;
    real *pooled = p->pooled, *column_sums = p->scratch;
    for (int64_t plane = 0; plane < p->planes; plane++, image += down->size * across->size) {
        for (int64_t i = 0; i < down->count; i++, pooled += across->count) {
            const bdl_range rows = bdl_extent(down, i);
            EACH_VECTOR(x, lanes, across->size) {
                vec sum = splat(0);
                for (int64_t y = rows.begin; y < rows.end; y++)
                    sum += load_lanes(image + y * across->size + x, lanes);
                store_lanes(column_sums + x, sum, lanes);
            }
            EACH_RUN_OF_WINDOWS(window, lanes, across) {
                const bdl_range columns = bdl_extent(across, window);
                vec sum = splat(0);
                for (int64_t x = columns.begin; x < columns.end; x++)
                    sum += load_every(column_sums + x, across->stride, lanes);
                store_lanes(pooled + window, averaged(p, sum, i, window), lanes);
            }
        }
    }
}

void KERNEL(average_pool_backward)(const bdl_pooling *p) {
    const bdl_axis *down = &p->down, *across = &p->across;
    const real *pooled = p->pooled;
    real *grad_image = p->grad_image, *column_shares = p->scratch;
    for (int64_t plane = 0; plane < p->planes; plane++, grad_image += down->size * across->size) {
        memset(grad_image, 0, (size_t)(down->size * across->size) * sizeof(real));
        for (int64_t i = 0; i < down->count; i++, pooled += across->count) {
            memset(column_shares, 0, (size_t)across->size * sizeof(real));
            EACH_RUN_OF_WINDOWS(window, lanes, across) {
                const bdl_range columns = bdl_extent(across, window);
                const vec share = averaged(p, load_lanes(pooled + window, lanes), i, window);
                for (int64_t x = columns.begin; x < columns.end; x++)
                    for (int64_t lane = 0; lane < lanes; lane++)
                        column_shares[x + lane * across->stride] += share[lane];
            }
            const bdl_range rows = bdl_extent(down, i);
            for (int64_t y = rows.begin; y < rows.end; y++)
                for (int64_t x = 0; x < across->size; x++)
                    grad_image[y * across->size + x] += column_shares[x];
        }
    }
}

/* ---- Backward, with the channels last ---- */

#define EACH_PIXEL(at, place)                                                                 \
    for (int64_t y = rows.begin, place = 0; y < rows.end; y++)                                \
        for (int64_t x = columns.begin, at = (y * p->across.size + x) * p->channels + channel; \
             x < columns.end; x++, place++, at += p->channels)

INLINE void window_backward(const bdl_pooling *p, const real *image, real *grad_image, const real *gradient,
                            int64_t i, int64_t j, int64_t channel, int64_t lanes, const bool averages) {
    const bdl_range rows = bdl_extent(&p->down, i);
    const bdl_range columns = bdl_extent(&p->across, j);
    vec share = load_lanes(gradient + channel, lanes);
    vec best = splat(-INFINITY);
    vec winner = splat(0);
    if (averages) share = averaged(p, share, i, j);
    else EACH_PIXEL(at, place) {
        const vec candidate = load_lanes(image + at, lanes);
        winner = choose(beats(candidate, best), splat((real)place), winner);
        best = larger(best, candidate);
    }
    EACH_PIXEL(at, place) {
        const vec term = averages ? share : choose(equal(winner, splat((real)place)), share, splat(0));
        store_lanes(grad_image + at, load_lanes(grad_image + at, lanes) + term, lanes);
    }
}

INLINE void nhwc_backward(const bdl_pooling *job, const bool averages) {
    const bdl_pooling own = *job, *p = &own; /* a copy stays in registers: no store can alias it */
    const int64_t size = p->down.size * p->across.size * p->channels;
    const real *gradient = p->pooled;
    for (int64_t sample = 0; sample < p->planes; sample++) {
        const real *image = averages ? NULL : (real *)p->image + sample * size;
        real *grad_image = memset((real *)p->grad_image + sample * size, 0, (size_t)size * sizeof(real));
        for (int64_t i = 0; i < p->down.count; i++)
            for (int64_t j = 0; j < p->across.count; j++, gradient += p->channels)
                EACH_VECTOR(channel, lanes, p->channels)
                window_backward(p, image, grad_image, gradient, i, j, channel, lanes, averages);
    }
}

void KERNEL(pool_channels_backward)(const bdl_pooling *p) {
    if (p->image) nhwc_backward(p, false);
    else nhwc_backward(p, true);
}
