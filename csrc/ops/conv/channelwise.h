/* Runs a depthwise convolution or a pooling kernel of kernels/conv/channelwise.h on NHWC images. */
#pragma once

#include "kernels/conv/channelwise.h"
#include "ops/images.h"

/* The images are (N, C, H, W) of any strides, with elements. This fills in the fields of `job` that
 * describe them, and the caller sets the rest. `addend` may be NULL. */
bdl_status bdl_run_channelwise(bdl_call *call, bdl_channelwise_kernel *kernel, bdl_channelwise job,
                               const bdl_view *y, const bdl_view *x, const bdl_view *addend);
