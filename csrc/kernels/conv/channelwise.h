/* Depthwise convolution and pooling on NHWC images: windows in which channels don't mix. Strides count
 * elements. */
#pragma once

#include "kernels/conv/axis.h"
#include "kernels/gemm/panels.h"

typedef struct {
    bdl_axis down, across;
    int64_t channels;
    const void *image;
    int64_t pixel_stride;
    bdl_epilogue epilogue;
    const void *weight;           /* of a depthwise convolution: (kernel height, kernel width, channels) */
    bool counts_padding, divides; /* as in an average's bdl_pooling */
} bdl_channelwise;

/* Computes rows [begin, end) of the output, counted through all samples. */
typedef void bdl_channelwise_kernel(const bdl_channelwise *job, int64_t begin, int64_t end);
BDL_DECLARE_KERNEL(bdl_channelwise_kernel, convolve_channels);
BDL_DECLARE_KERNEL(bdl_channelwise_kernel, max_pool_channels);
BDL_DECLARE_KERNEL(bdl_channelwise_kernel, average_pool_channels);
