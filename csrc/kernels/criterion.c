/* The formulas of the elementwise criteria and of the regularisers. */
#include "kernels/criterion.h"

#include "kernels/loss_maths.h"
#include "kernels/map.h"

#define BCE_EPSILON R(1e-12)
#define KERAS_EPSILON R(1e-7)
#define LOG_TWO_PI R(1.8378770664093454836)

SUM_KERNEL(squared_error, 2, 0) { return (in[0] - in[1]) * (in[0] - in[1]); }
MAP_KERNEL(squared_error_backward, 1, 2, 1) { out[0] = 2 * k[0] * (in[0] - in[1]); }

SUM_KERNEL(absolute_error, 2, 0) { return absolute(in[0] - in[1]); }
MAP_KERNEL(absolute_error_backward, 1, 2, 1) { out[0] = choose(less(in[0], in[1]), -k[0], k[0]); }

INLINE vec times_sign(vec size, vec x) { return choose(equal(x, splat(0)), splat(0), flip_sign_by(size, x)); }
INLINE vec above_epsilon(vec x) { return maximum(splat(KERAS_EPSILON), x); }

SUM_KERNEL(l1_cost, 1, 0) { return absolute(in[0]); }
MAP_KERNEL(l1_cost_backward, 1, 1, 1) { out[0] = times_sign(k[0], in[0]); }

SUM_KERNEL(smooth_l1, 4, 1) {
    vec size = absolute(in[2] * (in[0] - in[1])), bend = 1 / k[0];
    return in[3] * choose(less(size, bend), R(0.5) * k[0] * size * size, size - R(0.5) * bend);
}

MAP_KERNEL(smooth_l1_backward, 1, 4, 2) {
    vec slope = minimum(splat(1), maximum(splat(-1), k[0] * (in[2] * (in[0] - in[1]))));
    out[0] = k[1] * in[2] * in[3] * slope;
}

SUM_KERNEL(percentage_error, 2, 0) { return 100 * absolute(in[0] - in[1]) / above_epsilon(absolute(in[1])); }

MAP_KERNEL(percentage_error_backward, 1, 2, 1) {
    out[0] = times_sign(100 * k[0] / above_epsilon(absolute(in[1])), in[0] - in[1]);
}

INLINE vec log_error(vec x, vec target) {
    return logarithm((1 + above_epsilon(x)) / (1 + above_epsilon(target)));
}

SUM_KERNEL(squared_log_error, 2, 0) {
    vec error = log_error(in[0], in[1]);
    return error * error;
}

MAP_KERNEL(squared_log_error_backward, 1, 2, 1) {
    vec slope = 2 * k[0] * log_error(in[0], in[1]) / (1 + in[0]);
    out[0] = choose(less(in[0], splat(KERAS_EPSILON)), splat(0), slope);
}

SUM_KERNEL(poisson_nll, 2, 0) { return in[0] - in[1] * logarithm(in[0] + KERAS_EPSILON); }
MAP_KERNEL(poisson_nll_backward, 1, 2, 1) { out[0] = k[0] * (1 - in[1] / (in[0] + KERAS_EPSILON)); }

/* Unused lanes take the logarithm of 1, which keeps it on its short path. */
SUM_KERNEL(kl_of_logs, 2, 0) {
    mask unused = less_equal(in[1], splat(0));
    return choose(unused, splat(0), in[1] * (logarithm(choose(unused, splat(1), in[1])) - in[0]));
}
MAP_KERNEL(kl_of_logs_backward, 1, 2, 1) { out[0] = -k[0] * maximum(splat(0), in[1]); }

INLINE vec as_probability(vec x) { return minimum(splat(1), above_epsilon(x)); }

SUM_KERNEL(clipped_kl, 2, 0) {
    vec target = as_probability(in[1]);
    return target * logarithm(target / as_probability(in[0]));
}

MAP_KERNEL(clipped_kl_backward, 1, 2, 1) {
    mask clipped = less(in[0], splat(KERAS_EPSILON)) | less(splat(1), in[0]);
    out[0] = choose(clipped, splat(0), -k[0] * as_probability(in[1]) / in[0]);
}

/* An action that has no reward may have the probability 0. */
INLINE vec if_rewarded(vec probability, vec reward) {
    return choose(equal(reward, splat(0)), splat(1), probability);
}

SUM_KERNEL(policy_loss, 2, 0) { return -in[1] * logarithm(if_rewarded(in[0], in[1])); }
MAP_KERNEL(policy_loss_backward, 1, 2, 1) { out[0] = -k[0] * in[1] / if_rewarded(in[0], in[1]); }

SUM_KERNEL(bce, 3, 0) {
    vec x = in[0], target = in[1], weight = in[2];
    vec of_zero = (1 - target) * logarithm(1 - x + BCE_EPSILON);
    return -weight * mul_add(target, logarithm(x + BCE_EPSILON), of_zero);
}

MAP_KERNEL(bce_backward, 1, 3, 1) {
    vec x = in[0], target = in[1], weight = in[2];
    out[0] = k[0] * weight * (x - target) / (x * (1 - x) + BCE_EPSILON);
}

SUM_KERNEL(bce_of_scores, 3, 0) {
    vec x = in[0], target = in[1], weight = in[2];
    return weight * mul_add(x, choose(less(x, splat(0)), -target, 1 - target), softplus_excess(x));
}
MAP_KERNEL(bce_of_scores_backward, 1, 3, 1) { out[0] = k[0] * in[2] * (logistic(in[0]) - in[1]); }

SUM_KERNEL(kld, 2, 0) {
    vec mean = in[0], log_variance = in[1];
    return R(0.5) * mul_add(mean, mean, (exponential(log_variance) - 1) - log_variance);
}

MAP_KERNEL(kld_backward, 2, 2, 1) {
    vec mean = in[0], log_variance = in[1];
    out[0] = k[0] * mean;
    out[1] = R(0.5) * k[0] * (exponential(log_variance) - 1);
}

SUM_KERNEL(gaussian_nll, 3, 0) {
    vec error = in[0] - in[2], log_variance = in[1];
    return R(0.5) * mul_add(error * exponential(-log_variance), error, log_variance + LOG_TWO_PI);
}

MAP_KERNEL(gaussian_nll_backward, 2, 3, 0) {
    vec error = in[0] - in[2], log_variance = in[1];
    out[0] = error * exponential(-log_variance);
    out[1] = R(0.5) * (1 - out[0] * error);
}

INLINE vec guarded(vec square, const vec *k) { return maximum(k[1], square + k[0]); }
INLINE vec norms(const vec *in, const vec *k) {
    return square_root(guarded(in[1], k)) * square_root(guarded(in[2], k));
}

MAP_KERNEL(cosine_of_sums, 1, 3, 2) { out[0] = in[0] / norms(in, k); }

MAP_KERNEL(cosine_of_sums_backward, 2, 4, 2) {
    out[0] = in[3] / norms(in, k);
    out[1] = choose(less(in[1], k[1]), splat(0), -out[0] * in[0] / guarded(in[1], k));
}

MAP_KERNEL(regularize, 1, 2, 2) {
    vec gradient = in[0], parameter = in[1], l1 = k[0], l2 = k[1];
    out[0] = mul_add(l2, parameter, gradient + times_sign(l1, parameter));
}
