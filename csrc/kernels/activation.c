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

/* What is dropped is 0, even if it was infinite. */
INLINE vec times_noise(vec x, vec noise) { return choose(equal(noise, splat(0)), splat(0), x * noise); }

MAP_KERNEL(dropout, 2, 2, 2) {
    out[1] = k[1] * in[1];
    out[0] = times_noise(in[0], out[1]);
}
MAP_KERNEL(apply_noise, 1, 2, 0) { out[0] = times_noise(in[0], in[1]); }
