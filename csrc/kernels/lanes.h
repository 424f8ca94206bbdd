/* Moving between adjacent lanes and every other lane. */
#pragma once

#include "kernels/simd.h"

#if LANES == 16
#define ALTERNATE_LANES(at) at, at + 2, at + 4, at + 6, at + 8, at + 10, at + 12, at + 14, \
    at + 16, at + 18, at + 20, at + 22, at + 24, at + 26, at + 28, at + 30
#elif LANES == 8
#define ALTERNATE_LANES(at) at, at + 2, at + 4, at + 6, at + 8, at + 10, at + 12, at + 14
#elif LANES == 4
#define ALTERNATE_LANES(at) at, at + 2, at + 4, at + 6
#else
#define ALTERNATE_LANES(at) at, at + 2
#endif

INLINE vec even_lanes(vec low, vec high) { return SHUFFLE(low, high, ALTERNATE_LANES(0)); }
INLINE vec odd_lanes(vec low, vec high) { return SHUFFLE(low, high, ALTERNATE_LANES(1)); }

typedef struct {
    vec even, odd;
} lane_pairs;

/* The first `count` elements, 2 * LANES at most. The rest load as 0. */
INLINE lane_pairs load_pairs(const real *from, int64_t count) {
    vec low = count < LANES ? load_first(from, count) : load(from);
    vec high = count > LANES ? load_lanes(from + LANES, count - LANES) : splat(0);
    return (lane_pairs){even_lanes(low, high), odd_lanes(low, high)};
}

INLINE void store_pairs(real *to, vec even, vec odd, int64_t count) {
    store_lanes(to, SHUFFLE(even, odd, ZIPPED_LANES(0)), count < LANES ? count : LANES);
    if (count > LANES) store_lanes(to + LANES, SHUFFLE(even, odd, ZIPPED_LANES(LANES / 2)), count - LANES);
}

/* `lanes` elements that lie `step` apart. */
INLINE vec load_every(const real *from, int64_t step, int64_t lanes) {
    if (step == 1) return load_lanes(from, lanes);
    if (step == 2) return load_pairs(from, 2 * lanes - 1).even;
    real gathered[LANES] = {0};
    for (int64_t i = 0; i < lanes; i++) gathered[i] = from[i * step];
    return load(gathered);
}
