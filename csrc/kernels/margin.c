/* The formulas of the criteria whose labels, y, are 1 and -1. */
#include "kernels/margin.h"

#include "kernels/loss_maths.h"
#include "kernels/map.h"

SUM_KERNEL(margin_loss, 2, 2) { return hinge(k[0] - in[0] * in[1], less(splat(0), k[1])); }

MAP_KERNEL(margin_loss_backward, 1, 2, 3) {
    out[0] = -k[2] * in[1] * hinge_slope(k[0] - in[0] * in[1], less(splat(0), k[1]));
}

SUM_KERNEL(ranking_loss, 3, 1) { return maximum(splat(0), k[0] - in[2] * (in[0] - in[1])); }

MAP_KERNEL(ranking_loss_backward, 2, 3, 2) {
    out[1] = choose(less(k[0], in[2] * (in[0] - in[1])), splat(0), k[1] * in[2]);
    out[0] = -out[1];
}

SUM_KERNEL(soft_margin_loss, 2, 0) {
    vec error = -in[0] * in[1];
    return maximum(splat(0), error) + softplus_excess(error);
}
MAP_KERNEL(soft_margin_loss_backward, 1, 2, 1) { out[0] = -k[0] * in[1] * logistic(-in[0] * in[1]); }

SUM_KERNEL(embedding_hinge, 2, 1) {
    return choose(less(in[1], splat(0)), maximum(splat(0), k[0] - in[0]), in[0]);
}

MAP_KERNEL(embedding_hinge_backward, 1, 2, 2) {
    out[0] = choose(less(in[1], splat(0)) & less(k[0], in[0]), splat(0), k[1] * in[1]);
}

SUM_KERNEL(count_non_signs, 1, 0) { return choose(equal(absolute(in[0]), splat(1)), splat(0), splat(1)); }
