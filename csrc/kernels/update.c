/* The update rules, each in one pass over a parameter, its gradient and its history. */
#include "kernels/update.h"

#include "kernels/map.h"
#include "kernels/subnormals.h" /* the moments of a weight whose gradient stays 0 would stick there */

enum { WEIGHT, GRADIENT, HISTORY };

INLINE mask is_set(vec flag) { return ~equal(flag, splat(0)); }

/* A MAP_KERNEL whose formula leaves out[GRADIENT] to the last scalar, which `scalars` does not count. */
#define UPDATE_KERNEL(name, tensors, scalars)                                                                \
    MAP_FORMULA(name##_rule);                                                                                \
    MAP_FORMULA(name##_formula) {                                                                            \
        name##_rule(out, in, k);                                                                             \
        out[GRADIENT] = choose(is_set(k[scalars]), splat(0), in[GRADIENT]);                                  \
    }                                                                                                        \
    void KERNEL(name)(const bdl_span *span) {                                                                \
        SPLAT_SCALARS(k, span, scalars + 1);                                                                 \
        const float_mode own = flush_subnormals();                                                           \
        map_span(span, tensors, tensors, k, name##_formula);                                                 \
        restore_mode(own);                                                                                   \
    }                                                                                                        \
    MAP_FORMULA(name##_rule)

/* Without decay, an infinite weight must not turn its gradient into NaN. */
INLINE vec decayed_gradient(const vec *in, vec decay) {
    return choose(is_set(decay), mul_add(decay, in[WEIGHT], in[GRADIENT]), in[GRADIENT]);
}

UPDATE_KERNEL(sgd_update, 2, 2) {
    vec rate = k[0], gradient = decayed_gradient(in, k[1]);
    out[WEIGHT] = mul_add(-rate, gradient, in[WEIGHT]);
}

UPDATE_KERNEL(momentum_update, 3, 5) {
    vec rate = k[0], gradient = decayed_gradient(in, k[1]), momentum = k[2], share = k[3], nesterov = k[4];
    vec velocity = out[HISTORY] = mul_add(share, gradient, momentum * in[HISTORY]);
    vec direction = choose(is_set(nesterov), mul_add(momentum, velocity, gradient), velocity);
    out[WEIGHT] = mul_add(-rate, direction, in[WEIGHT]);
}

UPDATE_KERNEL(adagrad_update, 3, 3) {
    vec rate = k[0], gradient = decayed_gradient(in, k[1]), epsilon = k[2];
    vec squares = out[HISTORY] = mul_add(gradient, gradient, in[HISTORY]);
    out[WEIGHT] = mul_add(-rate, gradient / (square_root(squares) + epsilon), in[WEIGHT]);
}

UPDATE_KERNEL(adam_update, 4, 6) {
    vec rate = k[0], gradient = in[GRADIENT], epsilon = maximum(k[5], splat(SMALLEST_NORMAL));
    vec mean = out[HISTORY] = mul_add(k[2], gradient, k[1] * in[HISTORY]);
    vec square = out[HISTORY + 1] = mul_add(k[4] * gradient, gradient, k[3] * in[HISTORY + 1]);
    out[WEIGHT] = mul_add(-rate, mean / (square_root(square) + epsilon), in[WEIGHT]);
}

MAP_KERNEL(clip, 1, 1, 2) { out[0] = minimum(k[1], maximum(k[0], in[0])); }
