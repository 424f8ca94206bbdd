/* The update rules, each in one pass over a parameter, its gradient and its history. */
#include "kernels/update.h"

#include "kernels/map.h"
#include "kernels/maths.h"
#include "kernels/subnormals.h" /* the moments of a weight whose gradient stays 0 would stick there */

enum { WEIGHT, GRADIENT, HISTORY };

INLINE mask is_set(vec flag) { return ~equal(flag, splat(0)); }

/* A MAP_KERNEL whose formula leaves out[GRADIENT] to the last scalar, which `scalars` does not count. */
#define UPDATE_KERNEL(name, outputs, inputs, scalars)                                                        \
    MAP_FORMULA(name##_rule);                                                                                \
    MAP_FORMULA(name##_formula) {                                                                            \
        name##_rule(out, in, k);                                                                             \
        out[GRADIENT] = choose(is_set(k[scalars]), splat(0), in[GRADIENT]);                                  \
    }                                                                                                        \
    void KERNEL(name)(const bdl_span *span) {                                                                \
        SPLAT_SCALARS(k, span, scalars + 1);                                                                 \
        const float_mode own = flush_subnormals();                                                           \
        map_span(span, outputs, inputs, k, name##_formula);                                                  \
        restore_mode(own);                                                                                   \
    }                                                                                                        \
    MAP_FORMULA(name##_rule)

/* Without decay, an infinite weight must not turn its gradient into NaN. */
INLINE vec decayed_gradient(const vec *in, vec decay) {
    return choose(is_set(decay), mul_add(decay, in[WEIGHT], in[GRADIENT]), in[GRADIENT]);
}

/* An epsilon that is read as 0 would make 0 / 0 of a gradient of 0. */
INLINE vec above_zero(vec epsilon) { return maximum(epsilon, splat(SMALLEST_NORMAL)); }

/* `shares` are those of the past and of the new value. */
INLINE vec running_mean(vec past, vec value, const vec *shares) {
    return mul_add(shares[1], value, shares[0] * past);
}

INLINE vec running_square(vec past, vec value, const vec *shares) {
    return mul_add(shares[1] * value, value, shares[0] * past);
}

INLINE void descend(vec *out, const vec *in, vec rate, vec decay) {
    out[WEIGHT] = mul_add(-rate, decayed_gradient(in, decay), in[WEIGHT]);
}

INLINE void descend_with_momentum(vec *out, const vec *in, vec rate, vec decay, const vec *k) {
    vec gradient = decayed_gradient(in, decay);
    vec momentum = k[0];
    vec nesterov = k[2];
    vec velocity = out[HISTORY] = running_mean(in[HISTORY], gradient, k);
    vec direction = choose(is_set(nesterov), mul_add(momentum, velocity, gradient), velocity);
    out[WEIGHT] = mul_add(-rate, direction, in[WEIGHT]);
}

UPDATE_KERNEL(sgd_update, 2, 2, 2) { descend(out, in, k[0], k[1]); }
UPDATE_KERNEL(scaled_sgd_update, 2, 4, 2) { descend(out, in, k[0] * in[2], k[1] * in[3]); }
UPDATE_KERNEL(momentum_update, 3, 3, 5) { descend_with_momentum(out, in, k[0], k[1], k + 2); }

UPDATE_KERNEL(scaled_momentum_update, 3, 5, 5) {
    descend_with_momentum(out, in, k[0] * in[3], k[1] * in[4], k + 2);
}

UPDATE_KERNEL(adagrad_update, 3, 3, 3) {
    vec rate = k[0], gradient = decayed_gradient(in, k[1]), epsilon = k[2];
    vec squares = out[HISTORY] = mul_add(gradient, gradient, in[HISTORY]);
    out[WEIGHT] = mul_add(-rate, gradient / (square_root(squares) + epsilon), in[WEIGHT]);
}

UPDATE_KERNEL(rmsprop_update, 3, 3, 4) {
    vec rate = k[0], gradient = in[GRADIENT], epsilon = above_zero(k[3]);
    vec square = out[HISTORY] = running_square(in[HISTORY], gradient, k + 1);
    out[WEIGHT] = mul_add(-rate, gradient / (square_root(square) + epsilon), in[WEIGHT]);
}

UPDATE_KERNEL(adadelta_update, 4, 4, 4) {
    vec rate = k[0], gradient = in[GRADIENT], epsilon = above_zero(k[3]);
    vec square = out[HISTORY] = running_square(in[HISTORY], gradient, k + 1);
    vec move = square_root((in[HISTORY + 1] + epsilon) / (square + epsilon)) * gradient;
    out[HISTORY + 1] = running_square(in[HISTORY + 1], move, k + 1);
    out[WEIGHT] = mul_add(-rate, move, in[WEIGHT]);
}

UPDATE_KERNEL(adam_update, 4, 4, 6) {
    vec rate = k[0], gradient = in[GRADIENT], epsilon = above_zero(k[5]);
    vec mean = out[HISTORY] = running_mean(in[HISTORY], gradient, k + 1);
    vec square = out[HISTORY + 1] = running_square(in[HISTORY + 1], gradient, k + 3);
    out[WEIGHT] = mul_add(-rate, mean / (square_root(square) + epsilon), in[WEIGHT]);
}

UPDATE_KERNEL(adamax_update, 4, 4, 5) {
    vec rate = k[0];
    vec gradient = in[GRADIENT];
    vec beta2 = k[3];
    vec epsilon = above_zero(k[4]);
    vec mean = out[HISTORY] = running_mean(in[HISTORY], gradient, k + 1);
    vec peak = out[HISTORY + 1] = maximum(beta2 * in[HISTORY + 1], absolute(gradient) + epsilon);
    out[WEIGHT] = mul_add(-rate, mean / peak, in[WEIGHT]);
}

/* x ** p, for an x that is not negative and one p in all lanes. */
INLINE vec raised(vec x, vec p) {
    if (p[0] == R(0.5)) return square_root(x);
    if (p[0] == 0) return splat(1);
    return finish_power(begin_power(x, (split_vec){p, splat(0)}, splat(NAN), false), p, false);
}

UPDATE_KERNEL(ftrl_update, 4, 4, 5) {
    vec inverse_rate = k[0];
    vec power = k[1];
    vec l1 = k[2];
    vec l2 = k[3];
    vec gradient = decayed_gradient(in, k[4]);
    vec squares = out[HISTORY] = mul_add(gradient, gradient, in[HISTORY]);
    vec scale = raised(squares, power);
    vec growth = (scale - raised(in[HISTORY], power)) * inverse_rate;
    vec linear = out[HISTORY + 1] = in[HISTORY + 1] + mul_add(-growth, in[WEIGHT], gradient);
    vec quadratic = mul_add(scale, inverse_rate, l2);
    mask vanishes = less_equal(absolute(linear), l1) | equal(quadratic, splat(0)); /* never for a NaN */
    out[WEIGHT] = choose(vanishes, splat(0), (flip_sign_by(l1, linear) - linear) / quadratic);
}

MAP_KERNEL(clip, 1, 1, 2) { out[0] = minimum(k[1], maximum(k[0], in[0])); }
