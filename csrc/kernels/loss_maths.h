/* What the formulas of several families of criteria share. */
#pragma once

#include "kernels/maths.h"

/* log(1 + exp(x)) - max(x, 0). The last term is what rounding 1 + decay takes from its logarithm. */
INLINE vec softplus_excess(vec x) {
    vec decay = exponential(-absolute(x)), sum = 1 + decay;
    return logarithm(sum) + (decay - (sum - 1)) / sum;
}

INLINE vec hinge(vec shortfall, mask squared) {
    vec size = maximum(splat(0), shortfall);
    return choose(squared, size * size, size);
}

/* The hinge's derivative, taken as 0 on the kink. */
INLINE vec hinge_slope(vec shortfall, mask squared) {
    return choose(less_equal(shortfall, splat(0)), splat(0), choose(squared, 2 * shortfall, splat(1)));
}
