#include "kernels/random.h"

#include "kernels/maths.h"

enum {
    PHILOX_ROUNDS = 10,
    HALF_GROUP = BDL_GROUP_BYTES / 2 / VECTOR_BYTES, /* in vectors, as are the next two */
    BATCH = BDL_BATCH_GROUPS * 2 * HALF_GROUP,
    INTERLEAVED = VECTOR_BYTES == 64 ? 4 : 2, /* hides the multiplier's latency, within the registers */
};

/* Where the i-th vector of first halves lies in a batch. Its second half is HALF_GROUP further. */
INLINE int first_half(int i) { return i / HALF_GROUP * 2 * HALF_GROUP + i % HALF_GROUP; }

/* Each word sits in the low half of a 64-bit lane, where the multiplier wants it; the high half is junk. */
static void philox_batch(vec *bits, uint64_t seed, uint64_t counter, uint64_t attempt) {
    const word_vec zero = {0};
    word_vec lane = zero;
    UNROLL for (int i = 0; i < WIDE_LANES; i++) lane[i] = i;
    for (int first = 0; first < BATCH / 2; first += INTERLEAVED) {
        word_vec x[INTERLEAVED][4], key0 = zero + seed, key1 = zero + (seed >> 32);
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
                x[i][0] = (q >> 32) ^ x[i][1] ^ key0;
                x[i][1] = q;
                x[i][2] = (p >> 32) ^ x[i][3] ^ key1;
                x[i][3] = p;
            }
            key0 += 0x9E3779B9;
            key1 += 0xBB67AE85;
        }
        UNROLL for (int i = 0; i < INTERLEAVED; i++) {
            bits[first_half(first + i)] = (vec)((x[i][0] & 0xFFFFFFFF) | x[i][1] << 32);
            bits[first_half(first + i) + HALF_GROUP] = (vec)((x[i][2] & 0xFFFFFFFF) | x[i][3] << 32);
        }
    }
}

#if BDL_BITS == 32
INLINE vec unit(vec bits) { return __builtin_convertvector((ivec)((uvec)bits >> 8), vec) * 0x1p-24f; }

INLINE vec positive_unit(vec bits) {
    return mul_add(__builtin_convertvector((ivec)((uvec)bits >> 1), vec), splat(0x1p-31f), splat(0x1p-32f));
}
#else
INLINE vec unit(vec bits) { return (vec)((uvec)bits >> 12 | ONE_BITS) - 1; }
INLINE vec positive_unit(vec bits) { return unit(bits) + 0x1p-53; }
#endif

static void normal_batch(vec *out, uint64_t seed, uint64_t counter, uint64_t attempt) {
    philox_batch(out, seed, counter, attempt);
    for (int i = 0; i < BATCH / 2; i++) {
        vec *radius = out + first_half(i);
        *radius = square_root(-2 * natural_log_of(reduce_normal_log(positive_unit(*radius))));
    }
    for (int i = 0; i < BATCH / 2; i++) {
        vec *first = out + first_half(i), *second = first + HALF_GROUP;
        vec half_turns = 2 * unit(*second), rounded = half_turns + ROUNDER;
        vec rest = half_turns - (rounded - ROUNDER), square = rest * rest;
        vec radius = (vec)((uvec)*first ^ (uvec)rounded << (BDL_BITS - 1)); /* half a turn negates both */
        *first = radius * mul_add(-rest, rest, splat(R(0.25))) * SERIES(square, COSPI_SERIES);
        *second = radius * rest * SERIES(square, SINPI_SERIES);
    }
}

INLINE mask is_outlier(vec x) { return less(splat(2), absolute(x)); }

static void truncated_batch(vec *out, uint64_t seed, uint64_t counter) {
    normal_batch(out, seed, counter, 0);
    for (uint64_t attempt = 1;; attempt++) {
        mask outliers = is_outlier(out[0]);
        for (int i = 1; i < BATCH; i++) outliers |= is_outlier(out[i]);
        if (!any(outliers)) return;
        vec again[BATCH];
        normal_batch(again, seed, counter, attempt);
        for (int i = 0; i < BATCH; i++) out[i] = choose(is_outlier(out[i]), again[i], out[i]);
    }
}

void KERNEL(sample)(void *out, int64_t batches, uint64_t seed, uint64_t counter, const bdl_law *law) {
    const vec a = splat((real)law->a), b = splat((real)law->b);
    for (real *to = out; batches > 0; batches--) {
        vec x[BATCH];
        if (law->distribution == BDL_NORMAL) normal_batch(x, seed, counter, 0);
        else if (law->distribution == BDL_TRUNCATED_NORMAL) truncated_batch(x, seed, counter);
        else philox_batch(x, seed, counter, 0);

        for (int i = 0; i < BATCH; i++, to += LANES) {
            if (law->distribution == BDL_UNIFORM) {
                vec value = mul_add(unit(x[i]), b - a, a);
                store(to, choose(equal(value, b), a, value));
            } else if (law->distribution == BDL_BERNOULLI) {
                store(to, choose(less(unit(x[i]), a), splat(1), splat(0)));
            } else {
                store(to, mul_add(x[i], b, a));
            }
        }
        counter += BDL_BATCH_GROUPS * BDL_GROUP_COUNTERS;
    }
}
