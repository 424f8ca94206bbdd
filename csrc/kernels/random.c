#include "kernels/random.h"

#include "kernels/maths.h"

enum {
    PHILOX_ROUNDS = 10,
    HALF_GROUP = BDL_GROUP_BYTES / 2 / VECTOR_BYTES, /* in vectors, as are the next two */
    BATCH = BDL_BATCH_GROUPS * 2 * HALF_GROUP,
    INTERLEAVED = VECTOR_BYTES == 64 ? 4 : 2, /* hides the multiplier's latency, within the registers */
};

/* Where the i-th vector of first halves lies. Its second half is HALF_GROUP further. */
INLINE unsigned first_half(unsigned i) { return i / HALF_GROUP * 2 * HALF_GROUP + i % HALF_GROUP; }

/* Each word sits in the low half of a 64-bit lane, where the multiplier wants it; the high half is junk. */
static void philox(vec *bits, int vectors, uint64_t seed, uint64_t counter, uint64_t attempt) {
    const word_vec zero = {0};
    word_vec lane = zero;
    UNROLL for (int i = 0; i < WIDE_LANES; i++) lane[i] = i;
    word_vec keys[PHILOX_ROUNDS][2], (*key)[2] = keys;
    UNROLL for (uint64_t round = 0; round < PHILOX_ROUNDS; round++) {
        keys[round][0] = zero + seed + round * 0x9E3779B9;
        keys[round][1] = zero + (seed >> 32) + round * 0xBB67AE85;
    }
    /* A compiler barrier: short of registers, GCC would compute the keys again at each use. */
    if (VECTOR_BYTES < 64) __asm__("" : "+r"(key) : : "memory");
    for (int first = 0; first < vectors / 2; first += INTERLEAVED) {
        word_vec x[INTERLEAVED][4];
        UNROLL for (int i = 0; i < INTERLEAVED; i++) {
            x[i][0] = lane + (counter + (uint64_t)(first + i) * WIDE_LANES);
            x[i][1] = x[i][0] >> 32;
            x[i][2] = zero + attempt;
            x[i][3] = zero;
        }
        UNROLL for (int round = 0; round < PHILOX_ROUNDS; round++) {
            UNROLL for (int i = 0; i < INTERLEAVED; i++) {
                word_vec p = multiply_low_words(x[i][0], zero + 0xD2511F53);
                word_vec q = multiply_low_words(x[i][2], zero + 0xCD9E8D57);
                x[i][0] = (q >> 32) ^ (x[i][1] ^ key[round][0]);
                x[i][1] = q;
                x[i][2] = (p >> 32) ^ (x[i][3] ^ key[round][1]);
                x[i][3] = p;
            }
        }
        UNROLL for (int i = 0; i < INTERLEAVED; i++) {
            bits[first_half(first + i)] = (vec)((x[i][0] & 0xFFFFFFFF) | x[i][1] << 32);
            bits[first_half(first + i) + HALF_GROUP] = (vec)((x[i][2] & 0xFFFFFFFF) | x[i][3] << 32);
        }
    }
}

#if BDL_BITS == 32
INLINE vec unit(vec bits) { return as_reals((ivec)((uvec)bits >> 8)) * 0x1p-24f; }

INLINE vec positive_unit(vec bits) {
    return mul_add(as_reals((ivec)((uvec)bits >> 1)), splat(0x1p-31f), splat(0x1p-32f));
}
#else
INLINE vec unit(vec bits) { return (vec)((uvec)bits >> 12 | ONE_BITS) - 1; }
INLINE vec positive_unit(vec bits) { return unit(bits) + 0x1p-53; }
#endif

/* Each step is a loop of its own, short enough for the CPU to overlap its turns. */
static void normals(vec *out, int vectors, uint64_t seed, uint64_t counter, uint64_t attempt) {
    philox(out, vectors, seed, counter, attempt);
    for (int i = 0; i < vectors / 2; i++) {
        vec *first = out + first_half(i);
        *first = -2 * natural_log_of(reduce_normal_log(positive_unit(*first), QUICK_BITS));
    }
    for (int i = 0; i < vectors / 2; i++) {
        vec *first = out + first_half(i), *second = first + HALF_GROUP;
        vec half_turns = 2 * unit(*second), rounded = half_turns + ROUNDER;
        vec rest = half_turns - (rounded - ROUNDER), square = rest * rest;
        /* Half a turn negates both. */
        vec radius = (vec)((uvec)square_root(*first) ^ (uvec)rounded << (BDL_BITS - 1));
        *first = radius * (mul_add(-rest, rest, splat(R(0.25))) * SERIES(square, COSPI_SERIES));
        *second = radius * (rest * SERIES(square, SINPI_SERIES));
    }
}

INLINE mask is_outlier(vec x) { return less(splat(2), absolute(x)); }

static void redraw_outliers(vec *batch, uint64_t seed, uint64_t counter) {
    for (uint64_t attempt = 1;; attempt++) {
        mask outliers = is_outlier(batch[0]);
        for (int i = 1; i < BATCH; i++) outliers |= is_outlier(batch[i]);
        if (!any(outliers)) return;
        vec again[BATCH];
        normals(again, BATCH, seed, counter, attempt);
        for (int i = 0; i < BATCH; i++) batch[i] = choose(is_outlier(batch[i]), again[i], batch[i]);
    }
}

void KERNEL(sample)(void *out, int batches, uint64_t seed, uint64_t counter, const bdl_law *law) {
    const vec a = splat((real)law->a), b = splat((real)law->b);
    const int vectors = batches * BATCH;
    vec *x = out;
    if (law->distribution == BDL_UNIFORM) {
        philox(x, vectors, seed, counter, 0);
        for (int i = 0; i < vectors; i++) {
            vec value = mul_add(unit(x[i]), b - a, a);
            x[i] = choose(equal(value, b), a, value);
        }
    } else if (law->distribution == BDL_BERNOULLI) {
        philox(x, vectors, seed, counter, 0);
        for (int i = 0; i < vectors; i++) x[i] = choose(less(unit(x[i]), a), splat(1), splat(0));
    } else {
        normals(x, vectors, seed, counter, 0);
        for (int i = 0; law->distribution == BDL_TRUNCATED_NORMAL && i < batches; i++)
            redraw_outliers(x + i * BATCH, seed,
                            counter + (uint64_t)i * BDL_BATCH_GROUPS * BDL_GROUP_COUNTERS);
        if (law->a != 0 || law->b != 1)
            for (int i = 0; i < vectors; i++) x[i] = mul_add(x[i], b, a);
    }
}
