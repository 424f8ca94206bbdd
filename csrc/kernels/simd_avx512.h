/* The vocabulary of simd.h for AVX-512 (F, DQ, BW and VL). */
#pragma once

#include <immintrin.h>

#define HAS_FMA 1

#if BDL_BITS == 32
typedef __mmask16 mask;
#define TYPED(intrinsic) intrinsic##_ps
#define COMPARE _mm512_cmp_ps_mask
#define CLASSIFY _mm512_fpclass_ps_mask
#else
typedef __mmask8 mask;
#define TYPED(intrinsic) intrinsic##_pd
#define COMPARE _mm512_cmp_pd_mask
#define CLASSIFY _mm512_fpclass_pd_mask
#endif

INLINE mask less(vec a, vec b) { return COMPARE(a, b, _CMP_LT_OQ); }
INLINE mask less_equal(vec a, vec b) { return COMPARE(a, b, _CMP_LE_OQ); }
INLINE mask equal(vec a, vec b) { return COMPARE(a, b, _CMP_EQ_OQ); }
INLINE vec choose(mask where, vec yes, vec no) { return TYPED(_mm512_mask_blend)(where, no, yes); }
INLINE bool any(mask where) { return where != 0; }

INLINE vec mul_add(vec a, vec b, vec c) { return TYPED(_mm512_fmadd)(a, b, c); }
INLINE vec minimum(vec a, vec b) { return TYPED(_mm512_min)(a, b); }
INLINE vec maximum(vec a, vec b) { return TYPED(_mm512_max)(a, b); }
INLINE vec square_root(vec x) { return TYPED(_mm512_sqrt)(x); }

/* Shortcuts that maths.h does without on other instruction sets. */
#define HAS_SCALING 1
INLINE vec times_two_to_floor(vec x, vec exponent) { return TYPED(_mm512_scalef)(x, exponent); }
INLINE mask not_positive_normal(vec x) { return CLASSIFY(x, 0xFF); }

INLINE vec load_first(const void *from, int64_t n) {
    return TYPED(_mm512_maskz_loadu)((mask)((1u << n) - 1), from);
}

INLINE void store_first(void *to, vec value, int64_t n) {
    TYPED(_mm512_mask_storeu)(to, (mask)((1u << n) - 1), value);
}

INLINE void store_streaming(void *to, vec value) { TYPED(_mm512_stream)(to, value); }

INLINE vec lookup32(const real *table, uvec index) {
    vec first = TYPED(_mm512_permutex2var)(load(table), (__m512i)index, load(table + LANES));
#if BDL_BITS == 32
    return first;
#else
    vec second = _mm512_permutex2var_pd(load(table + 16), (__m512i)index, load(table + 24));
    return choose(_mm512_test_epi64_mask((__m512i)index, _mm512_set1_epi64(16)), second, first);
#endif
}

INLINE word_vec multiply_low_words(word_vec a, word_vec b) {
    return (word_vec)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

#if BDL_BITS == 32
INLINE wide_vec widen_low(vec x) { return _mm512_cvtps_pd(_mm512_castps512_ps256(x)); }
INLINE wide_vec widen_high(vec x) { return _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1)); }
#endif
