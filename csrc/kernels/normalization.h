#pragma once

#include "kernels/kernel.h"

/* (y; x, weight, bias) */
BDL_DECLARE_KERNEL(bdl_span_kernel, scale_shift);

/* (1 / deviation, factor; variance, weight), with the scalar (eps) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm_factors);

/* (y; x, mean, factor, bias) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm);

/* (average; average, value), with the scalars (the average's share, the value's) */
BDL_DECLARE_KERNEL(bdl_span_kernel, moving_average);

/* x and its like are contiguous, of shape (rows, channels, run). The others have a number for each channel.
 * A kernel finishes a few channels before it starts the next, so that its later passes find them in the
 * cache. */
typedef struct {
    int64_t rows, channels, run;
    const void *x;
    void *mean;
    union {
        struct { /* Forward finds the mean and the biased variance too. */
            void *y, *variance;
            const void *weight, *bias;
            double eps;
        };
        struct { /* Backward gives the sums of grad_y, and of that times x - mean. grad_x may be NULL. */
            void *grad_x, *total, *product;
            const void *grad_y, *inverse, *factor;
        };
    };
} bdl_batch_norm;

enum { BDL_CHANNEL_STRIP = 256 };

typedef void bdl_batch_norm_kernel(const bdl_batch_norm *job, int64_t first_channel, int64_t end);
BDL_DECLARE_KERNEL(bdl_batch_norm_kernel, normalize_batch);
BDL_DECLARE_KERNEL(bdl_batch_norm_kernel, normalize_batch_backward);

/* out[c] = the sum of a[c + d] * b[c + d] over the d within `reach` of 0, for `channels` that are `apart`
 * elements apart. It does `count` adjacent such lines or, if `apart` is 1, `count` that follow one another.
 */
typedef struct {
    void *out, *scratch; /* of channels + 2 * reach elements, and a cache line more */
    const void *a, *b;
    int64_t channels, apart, reach, count;
} bdl_neighbour_sums;

typedef void bdl_neighbour_kernel(const bdl_neighbour_sums *job);
BDL_DECLARE_KERNEL(bdl_neighbour_kernel, neighbour_sums);
