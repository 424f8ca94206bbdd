/* The fast random stream. This comment defines it.
 *
 * Bits. Philox4x32-10 has the key (seed low, seed high) and the counter (c low, c high, attempt, 0), and
 * gives the words x0 x1 x2 x3. Eight counters in a row make a group of 128 bytes, little-endian: first
 * (x0, x1) of each counter, then (x2, x3) of each. That is 32 words of 32 bits for float32, or 16 of 64 bits
 * for float64. A draw fills its elements in row-major order, one word each, from groups that start at the
 * generator's counter, and moves the counter past every group that it began. `attempt` is 0 unless stated.
 *
 * unit(w) is (w >> 8) / 2**24 in float32, and (w >> 12) / 2**52 in float64.
 *
 * uniform    a + unit(w) * (b - a); a instead if that rounds to b.
 * bernoulli  1 if unit(w) < a (rounded to the type), or else 0.
 * normal     Word i of the group's first half, u, and word i of its second half, v, give the elements in
 *            their own places: r * cos(2 pi unit(v)) and r * sin(2 pi unit(v)), each times b plus a.
 *            r = sqrt(-2 log(t)), where t = (u >> 1) / 2**31 + 2**-32 in float32 (u >> 1 first rounded to
 *            float32), and unit(u) + 2**-53 in float64.
 * truncated  As normal, from the first attempt (0, 1, ...) at which the element's standard value is within 2.
 */
#pragma once

#include "kernels/kernel.h"

enum { BDL_GROUP_COUNTERS = 8, BDL_GROUP_BYTES = 128, BDL_BATCH_GROUPS = 4 };

typedef enum { BDL_UNIFORM, BDL_BERNOULLI, BDL_NORMAL, BDL_TRUNCATED_NORMAL } bdl_distribution;

typedef struct {
    bdl_distribution distribution;
    double a, b;
} bdl_law;

/* Fills `batches` times BDL_BATCH_GROUPS groups, in memory aligned to 64 bytes. */
typedef void bdl_sample_kernel(void *out, int batches, uint64_t seed, uint64_t counter, const bdl_law *law);
BDL_DECLARE_KERNEL(bdl_sample_kernel, sample);
