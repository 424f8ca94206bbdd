/* Runs a kernel of kernels/conv/channelwise.h. */
#pragma once

#include "kernels/conv/channelwise.h"
#include "ops/images.h"

/* The images are (N, C, H, W) of any strides, with elements. `job` lacks only what they tell. */
bdl_status bdl_run_channelwise(bdl_call *call, bdl_channelwise_kernel *kernel, bdl_channelwise job,
                               const bdl_view *y, const bdl_view *x, const bdl_view *addend);
