/* The formulas of the elementwise criteria and of the regularisers. */
#include "kernels/criterion.h"

#include "kernels/map.h"
#include "kernels/maths.h"

#define BCE_EPSILON R(1e-12)
#define LOG_TWO_PI R(1.8378770664093454836)

SUM_KERNEL(squared_error, 2, 0) { return (in[0] - in[1]) * (in[0] - in[1]); }
MAP_KERNEL(squared_error_backward, 1, 2, 1) { out[0] = 2 * k[0] * (in[0] - in[1]); }

SUM_KERNEL(absolute_error, 2, 0) { return absolute(in[0] - in[1]); }
MAP_KERNEL(absolute_error_backward, 1, 2, 1) { out[0] = choose(less(in[0], in[1]), -k[0], k[0]); }

SUM_KERNEL(bce, 3, 0) {
    vec x = in[0], target = in[1], weight = in[2];
    return -weight * mul_add(target, logarithm(x + BCE_EPSILON), (1 - target) * logarithm(1 - x + BCE_EPSILON));
}

MAP_KERNEL(bce_backward, 1, 3, 1) {
    vec x = in[0], target = in[1], weight = in[2];
    out[0] = k[0] * weight * (x - target) / (x * (1 - x) + BCE_EPSILON);
}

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

MAP_KERNEL(regularize, 1, 2, 2) {
    vec gradient = in[0], parameter = in[1], l1 = k[0], l2 = k[1];
    vec pull = choose(equal(parameter, splat(0)), splat(0), flip_sign_by(l1, parameter));
    out[0] = mul_add(l2, parameter, gradient + pull);
}
