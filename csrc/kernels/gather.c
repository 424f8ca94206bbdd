#include "kernels/gather.h"

#include "kernels/simd.h"

INLINE void add_adjacent(real *to, const real *from, int64_t count, real factor) {
    for (int64_t at = 0; at < count; at += LANES) {
        const int64_t lanes = count - at < LANES ? count - at : LANES;
        store_lanes(to + at, load_lanes(to + at, lanes) + factor * load_lanes(from + at, lanes), lanes);
    }
}

/* A share of 0 reads no second slice, which may be infinite or beyond the last. */
void KERNEL(take)(void *taken, const void *sources, const bdl_slices *slices, int64_t begin, int64_t end) {
    const int64_t width = slices->width, *index = slices->index;
    const real *from = sources;
    real *restrict to = taken;
    if (width == 1 && !slices->share) {
        for (int64_t i = begin; i < end; i++) to[i] = from[index[i]];
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        const real *low = from + index[i] * width, share = slices->share ? (real)slices->share[i] : 0;
        if (width == 1) to[i] = share == 0 ? *low : *low + (low[1] - *low) * share;
        else if (share == 0) memcpy(to + i * width, low, (size_t)width * sizeof(real));
        else
            for (int64_t at = 0; at < width; at += LANES) {
                const int64_t lanes = width - at < LANES ? width - at : LANES;
                const vec first = load_lanes(low + at, lanes), second = load_lanes(low + width + at, lanes);
                store_lanes(to + i * width + at, first + (second - first) * share, lanes);
            }
    }
}

void KERNEL(put)(void *sums, const void *taken, const bdl_slices *slices, int64_t begin, int64_t end) {
    const int64_t width = slices->width, columns = end - begin, *index = slices->index;
    const real *from = (const real *)taken + begin;
    real *restrict to = (real *)sums + begin;
    if (columns == width) memset(to, 0, (size_t)(slices->sources * width) * sizeof(real));
    else
        for (int64_t i = 0; i < slices->sources; i++) memset(to + i * width, 0, (size_t)columns * sizeof(real));
    for (int64_t i = 0; i < slices->count; i++) {
        const real share = slices->share ? (real)slices->share[i] : 0;
        real *low = to + index[i] * width;
        if (width == 1) {
            low[0] += (1 - share) * from[i];
            if (share != 0) low[1] += share * from[i];
        } else {
            add_adjacent(low, from + i * width, columns, 1 - share);
            if (share != 0) add_adjacent(low + width, from + i * width, columns, share);
        }
    }
}

/* Neither branches on the mask, which is often random. */
void KERNEL(masked_take)(void *to, const void *from, const void *mask, int64_t count, int64_t chosen) {
    for (int64_t i = 0, done = 0; i < count && done < chosen; i++) {
        ((real *)to)[done] = ((const real *)from)[i];
        done += ((const real *)mask)[i] != 0;
    }
}

void KERNEL(masked_put)(void *to, const void *from, const void *mask, int64_t count, int64_t chosen) {
    int64_t i = 0;
    for (int64_t done = 0; i < count && done < chosen; i++) {
        const int is_chosen = ((const real *)mask)[i] != 0;
        ((real *)to)[i] = (real[]){0, ((const real *)from)[done]}[is_chosen];
        done += is_chosen;
    }
    memset((real *)to + i, 0, (size_t)(count - i) * sizeof(real));
}

enum { HELD = 4, AHEAD = 12 };

/* Terms [first, end) have one target, whose `vectors` from `at` on stay in registers. */
INLINE void add_run(const bdl_term *first, const bdl_term *end, int64_t at, int vectors, int64_t lanes) {
    vec sum[HELD];
    real *to = (real *)first->to + at;
    for (int v = 0; v < vectors; v++) sum[v] = load_lanes(to + v * LANES, lanes);
    for (const bdl_term *term = first; term < end; term++)
        for (int v = 0; v < vectors; v++)
            sum[v] += (real)term->factor * load_lanes((const real *)term->from + at + v * LANES, lanes);
    for (int v = 0; v < vectors; v++) store_lanes(to + v * LANES, sum[v], lanes);
}

void KERNEL(add_terms)(const bdl_term *terms, int count, int64_t to_step, int64_t from_step, int64_t width) {
    for (const bdl_term *first = terms, *end = terms; first < terms + count; first = end) {
        end++;
        if (to_step != 1 || from_step != 1) {
            for (int64_t i = 0; i < width; i++)
                ((real *)first->to)[i * to_step] += (real)first->factor * ((const real *)first->from)[i * from_step];
            continue;
        }
        while (end < terms + count && end->to == first->to) end++;
        /* A store that misses the cache holds up those behind it, so ask for a later target now. */
        for (int v = 0; terms + count - end > AHEAD && v < HELD && v * LANES < width; v++)
            __builtin_prefetch((real *)end[AHEAD].to + v * LANES, 1);
        int64_t at = 0;
        for (; at + HELD * LANES <= width; at += HELD * LANES) add_run(first, end, at, HELD, LANES);
        for (; at < width; at += LANES) add_run(first, end, at, 1, width - at < LANES ? width - at : LANES);
    }
}

double KERNEL(dot_row)(const void *strided, int64_t step, const void *adjacent, int64_t count) {
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += (double)((const real *)strided)[i * step] * ((const real *)adjacent)[i];
    return total;
}
