/* The formulas of Scale and of batch normalisation. */
#include "kernels/normalization.h"

#include "kernels/map.h"

MAP_KERNEL(scale_shift, 1, 3, 0) { out[0] = mul_add(in[0], in[1], in[2]); }

MAP_KERNEL(batch_norm_factors, 2, 2, 1) {
    vec variance = in[0], weight = in[1];
    out[0] = 1 / square_root(variance + k[0]);
    out[1] = weight * out[0];
}

/* The mean comes off first: folded into the bias, a large one would swamp the result's digits. */
MAP_KERNEL(batch_norm, 1, 4, 0) { out[0] = mul_add(in[0] - in[1], in[2], in[3]); }

MAP_KERNEL(batch_norm_backward, 1, 6, 1) {
    vec gradient = in[0], centered = in[1], inverse = in[2], factor = in[3], sum = in[4], product = in[5];
    out[0] = factor * (gradient - k[0] * mul_add(centered * inverse, product * inverse, sum));
}

MAP_KERNEL(moving_average, 1, 2, 2) { out[0] = mul_add(k[0], in[0], k[1] * in[1]); }
