/* The formulas of the elementwise activations and of Dropout. */
#include "kernels/activation.h"

#include "kernels/map.h"
#include "kernels/maths.h"

MAP_KERNEL(relu, 1, 1, 0) { out[0] = maximum(splat(0), in[0]); }
MAP_KERNEL(relu_backward, 1, 2, 0) { out[0] = choose(less_equal(in[0], splat(0)), splat(0), in[1]); }

MAP_KERNEL(leaky_relu, 1, 1, 1) { out[0] = choose(less(in[0], splat(0)), k[0] * in[0], in[0]); }
MAP_KERNEL(leaky_relu_backward, 1, 2, 1) { out[0] = choose(less(in[0], splat(0)), k[0] * in[1], in[1]); }

MAP_KERNEL(sigmoid, 1, 1, 0) { out[0] = logistic(in[0]); }
MAP_KERNEL(sigmoid_backward, 1, 2, 0) { out[0] = in[1] * (in[0] * (1 - in[0])); }

MAP_KERNEL(tanh_backward, 1, 2, 0) { out[0] = in[1] * ((1 - in[0]) * (1 + in[0])); }

MAP_KERNEL(hard_sigmoid, 1, 1, 0) { out[0] = hard_logistic(in[0]); }
MAP_KERNEL(hard_sigmoid_backward, 1, 2, 0) {
    out[0] = choose(less(splat(R(2.5)), absolute(in[0])), splat(0), R(0.2) * in[1]);
}

MAP_KERNEL(softsign, 1, 1, 0) {
    vec size = absolute(in[0]);
    out[0] = flip_sign_by(choose(equal(size, splat(INFINITY)), splat(1), size / (1 + size)), in[0]);
}
MAP_KERNEL(softsign_backward, 1, 2, 0) { out[0] = in[1] / (1 + absolute(in[0])) / (1 + absolute(in[0])); }

/* The last term is what rounding 1 + decay takes from its logarithm. */
MAP_KERNEL(softplus, 1, 1, 1) {
    vec x = k[0] * in[0], decay = exponential(-absolute(x)), sum = 1 + decay;
    out[0] = (maximum(splat(0), x) + (logarithm(sum) + (decay - (sum - 1)) / sum)) / k[0];
}
MAP_KERNEL(softplus_backward, 1, 2, 1) { out[0] = in[1] * logistic(k[0] * in[0]); }

INLINE vec error_function(vec x) {
    vec size = minimum(splat(6), absolute(x)), square = size * size;
    vec near_zero = mul_add(size, SERIES(square, ERF_SERIES), size);
    vec elsewhere = 1 - exponential_of(-square, true) * SERIES((size - 2) / (size + 2), ERFC_SERIES);
    return flip_sign_by(choose(less(size, splat(1)), near_zero, elsewhere), x);
}

MAP_KERNEL(erf, 1, 1, 0) { out[0] = error_function(in[0]); }
/* The exponential would magnify the square's rounding, so the factor makes up for that. */
MAP_KERNEL(erf_backward, 1, 2, 0) {
    const real slope = R(1.1283791670955126); /* 2 / sqrt(pi) */
    vec size = minimum(splat(28), absolute(in[0])), square = size * size;
    out[0] = in[1] * (exponential_of(-square, true) * (slope - slope * exact_mul_add(size, size, -square)));
}

MAP_KERNEL(abs, 1, 1, 0) { out[0] = absolute(in[0]); }
MAP_KERNEL(bend, 1, 3, 0) { out[0] = choose(less(splat(0), in[0]), in[1], in[2] * in[1]); }
MAP_KERNEL(threshold, 1, 2, 2) { out[0] = choose(less_equal(in[0], k[0]), k[1], in[1]); }

MAP_KERNEL(clamp, 1, 1, 2) { out[0] = minimum(k[1], maximum(k[0], in[0])); }
MAP_KERNEL(clamp_backward, 1, 2, 2) {
    out[0] = choose(less_equal(in[0], k[0]) | less_equal(k[1], in[0]), splat(0), in[1]);
}

MAP_KERNEL(hard_shrink, 1, 2, 1) { out[0] = choose(less_equal(absolute(in[0]), k[0]), splat(0), in[1]); }
MAP_KERNEL(soft_shrink, 1, 1, 1) {
    vec shrunk = in[0] - choose(less(k[0], in[0]), k[0], -k[0]);
    out[0] = choose(less_equal(absolute(in[0]), k[0]), splat(0), shrunk);
}

