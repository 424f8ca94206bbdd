/* (shift + scale * x) ** p and its derivative, with shortcuts for the common exponents. The derivative
 * raises to p - 1 anew: dividing the output by the base fails where either is 0 or infinite. */
#include "kernels/map.h"
#include "kernels/maths.h"
#include "kernels/modules.h"

enum { SCALE, SHIFT, FACTOR, EXPONENT_HIGH, EXPONENT_LOW, MINUS_ONE_TO_EXPONENT, CONSTANTS };

/* Beyond this exponent every base but 1 and -1 gives 0 or infinity. */
#define HUGE_EXPONENT (TWO_TO(MANTISSA_BITS) * 8192)

/* Unlike sqrt, C's pow(x, 0.5) takes -0 to 0 and -infinity to infinity. */
INLINE vec half_power(vec x) { return choose(equal(x, splat(-INFINITY)), -x, square_root(x) + 0); }

INLINE vec base_of(vec x, const vec *k) { return x * k[SCALE] + k[SHIFT]; }
INLINE vec gradient_of(vec power, vec grad_output, const vec *k) { return k[FACTOR] * power * grad_output; }

/* Copies the constants, so that no store can alias them and they stay in registers. */
#define COPY_CONSTANTS(k, constants)                                                                         \
    vec k[CONSTANTS];                                                                                        \
    UNROLL for (int i = 0; i < CONSTANTS; i++) k[i] = (constants)[i]

#define POWER_CASE(name, value)                                                                              \
    MAP_FORMULA(name##_forward) {                                                                            \
        MAYBE_UNUSED vec x = base_of(in[0], k);                                                              \
        out[0] = (value);                                                                                    \
    }                                                                                                        \
    MAP_FORMULA(name##_backward) {                                                                           \
        name##_forward(out, in, k);                                                                          \
        out[0] = gradient_of(out[0], in[1], k);                                                              \
    }                                                                                                        \
    INLINE void name(const bdl_span *span, const vec *constants, bool backward) {                            \
        COPY_CONSTANTS(k, constants);                                                                        \
        if (backward) map_span(span, 1, 2, k, name##_backward);                                              \
        else map_span(span, 1, 1, k, name##_forward);                                                        \
    }

POWER_CASE(to_zero, splat(1))
POWER_CASE(to_one, x)
POWER_CASE(to_two, x * x)
POWER_CASE(to_three, x * x * x)
POWER_CASE(to_minus_one, 1 / x)
POWER_CASE(to_half, half_power(x))
POWER_CASE(to_minus_half, 1 / half_power(x))
POWER_CASE(to_nan, choose(equal(x, splat(1)), x, splat(NAN)))

#define GENERAL_CASE(name, small_exponent)                                                                   \
    MAP_FORMULA(name##_begin) {                                                                              \
        split_vec p = {k[EXPONENT_HIGH], k[EXPONENT_LOW]};                                                   \
        begun_power power = begin_power(base_of(in[0], k), p, k[MINUS_ONE_TO_EXPONENT], small_exponent);     \
        out[0] = power.log2, out[1] = power.rest, out[2] = power.factor;                                     \
    }                                                                                                        \
    MAP_FORMULA(name##_forward) {                                                                            \
        out[0] = finish_power((begun_power){in[0], in[1], in[2]}, k[EXPONENT_HIGH], small_exponent);         \
    }                                                                                                        \
    MAP_FORMULA(name##_backward) {                                                                           \
        name##_forward(out, in, k);                                                                          \
        out[0] = gradient_of(out[0], in[CARRIED + 1], k);                                                    \
    }                                                                                                        \
    static void name(const bdl_span *span, const vec *constants, bool backward) {                            \
        COPY_CONSTANTS(k, constants);                                                                        \
        if (backward) map_span_in_stages(span, 1, 2, k, name##_begin, name##_backward);                      \
        else map_span_in_stages(span, 1, 1, k, name##_begin, name##_forward);                                \
    }

GENERAL_CASE(to_small, true)
GENERAL_CASE(to_large, false)

INLINE mask is_whole(vec size) {
    const real all_whole = TWO_TO(MANTISSA_BITS);
    return equal(size + all_whole - all_whole, size) | less_equal(splat(all_whole), size);
}

INLINE vec minus_one_to(vec p) {
    vec size = absolute(p);
    return choose(is_whole(size), choose(is_whole(R(0.5) * size), splat(1), splat(-1)), splat(NAN));
}

INLINE vec limit_exponent(vec p) { return maximum(splat(-HUGE_EXPONENT), minimum(splat(HUGE_EXPONENT), p)); }

MAP_KERNEL(cpow, 1, 2, 0) {
    vec x = in[0], p = limit_exponent(in[1]), one = splat(1);
    vec result = finish_power(begin_power(x, (split_vec){p, splat(0)}, minus_one_to(p), false), p, false);
    out[0] = choose(equal(p, splat(0)) | equal(x, one), one, result);
}

INLINE void raise_span(const bdl_span *span, bool backward) {
    real power = (real)span->scalar[0];
    real scale = (real)span->scalar[1];
    real shift = (real)span->scalar[2];
    real factor = power * scale;
    vec limited = limit_exponent(splat(power));
    split_vec exponent = exact_sum(limited, splat(backward ? -1 : 0));
    const vec k[CONSTANTS] = {
        [SCALE] = splat(scale),
        [SHIFT] = splat(shift == 0 ? R(-0.0) : shift), /* adding -0 keeps the sign of a zero */
        [FACTOR] = splat(factor),
        [EXPONENT_HIGH] = exponent.high,
        [EXPONENT_LOW] = exponent.low,
        [MINUS_ONE_TO_EXPONENT] = backward ? -minus_one_to(limited) : minus_one_to(limited),
    };
    real p = exponent.high[0];
    bool exact = exponent.low[0] == 0;
    bool constant = backward && (power == 0 || scale == 0);

    if (p == 0 || constant) to_zero(span, k, backward);
    else if (exact && p == 1) to_one(span, k, backward);
    else if (exact && p == 2) to_two(span, k, backward);
    else if (exact && p == 3) to_three(span, k, backward);
    else if (exact && p == -1) to_minus_one(span, k, backward);
    else if (exact && p == R(0.5)) to_half(span, k, backward);
    else if (exact && p == R(-0.5)) to_minus_half(span, k, backward);
    else if (p != p) to_nan(span, k, backward);
    else if (exact && fabs(p) <= SMALL_EXPONENT) to_small(span, k, backward);
    else to_large(span, k, backward);
}

void KERNEL(power)(const bdl_span *span) { raise_span(span, false); }
void KERNEL(power_backward)(const bdl_span *span) { raise_span(span, true); }
