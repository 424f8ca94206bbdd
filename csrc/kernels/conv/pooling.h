/* Pooling of contiguous planes. Every window must meet the image. */
#pragma once

#include "kernels/conv/axis.h"
#include "kernels/kernel.h"

typedef struct {
    bdl_axis down, across;
    int64_t planes;
    int64_t channels;    /* of each pixel: 1, except for pool_channels_backward */
    void *image;         /* x; an average's backward doesn't use it */
    void *pooled;        /* y, or its gradient */
    void *grad_image;    /* for backward */
    void *scratch;       /* two rows of the image */
    bool counts_padding; /* an average counts the padding, as zeros */
    bool divides;        /* or else the average is multiplied by the kernel's area */
} bdl_pooling;

typedef void bdl_pooling_kernel(const bdl_pooling *pooling);

/* NaN is the largest. Among equal numbers, the first in row-major order gets the gradient. */
BDL_DECLARE_KERNEL(bdl_pooling_kernel, max_pool);
BDL_DECLARE_KERNEL(bdl_pooling_kernel, max_pool_backward);

BDL_DECLARE_KERNEL(bdl_pooling_kernel, average_pool);
BDL_DECLARE_KERNEL(bdl_pooling_kernel, average_pool_backward);

/* Of the maximum if there is an image, else of the average. */
BDL_DECLARE_KERNEL(bdl_pooling_kernel, pool_channels_backward);
