/* The vocabulary of simd.h for AVX2 with FMA. */
#pragma once

#include <immintrin.h>

#define HAS_FMA 1

typedef ivec mask;

#if BDL_BITS == 32
#define TYPED(intrinsic) intrinsic##_ps
#define LANE_INDICES ((ivec){0, 1, 2, 3, 4, 5, 6, 7})
#else
#define TYPED(intrinsic) intrinsic##_pd
#define LANE_INDICES ((ivec){0, 1, 2, 3})
#endif

INLINE mask less(vec a, vec b) { return (mask)(a < b); }
INLINE mask less_equal(vec a, vec b) { return (mask)(a <= b); }
INLINE mask equal(vec a, vec b) { return (mask)(a == b); }
INLINE vec choose(mask where, vec yes, vec no) { return TYPED(_mm256_blendv)(no, yes, (vec)where); }
INLINE bool any(mask where) { return TYPED(_mm256_movemask)((vec)where) != 0; }

INLINE vec mul_add(vec a, vec b, vec c) { return TYPED(_mm256_fmadd)(a, b, c); }
INLINE vec minimum(vec a, vec b) { return TYPED(_mm256_min)(a, b); }
INLINE vec maximum(vec a, vec b) { return TYPED(_mm256_max)(a, b); }
INLINE vec square_root(vec x) { return TYPED(_mm256_sqrt)(x); }

INLINE vec load_first(const void *from, int64_t n) {
    return TYPED(_mm256_maskload)(from, (__m256i)(LANE_INDICES < (signed_bits)n));
}

INLINE void store_first(void *to, vec value, int64_t n) {
    TYPED(_mm256_maskstore)(to, (__m256i)(LANE_INDICES < (signed_bits)n), value);
}

INLINE void store_streaming(void *to, vec value) { TYPED(_mm256_stream)(to, value); }

/* Zips within each half of the vectors, and then exchanges halves. */
INLINE void transpose_lanes(vec rows[LANES]) {
    enum { HALF = LANES / 2 };
    UNROLL for (int width = 1; width < HALF; width *= 2) {
        vec zipped[LANES];
        UNROLL for (int i = 0; i < LANES; i += 2) {
            const int first = i / HALF * HALF + i % HALF / 2;
            zipped[i] = TYPED(_mm256_unpacklo)(rows[first], rows[first + HALF / 2]);
            zipped[i + 1] = TYPED(_mm256_unpackhi)(rows[first], rows[first + HALF / 2]);
        }
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
    UNROLL for (int i = 0; i < HALF; i++) {
        const vec upper = rows[i], lower = rows[i + HALF];
        rows[i] = TYPED(_mm256_permute2f128)(upper, lower, 0x20);
        rows[i + HALF] = TYPED(_mm256_permute2f128)(upper, lower, 0x31);
    }
}

/* No gather instruction: microcode mitigations make it very slow on many CPUs. */
INLINE vec lookup32(const real *table, uvec index) {
#if BDL_BITS == 32
    vec eighth[4];
    UNROLL for (int i = 0; i < 4; i++) eighth[i] = _mm256_permutevar8x32_ps(load(table + 8 * i), (__m256i)index);
    mask odd = (mask)(index << 28), upper = (mask)(index << 27); /* blends read the top bit alone */
    return choose(upper, choose(odd, eighth[3], eighth[2]), choose(odd, eighth[1], eighth[0]));
#else
    index &= 31;
    return (vec){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
#endif
}

#if BDL_BITS == 32
#define HAS_LOOKUP8 1 /* one instruction, where lookup32 takes nine */
INLINE vec lookup8(const real *table, uvec index) {
    return _mm256_permutevar8x32_ps(load(table), (__m256i)index);
}
#endif

INLINE word_vec multiply_low_words(word_vec a, word_vec b) {
    return (word_vec)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

#if BDL_BITS == 32
INLINE wide_vec widen_low(vec x) { return _mm256_cvtps_pd(_mm256_castps256_ps128(x)); }
INLINE wide_vec widen_high(vec x) { return _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1)); }
#endif
