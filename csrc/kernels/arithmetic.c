/* The Tensor's elementwise formulas. */
#include "kernels/arithmetic.h"

#include "kernels/map.h"
#include "kernels/maths.h"

MAP_KERNEL(add, 1, 2, 0) { out[0] = in[0] + in[1]; }
MAP_KERNEL(sub, 1, 2, 0) { out[0] = in[0] - in[1]; }
MAP_KERNEL(cmul, 1, 2, 0) { out[0] = in[0] * in[1]; }
MAP_KERNEL(cdiv, 1, 2, 0) { out[0] = in[0] / in[1]; }

MAP_KERNEL(share, 1, 2, 0) { out[0] = choose(equal(in[0], splat(0)), splat(0), in[0] / in[1]); }

MAP_KERNEL(affine, 1, 1, 2) { out[0] = mul_add(in[0], k[0], k[1]); }
MAP_KERNEL(add_scaled, 1, 2, 1) { out[0] = mul_add(k[0], in[1], in[0]); }
MAP_KERNEL(addcmul, 1, 3, 1) { out[0] = mul_add(k[0], in[1] * in[2], in[0]); }
MAP_KERNEL(addcdiv, 1, 3, 1) { out[0] = mul_add(k[0], in[1] / in[2], in[0]); }

/* Both take (beta, alpha); the first stands for beta = 0. */
MAP_KERNEL(scaled_product, 1, 2, 2) { out[0] = k[1] * (in[0] * in[1]); }
MAP_FORMULA(addr_formula) { out[0] = mul_add(k[1], in[0] * in[1], k[0] * in[2]); }

/* Rows of an outer product have one repeated factor. Knowing which halves the instructions of each turn. */
void KERNEL(addr)(const bdl_span *span) {
    SPLAT_SCALARS(k, span, 2);
    const int repeated = span->repeated == 1 << 1 ? 1 : span->repeated == 1 << 2 ? 2 : 0;
    const int64_t count = span->count;
    if (!repeated || count % LANES || span->data[0] != span->data[3]) {
        map_span(span, 1, 3, k, addr_formula);
        return;
    }
    for (int64_t row = 0; row < span->rows; row++) {
        real *out = output_row(span, 0, row);
        const real *other = output_row(span, 3 - repeated, row);
        const vec factor = splat(*output_row(span, repeated, row));
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i += LANES) {
            vec result;
            addr_formula(&result, (vec[]){factor, load(other + i), load(out + i)}, k);
            store(out + i, result);
            prefetch_ahead(out + i);
        }
    }
}

MAP_KERNEL(sqrt, 1, 1, 0) { out[0] = square_root(in[0]); }
MAP_KERNEL(exp, 1, 1, 0) { out[0] = exponential(in[0]); }
MAP_KERNEL(log, 1, 1, 0) { out[0] = logarithm(in[0]); }
MAP_KERNEL(tanh, 1, 1, 0) { out[0] = hyperbolic_tangent(in[0]); }
