/* The fused formulas of CDivTable and GaussianSampler. Power's are in power.c. */
#include "kernels/modules.h"

#include "kernels/map.h"
#include "kernels/maths.h"

/* a / b within 1 ULP, where possible without the divider, which the first quotient keeps busy. */
INLINE vec second_quotient(vec a, vec b) {
#if VECTOR_BYTES == 64 && BDL_BITS == 32
    vec inverse = _mm512_rcp14_ps(b), rough = a * inverse;
    vec refined = mul_add(mul_add(-b, rough, a), inverse, rough);
    mask extreme = _mm512_fpclass_ps_mask(refined, 0x99); /* NaN or infinite */
    return UNLIKELY(any(extreme)) ? choose(extreme, a / b, refined) : refined;
#else
    return a / b;
#endif
}

MAP_KERNEL(cdiv_backward, 2, 3, 0) {
    vec a = in[0], b = in[1], gradient = in[2];
    out[0] = gradient / b;
    out[1] = -second_quotient(out[0], b) * a;
}

MAP_KERNEL(gaussian_sampler, 2, 3, 0) {
    vec mean = in[0], log_variance = in[1], normal = in[2];
    out[1] = exponential(R(0.5) * log_variance) * normal;
    out[0] = mean + out[1];
}

MAP_KERNEL(gaussian_sampler_backward, 2, 2, 0) {
    vec noise = in[0], gradient = in[1];
    out[0] = gradient;
    out[1] = R(0.5) * noise * gradient;
}
