/* The vocabulary of simd.h for the 16-byte vectors that every CPU has: SSE2 on x86-64, NEON on aarch64. */
#pragma once

typedef ivec mask;

INLINE mask less(vec a, vec b) { return (mask)(a < b); }
INLINE mask less_equal(vec a, vec b) { return (mask)(a <= b); }
INLINE mask equal(vec a, vec b) { return (mask)(a == b); }

/* Lane by lane, these are long. Few x86 CPUs need this set, so there a call saves 150 kB of inlined copies. */
#if defined(__x86_64__)
#define PARTIAL static __attribute__((noinline, unused))
#else
#define PARTIAL INLINE
#endif

PARTIAL vec load_first(const void *from, int64_t n) {
    vec value = {0};
    UNROLL for (int i = 0; i < LANES; i++) {
        real lane = 0;
        if (i < n) memcpy(&lane, (const real *)from + i, sizeof lane);
        value[i] = lane;
    }
    return value;
}

PARTIAL void store_first(void *to, vec value, int64_t n) {
    UNROLL for (int i = 0; i < LANES; i++) {
        real lane = value[i];
        if (i < n) memcpy((real *)to + i, &lane, sizeof lane);
    }
}

INLINE vec lookup32(const real *table, uvec index) {
    vec value = {0};
    UNROLL for (int i = 0; i < LANES; i++) value[i] = table[index[i] & 31];
    return value;
}

#if BDL_BITS == 32
INLINE wide_vec widen_low(vec x) { return (wide_vec){x[0], x[1]}; }
INLINE wide_vec widen_high(vec x) { return (wide_vec){x[2], x[3]}; }
#endif

#if defined(__x86_64__)
#include <emmintrin.h>

#define HAS_FMA 0
#if BDL_BITS == 32
#define TYPED(intrinsic) intrinsic##_ps
#else
#define TYPED(intrinsic) intrinsic##_pd
#endif

/* With C's operators here, GCC 12 folds the blend into an instruction that SSE2 lacks, and crashes. */
INLINE vec choose(mask where, vec yes, vec no) {
    return TYPED(_mm_or)(TYPED(_mm_and)((vec)where, yes), TYPED(_mm_andnot)((vec)where, no));
}

INLINE vec minimum(vec a, vec b) { return TYPED(_mm_min)(a, b); }
INLINE vec maximum(vec a, vec b) { return TYPED(_mm_max)(a, b); }
INLINE bool any(mask where) { return TYPED(_mm_movemask)((vec)where) != 0; }
INLINE vec mul_add(vec a, vec b, vec c) { return a * b + c; }
INLINE vec square_root(vec x) { return TYPED(_mm_sqrt)(x); }
INLINE void store_streaming(void *to, vec value) { TYPED(_mm_stream)(to, value); }

INLINE word_vec multiply_low_words(word_vec a, word_vec b) {
    return (word_vec)_mm_mul_epu32((__m128i)a, (__m128i)b);
}

#elif defined(__aarch64__)
#include <arm_neon.h>

#define HAS_FMA 1
#if BDL_BITS == 32
#define TYPED(intrinsic) intrinsic##_f32
#else
#define TYPED(intrinsic) intrinsic##_f64
#endif

INLINE vec choose(mask where, vec yes, vec no) { return (vec)(((ivec)yes & where) | ((ivec)no & ~where)); }
INLINE vec minimum(vec a, vec b) { return choose(less(a, b), a, b); }
INLINE vec maximum(vec a, vec b) { return choose(less(b, a), a, b); }
INLINE bool any(mask where) { return vmaxvq_u32((uint32x4_t)where) != 0; }
INLINE vec mul_add(vec a, vec b, vec c) { return TYPED(vfmaq)(c, a, b); }
INLINE vec square_root(vec x) { return TYPED(vsqrtq)(x); }
INLINE void store_streaming(void *to, vec value) { store(to, value); }

INLINE word_vec multiply_low_words(word_vec a, word_vec b) {
    return (word_vec)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
}

#else
#error "bigdl_lite runs on x86-64 and aarch64"
#endif
