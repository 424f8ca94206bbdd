/* exp, log, pow and their relatives on vectors, for both float types. tools/sweep_accuracy.py measures them.
 *
 * A vector with a zero, an infinity or the like takes a longer path that gives its ordinary lanes the same
 * bits, so no result depends on its neighbours. */
#pragma once

#include "kernels/simd.h"

#include "kernels/constants.h"

/* Tables have 2 ** bits entries. The quick ones are coarse where only those fit one lookup, and then take
 * longer series. A large exponent, which magnifies a logarithm's error, always needs the fine ones. */
#define FINE_BITS 5
#ifdef HAS_LOOKUP8
#define QUICK_BITS 3
#define QUICK(name) COARSE_##name
#define LOOKUP(bits, name, index) ((bits) == FINE_BITS ? lookup32(name, index) : lookup8(COARSE_##name, index))
#else
#define QUICK_BITS FINE_BITS
#define QUICK(name) name
#define LOOKUP(bits, name, index) lookup32(name, index)
#endif

#define ONE_BITS ((unsigned_bits)EXPONENT_BIAS << MANTISSA_BITS)
#define TWO_TO(exponent) ((real)((uint64_t)1 << (exponent)))

/* Adding it rounds a small number to an integer, which the sum's lowest bits then hold. */
#define ROUNDER (R(1.5) * TWO_TO(MANTISSA_BITS))

#define SERIES(x, coefficients) polynomial(x, coefficients, sizeof coefficients / sizeof *coefficients)

/* A number that needs more digits than one real has. */
typedef struct {
    vec high, low;
} split_vec;

INLINE vec polynomial(vec x, const real *coefficient, int terms) {
    vec sum = splat(coefficient[terms - 1]);
    UNROLL for (int i = terms - 2; i >= 0; i--) sum = mul_add(sum, x, splat(coefficient[i]));
    return sum;
}

