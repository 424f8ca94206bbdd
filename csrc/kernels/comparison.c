/* The elementwise formulas that compare, and those that choose by a comparison. */
#include "kernels/comparison.h"

#include "kernels/map.h"

INLINE vec one_where(mask holds) { return choose(holds, splat(1), splat(0)); }
INLINE vec smaller(vec a, vec b) { return choose(equal(b, b), minimum(b, a), b); } /* keeps NaN */

MAP_KERNEL(less, 1, 2, 0) { out[0] = one_where(less(in[0], in[1])); }
MAP_KERNEL(less_equal, 1, 2, 0) { out[0] = one_where(less_equal(in[0], in[1])); }
MAP_KERNEL(equal, 1, 2, 0) { out[0] = one_where(equal(in[0], in[1])); }
MAP_KERNEL(not_equal, 1, 2, 0) { out[0] = one_where(~equal(in[0], in[1])); }

MAP_KERNEL(where, 1, 3, 0) { out[0] = choose(equal(in[0], splat(0)), in[2], in[1]); }

MAP_KERNEL(sign, 1, 1, 0) {
    vec size = absolute(in[0]);
    out[0] = choose(less(splat(0), size), flip_sign_by(splat(1), in[0]), size);
}

/* From `whole` up every real is a whole number, so adding it rounds a smaller one to the nearest. */
MAP_KERNEL(floor, 1, 1, 0) {
    const real whole = (real)((uint64_t)1 << MANTISSA_BITS);
    vec size = absolute(in[0]);
    vec nearest = flip_sign_by(choose(less(size, splat(whole)), (size + whole) - whole, size), in[0]);
    out[0] = nearest - one_where(less(in[0], nearest));
}

MAP_KERNEL(larger, 1, 2, 0) { out[0] = larger(in[0], in[1]); }
MAP_KERNEL(smaller, 1, 2, 0) { out[0] = smaller(in[0], in[1]); }
MAP_KERNEL(between, 1, 3, 0) { out[0] = smaller(larger(in[0], in[1]), in[2]); }

MAP_KERNEL(claim, 2, 3, 0) {
    mask wins = equal(in[0], in[1]) | is_nan(in[0]);
    out[0] = choose(wins, in[2], splat(0));
    out[1] = choose(wins, splat(0), in[2]);
}
