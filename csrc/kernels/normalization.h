#pragma once

#include "kernels/kernel.h"

/* (y; x, weight, bias) */
BDL_DECLARE_KERNEL(bdl_span_kernel, scale_shift);

/* (1 / deviation, factor; variance, weight), with the scalar (eps) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm_factors);

/* (y; x, mean, factor, bias) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm);

/* (mean, variance; a rough mean, sum of x less that, sum of its squares), with the scalar (1 / the number of
 * terms in each sum) */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm_moments);

/* (grad_x; grad_y, x, mean, 1 / deviation, factor, sum of grad_y, sum of grad_y * (x - mean)), with that
 * scalar too */
BDL_DECLARE_KERNEL(bdl_span_kernel, batch_norm_backward);

/* (average; average, value), with the scalars (the average's share, the value's) */
BDL_DECLARE_KERNEL(bdl_span_kernel, moving_average);

/* For each channel, first = sum of (a - a_center), and second = sum of (a - a_center) * (b - b_center).
 * a and b are contiguous, of shape (rows, channels, run). The others have a number for each channel. */
typedef struct {
    int64_t rows, channels, run;
    void *first, *second;
    const void *a, *a_center, *b, *b_center;
} bdl_centered_sums;

enum { BDL_CHANNEL_STRIP = 256 };

typedef void bdl_centered_sums_kernel(const bdl_centered_sums *job, int64_t first_channel, int64_t end);
BDL_DECLARE_KERNEL(bdl_centered_sums_kernel, centered_sums);

/* out[c] = the sum of a[c + d] * b[c + d] over the d within `reach` of 0, for `channels` that are `apart`
 * elements apart. It does `count` adjacent such lines or, if `apart` is 1, `count` that follow one another. */
typedef struct {
    void *out, *scratch; /* of channels + 2 * reach elements, and a cache line more */
    const void *a, *b;
    int64_t channels, apart, reach, count;
} bdl_neighbour_sums;

typedef void bdl_neighbour_kernel(const bdl_neighbour_sums *job);
BDL_DECLARE_KERNEL(bdl_neighbour_kernel, neighbour_sums);
