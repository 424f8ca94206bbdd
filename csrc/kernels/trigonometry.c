/* sin and cos, within 2 ULP. tools/sweep_accuracy.py measures them.
 *
 * x = n * pi / 2 + r, with |r| < 0.8. The last two bits of n choose among sin(r), cos(r) and their negatives. */
#include "kernels/trigonometry.h"

#include "kernels/map.h"
#include "kernels/maths.h"

/* Each part of pi / 2 is what the parts before it leave, rounded. */
#if BDL_BITS == 32
static const real HALF_PI[] = {0x1.921fb6p+0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
#define TERMS 4
#else
static const real HALF_PI[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
#define TERMS 8
#endif

/* Three parts are too few from here on. */
#define LARGE_ANGLE TWO_TO(MANTISSA_BITS * 3 / 4)

/* Taylor's series in r ** 2, of (sin(r) - r) / r ** 3 and (cos(r) - 1 + r ** 2 / 2) / r ** 4. */
static const real SIN_SERIES[] = {-1. / 6,        1. / 120,        -1. / 5040,          1. / 362880,
                                  -1. / 39916800, 1. / 6227020800, -1. / 1307674368000, 1. / 355687428096000};
static const real COS_SERIES[] = {1. / 24,        -1. / 720,         1. / 40320,         -1. / 3628800,
                                  1. / 479001600, -1. / 87178291200, 1. / 20922789888000};

/* sin(size + quarter_turns * pi / 2), for a size from 0 to LARGE_ANGLE. */
INLINE vec turned_sine(vec size, unsigned_bits quarter_turns) {
    vec rounded = mul_add(size, splat(1 / HALF_PI[0]), splat(ROUNDER)), n = rounded - ROUNDER, r = size;
    UNROLL for (int i = 0; i < 3; i++) r = exact_mul_add(n, splat(-HALF_PI[i]), r);

    vec square = r * r;
    vec sine = mul_add(r * square, polynomial(square, SIN_SERIES, TERMS), r);
    vec cosine = mul_add(square, polynomial(square, COS_SERIES, TERMS - 1), splat(R(-0.5)));
    cosine = mul_add(square, cosine, splat(1));

    uvec quadrant = (uvec)rounded + quarter_turns;
    mask is_odd = less(flip_sign_by(splat(1), (vec)(quadrant << (BDL_BITS - 1))), splat(0));
    return flip_sign_by(choose(is_odd, cosine, sine), (vec)(quadrant << (BDL_BITS - 2)));
}

/* The C library has enough of pi for any angle. Only the large lanes change, so none depends on another. */
static __attribute__((noinline)) vec with_large_angles(vec result, vec x, double function(double)) {
    for (int i = 0; i < LANES; i++)
        if (fabs(x[i]) > LARGE_ANGLE) result[i] = (real)function(x[i]);
    return result;
}

INLINE bool has_large_angle(vec x) { return UNLIKELY(any(less(splat(LARGE_ANGLE), absolute(x)))); }

MAP_KERNEL(sin, 1, 1, 0) {
    out[0] = flip_sign_by(turned_sine(absolute(in[0]), 0), in[0]);
    if (has_large_angle(in[0])) out[0] = with_large_angles(out[0], in[0], sin);
}

MAP_KERNEL(cos, 1, 1, 0) {
    out[0] = turned_sine(absolute(in[0]), 1);
    if (has_large_angle(in[0])) out[0] = with_large_angles(out[0], in[0], cos);
}
