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

MAP_KERNEL(dropout, 2, 2, 2) {
    out[1] = k[1] * in[1];
    out[0] = in[0] * out[1];
}