/* a * b + c without the product's rounding error, for a c that cancels most of the product or is small. */
INLINE vec exact_mul_add(vec a, vec b, vec c) {
#if HAS_FMA
    return mul_add(a, b, c);
#else /* Dekker's product */
    const real splitter = TWO_TO(MANTISSA_BITS / 2 + 1) + 1;
    vec a_high = a * splitter - (a * splitter - a), a_low = a - a_high;
    vec b_high = b * splitter - (b * splitter - b), b_low = b - b_high;
    vec product = a * b;
    return (product + c) + ((((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low);
#endif
}

INLINE split_vec exact_sum(vec a, vec b) {
    vec sum = a + b, from_b = sum - a;
    return (split_vec){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* ---- Exponentials ---- */

/* 2 ** (a * b + rest), where `estimate` is that exponent to a real's precision. If `moderate`, it is below 8192
 * in size. */
INLINE vec exp2_of_product(vec a, vec b, vec rest, vec estimate, bool moderate) {
    const real rounder = ROUNDER / (1 << QUICK_BITS);
    vec rounded = estimate + rounder;
    uvec steps = (uvec)rounded;
    vec nearest = rounded - rounder, fraction = exact_mul_add(a, b, -nearest) + rest;
    vec high = LOOKUP(QUICK_BITS, EXP2_HIGH, steps);
    vec mantissa = high + mul_add(high * fraction, SERIES(fraction, QUICK(EXP2_SERIES)),
                                  LOOKUP(QUICK_BITS, EXP2_LOW, steps));
    const real far = EXPONENT_BIAS + MANTISSA_BITS + 8;
#ifdef HAS_SCALING
    vec result = times_two_to_floor(mantissa, nearest);
    if (moderate || !UNLIKELY(any(less(splat(far), absolute(estimate))))) return result;
#else
    (void)moderate;
    if (!UNLIKELY(any(~less(absolute(estimate), splat(EXPONENT_BIAS - 2)))))
        return (vec)((uvec)mantissa + (steps >> QUICK_BITS << MANTISSA_BITS));

    /* Scale in two halves, so that the last product alone overflows or rounds to a subnormal. */
    ivec exponent = (ivec)(steps - (uvec)splat(rounder)) >> QUICK_BITS, half = exponent >> 1;
    vec result = mantissa * (vec)(ONE_BITS + ((uvec)half << MANTISSA_BITS)) *
                 (vec)(ONE_BITS + ((uvec)(exponent - half) << MANTISSA_BITS));
#endif
    result = choose(less(splat(far), estimate), splat(INFINITY), result);
    return choose(less(estimate, splat(-far)), splat(0), result);
}

INLINE vec exponential_of(vec x, bool moderate) {
    return exp2_of_product(x, splat(LOG2_E[0]), x * LOG2_E[1], x * LOG2_E[0], moderate);
}

INLINE vec exponential(vec x) { return exponential_of(x, false); }

INLINE vec hyperbolic_tangent(vec x) {
    vec size = minimum(splat(20), absolute(x)), square = size * size;
    vec near_zero = mul_add(size * square, SERIES(square, TANH_SERIES), size);
    vec elsewhere = 1 - 2 / (exponential_of(size + size, true) + 1);
    return flip_sign_by(choose(less(size, splat(R(0.625))), near_zero, elsewhere), x);
}

INLINE vec logistic(vec x) {
    vec decay = exponential(-absolute(x));
    return choose(less(x, splat(0)), decay, splat(1)) / (1 + decay);
}

INLINE vec hard_logistic(vec x) { return minimum(splat(1), maximum(splat(0), R(0.2) * x + R(0.5))); }

/* ---- Logarithms ---- */

/* log2(x) = high + low + log2(1 + ratio). `high` and `ratio` are exact, and |ratio| < 0.0235, or 0.094 if
 * coarse. */
typedef struct {
    vec high, low, ratio;
} reduced_log;

INLINE vec small_integers_as_reals(uvec n) {
#if BDL_BITS == 32 || VECTOR_BYTES == 64
    return as_reals((ivec)n);
#else
    return (vec)(n | (uvec)splat(ROUNDER)) - ROUNDER;
#endif
}

INLINE reduced_log reduce_normal_log(vec x, const int bits) {
    /* Mantissas run from half a table step below 0.75, so that 1 is the centre of a slice. */
    const unsigned_bits start = ONE_BITS - ((unsigned_bits)((1 << bits) + 1) << (MANTISSA_BITS - bits - 1));
    uvec offset = (uvec)x + (ONE_BITS - start), slice = offset >> (MANTISSA_BITS - bits);
    vec mantissa = (vec)((offset & (((unsigned_bits)1 << MANTISSA_BITS) - 1)) + start);
    vec high = mul_add(small_integers_as_reals(slice), splat(1 / TWO_TO(bits)), LOOKUP(bits, LOG2_HIGH, slice));
    return (reduced_log){high, LOOKUP(bits, LOG2_LOW, slice),
                         exact_mul_add(mantissa, LOOKUP(bits, LOG_INVERSE, slice), splat(-1))};
}

INLINE reduced_log reduce_any_log(vec x, const int bits) {
    mask subnormal = less(x, splat(SMALLEST_NORMAL));
    reduced_log reduced = reduce_normal_log(choose(subnormal, x * TWO_TO(MANTISSA_BITS), x), bits);
    reduced.high = choose(subnormal, reduced.high - MANTISSA_BITS, reduced.high);
    return reduced;
}

INLINE bool all_positive_normal(vec x) {
#ifdef HAS_SCALING
    return !any(not_positive_normal(x));
#else
    return !any(~(less_equal(splat(SMALLEST_NORMAL), x) & less(x, splat(INFINITY))));
#endif
}

INLINE vec natural_log_of(reduced_log x) {
    vec small = mul_add(x.high, splat(LN_2[1]), x.low * LN_2[0]);
    small = mul_add(x.ratio * x.ratio, SERIES(x.ratio, QUICK(LOG_SERIES)), small);
    return exact_mul_add(x.high, splat(LN_2[0]), x.ratio + small);
}

INLINE vec logarithm(vec x) {
    if (!UNLIKELY(!all_positive_normal(x))) return natural_log_of(reduce_normal_log(x, QUICK_BITS));
    vec result = choose(less(x, splat(INFINITY)), natural_log_of(reduce_any_log(x, QUICK_BITS)), x);
    result = choose(equal(x, splat(0)), splat(-INFINITY), result);
    return choose(less(x, splat(0)), splat(NAN), result);
}

/* ---- Powers ---- */

/* An exponent multiplies the logarithm's error. A small one is no larger than this and has no low part; the
 * short logarithm is good enough for it. */
#define SMALL_EXPONENT 4

INLINE split_vec short_log2(reduced_log x) {
    return (split_vec){x.high, mul_add(x.ratio, SERIES(x.ratio, QUICK(LOG2_SERIES)), x.low)};
}

INLINE split_vec long_log2(reduced_log x) {
    vec r = x.ratio, minus_half = R(-0.5) * r, second = minus_half * r;
    vec log_high = r + second;
    vec log_low = ((r - log_high) + second) + exact_mul_add(minus_half, r, -second);
    log_low = mul_add(r * r * r, SERIES(r, LOG_TAIL_SERIES), log_low);
    vec scaled = log_high * LOG2_E[0];
    vec scaled_low = mul_add(log_high, splat(LOG2_E[1]), exact_mul_add(log_high, splat(LOG2_E[0]), -scaled));
    split_vec sum = exact_sum(x.high, scaled);
    return (split_vec){sum.high, mul_add(log_low, splat(LOG2_E[0]), sum.low + scaled_low + x.low)};
}

/* A power in two steps, for a finite exponent p other than 0: x ** p = factor * 2 ** (p.high * log2 + rest). */
typedef struct {
    vec log2, rest, factor;
} begun_power;

INLINE begun_power begin_positive_power(reduced_log x, split_vec p, bool small_exponent) {
    split_vec log2 = small_exponent ? short_log2(x) : long_log2(x);
    vec rest = small_exponent ? p.high * log2.low : mul_add(p.high, log2.low, p.low * log2.high);
    return (begun_power){log2.high, rest, splat(1)};
}

/* `minus_one_to_p` is 1, -1 or NaN. */
INLINE begun_power begin_power(vec x, split_vec p, vec minus_one_to_p, bool small_exponent) {
    const int bits = small_exponent ? QUICK_BITS : FINE_BITS;
    if (!UNLIKELY(!all_positive_normal(x)))
        return begin_positive_power(reduce_normal_log(x, bits), p, small_exponent);
    vec size = absolute(x), zero = splat(0), infinity = splat(INFINITY);
    begun_power power = begin_positive_power(reduce_any_log(size, bits), p, small_exponent);
    mask ordinary = less(zero, size) & less(size, infinity);
    vec factor = choose(ordinary, splat(1), choose(less(p.high, zero), 1 / size, size));
    factor = choose(less(minus_one_to_p, zero), flip_sign_by(factor, x), factor);
    factor = choose(ordinary & less(x, zero) & is_nan(minus_one_to_p), minus_one_to_p, factor);
    return (begun_power){choose(ordinary, power.log2, zero), choose(ordinary, power.rest, zero), factor};
}

INLINE vec finish_power(begun_power power, vec p_high, bool small_exponent) {
    vec estimate = mul_add(p_high, power.log2, power.rest);
    return power.factor * exp2_of_product(p_high, power.log2, power.rest, estimate, small_exponent);
}
