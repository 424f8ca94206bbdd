/* The vector vocabulary. The build sets BDL_BITS (32 or 64), BDL_ISA and that instruction set's flags.
 *
 * A `vec` holds LANES `real`s and takes C's operators, with numbers of type `real` too. Each instruction
 * set's header adds:
 *   mask, less, less_equal, equal, choose, any   comparisons, false for NaN; masks take & | ~
 *   mul_add                                      a * b + c, in one rounding where HAS_FMA
 *   minimum, maximum                             the second argument if either is NaN
 *   square_root
 *   load_first, store_first                      the first n lanes, 0 <= n <= LANES; the rest load as 0
 *   store_streaming                              an aligned store past the cache; the caller fences
 *   lookup32                                     table[index % 32]
 *   multiply_low_words                           the 64-bit products of each lane's low 32 bits
 *   widen_low, widen_high                        each half of a float32 vector, as doubles
 */
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/kernel.h"

#if !defined(__clang__) && __GNUC__ < 8
#error "bigdl_lite needs GCC 8 or later, or Clang"
#endif

#define INLINE static inline __attribute__((always_inline))
#if defined(__clang__) /* it would unroll each level 32 times before inlining shows the bounds */
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define KERNEL_SYMBOL(name, isa, bits) bdl_##name##_##isa##_##bits
#define KERNEL_FOR(name, isa, bits) KERNEL_SYMBOL(name, isa, bits)
#define KERNEL(name) KERNEL_FOR(name, BDL_ISA, BDL_BITS)

#if BDL_BITS == 32
typedef float real;
typedef int32_t signed_bits;
typedef uint32_t unsigned_bits;
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#define SMALLEST_NORMAL FLT_MIN
#else
typedef double real;
typedef int64_t signed_bits;
typedef uint64_t unsigned_bits;
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define SMALLEST_NORMAL DBL_MIN
#endif
#define R(number) ((real)(number))
#define SIGN_BIT ((unsigned_bits)1 << (BDL_BITS - 1))

#if defined(__AVX512DQ__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__) && defined(__FMA__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define LANES (VECTOR_BYTES * 8 / BDL_BITS)
#define WIDE_LANES (VECTOR_BYTES / 8)

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef signed_bits ivec __attribute__((vector_size(VECTOR_BYTES)));
typedef unsigned_bits uvec __attribute__((vector_size(VECTOR_BYTES)));
typedef double wide_vec __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t word_vec __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec splat(real value) { return value - (vec){0}; }

INLINE vec load(const void *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(void *to, vec value) { memcpy(to, &value, sizeof value); }

/* Stepping a pointer by this keeps GCC from holding an offset for each step, which it would spill. */
INLINE real *stepped(const real *pointer, int64_t step) {
    uintptr_t address = (uintptr_t)pointer + (uintptr_t)step * sizeof(real);
    __asm__("" : "+r"(address));
    return (real *)address;
}

#if VECTOR_BYTES == 64
#include "kernels/simd_avx512.h"
#elif VECTOR_BYTES == 32
#include "kernels/simd_avx2.h"
#else
#include "kernels/simd_baseline.h"
#endif

/* Lane numbers; the even lanes of two vectors; and the lanes that interleave them from lane `at` on. */
#if LANES == 16
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ZIPPED_LANES(at) at, at + 16, at + 1, at + 17, at + 2, at + 18, at + 3, at + 19, \
    at + 4, at + 20, at + 5, at + 21, at + 6, at + 22, at + 7, at + 23
#elif LANES == 8
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ZIPPED_LANES(at) at, at + 8, at + 1, at + 9, at + 2, at + 10, at + 3, at + 11
#elif LANES == 4
#define LANE_NUMBERS 0, 1, 2, 3
#define EVEN_LANES 0, 2, 4, 6
#define ZIPPED_LANES(at) at, at + 4, at + 1, at + 5
#else
#define LANE_NUMBERS 0, 1
#define EVEN_LANES 0, 2
#define ZIPPED_LANES(at) at, at + 2
#endif

/* The constant lanes that follow, from a (0 to LANES - 1) and b (LANES and up). */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

#if defined(__clang__) || __GNUC__ >= 9
INLINE vec as_reals(ivec n) { return __builtin_convertvector(n, vec); }
#else
INLINE vec as_reals(ivec n) {
    vec x = {0};
    UNROLL for (int i = 0; i < LANES; i++) x[i] = (real)n[i];
    return x;
}
#endif

INLINE mask first_lanes(int64_t n) { return less((vec){LANE_NUMBERS}, splat((real)n)); }
INLINE mask is_nan(vec x) { return ~equal(x, x); }
INLINE vec larger(vec best, vec x) { return choose(equal(x, x), maximum(x, best), x); } /* keeps NaN */
INLINE vec absolute(vec x) { return (vec)((uvec)x & ~SIGN_BIT); }
INLINE vec flip_sign_by(vec x, vec sign) { return (vec)((uvec)x ^ ((uvec)sign & SIGN_BIT)); }

/* `lanes` is LANES or fewer. A constant LANES compiles to the plain instruction. */
INLINE vec load_lanes(const void *from, int64_t lanes) {
    return lanes == LANES ? load(from) : load_first(from, lanes);
}

INLINE void store_lanes(void *to, vec value, int64_t lanes) {
    if (lanes == LANES) store(to, value);
    else store_first(to, value, lanes);
}

#if VECTOR_BYTES != 32 /* AVX2 can't zip whole vectors in one instruction, and has its own */
INLINE void transpose_lanes(vec rows[LANES]) {
    UNROLL for (int width = 1; width < LANES; width *= 2) {
        vec zipped[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIPPED_LANES(0));
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIPPED_LANES(LANES / 2));
        }
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}
#endif

/* Adds x's lanes to a running sum in double, in no particular lane. */
INLINE wide_vec add_widened(wide_vec total, vec x) {
#if BDL_BITS == 32
    return total + (widen_low(x) + widen_high(x));
#else
    return total + x;
#endif
}

INLINE double sum_wide_lanes(wide_vec x) {
    typedef double pair __attribute__((vector_size(16)));
    union {
        wide_vec whole;
        pair pairs[WIDE_LANES / 2];
    } parts = {x};
    UNROLL for (int width = WIDE_LANES / 4; width > 0; width /= 2)
        UNROLL for (int i = 0; i < width; i++) parts.pairs[i] += parts.pairs[i + width];
    return parts.pairs[0][0] + parts.pairs[0][1];
}

INLINE double sum_lanes(vec x) { return sum_wide_lanes(add_widened(-(wide_vec){0}, x)); }
