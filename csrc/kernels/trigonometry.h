#pragma once

#include "kernels/kernel.h"

BDL_DECLARE_KERNEL(bdl_span_kernel, sin);
BDL_DECLARE_KERNEL(bdl_span_kernel, cos);