/* exp(x) - 1 would cancel near 0, so there it is 2t / (1 - t), with t = tanh(x / 2). */
MAP_KERNEL(elu, 1, 1, 1) {
    vec x = minimum(splat(0), in[0]), half = R(0.5) * x;
    vec t = mul_add(half * (half * half), SERIES(half * half, TANH_SERIES), half);
    vec below = choose(less(splat(-1), x), (t + t) / (1 - t), exponential(x) - 1);
    out[0] = choose(less_equal(in[0], splat(0)), k[0] * below, in[0]);
}
MAP_KERNEL(elu_backward, 1, 2, 1) {
    out[0] = choose(less_equal(in[0], splat(0)), k[0] * exponential(minimum(splat(0), in[0])) * in[1], in[1]);
}

MAP_KERNEL(srelu, 1, 5, 0) {
    vec x = in[0], left = in[1], right = left + absolute(in[3]);
    out[0] = choose(less_equal(right, x), mul_add(in[4], x - right, right),
                    choose(less_equal(x, left), mul_add(in[2], x - left, left), x));
}
MAP_KERNEL(srelu_backward, 5, 6, 0) {
    vec x = in[0], left = in[1], right = left + absolute(in[3]), zero = splat(0);
    mask is_right = less_equal(right, x), is_left = less_equal(x, left) & ~is_right;
    vec on_left = choose(is_left, in[5], zero), on_right = choose(is_right, in[5], zero);
    out[0] = in[5] * choose(is_right, in[4], choose(is_left, in[2], splat(1)));
    out[1] = on_left * (1 - in[2]) + on_right * (1 - in[4]);
    out[2] = on_left * (x - left);
    out[3] = flip_sign_by(on_right * (1 - in[4]), in[3]);
    out[4] = on_right * (x - right);
}

/* The next four are x times a gate that is 0 up to -reach, and 1 from reach on. Holding x within that reach
 * keeps 0 * infinity out of them and their slopes. */
INLINE vec within(vec x, real reach) { return minimum(splat(reach), maximum(splat(-reach), x)); }
INLINE vec gated(vec x, real reach, vec gate) { return maximum(splat(-reach), x) * gate; }

#define SILU_REACH 750 /* where exp underflows in float64 */
MAP_KERNEL(silu, 1, 1, 0) { out[0] = gated(in[0], SILU_REACH, logistic(in[0])); }
MAP_KERNEL(silu_backward, 1, 2, 0) {
    vec x = within(in[0], SILU_REACH), gate = logistic(x);
    out[0] = in[1] * (gate * (1 + x * (1 - gate)));
}

MAP_KERNEL(hard_swish, 1, 1, 0) { out[0] = gated(in[0], 3, (within(in[0], 3) + 3) * R(1.0 / 6)); }
MAP_KERNEL(hard_swish_backward, 1, 2, 0) {
    vec slope = choose(less_equal(splat(3), in[0]), splat(1), in[0] * R(1.0 / 3) + R(0.5));
    out[0] = choose(less_equal(in[0], splat(-3)), splat(0), in[1] * slope);
}

#define GELU_REACH 40
INLINE vec normal_cdf(vec x) { return R(0.5) * error_function(x * R(0.7071067811865476)) + R(0.5); }
MAP_KERNEL(gelu, 1, 1, 0) { out[0] = gated(in[0], GELU_REACH, normal_cdf(in[0])); }
MAP_KERNEL(gelu_backward, 1, 2, 0) {
    vec x = within(in[0], GELU_REACH);
    vec density = R(0.3989422804014327) * exponential(R(-0.5) * x * x); /* over sqrt(2 pi) */
    out[0] = in[1] * (normal_cdf(x) + x * density);
}

/* (1 + tanh(u)) / 2 is logistic(2 * u), which keeps its digits near 0. The scalars are the factors of x and
 * of its cube in 2 * u. */
MAP_KERNEL(gelu_tanh, 1, 1, 2) {
    vec x = within(in[0], GELU_REACH);
    out[0] = gated(in[0], GELU_REACH, logistic(x * (k[0] + k[1] * x * x)));
}
MAP_KERNEL(gelu_tanh_backward, 1, 2, 2) {
    vec x = within(in[0], GELU_REACH), gate = logistic(x * (k[0] + k[1] * x * x));
    out[0] = in[1] * (gate + x * gate * (1 - gate) * (k[0] + 3 * k[1] * x * x));
}

/* What is dropped is 0, even if it was infinite. */
INLINE vec times_noise(vec x, vec noise) { return choose(equal(noise, splat(0)), splat(0), x * noise); }

MAP_KERNEL(dropout, 2, 2, 2) {
    out[1] = k[1] * in[1];
    out[0] = times_noise(in[0], out[1]);
}
MAP_KERNEL(apply_noise, 1, 2, 0) { out[0] = times_noise(in[0], in[1]); }
