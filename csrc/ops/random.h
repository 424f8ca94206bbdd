#pragma once

#include "kernels/random.h"
#include "ops/op.h"

/* Like bdl_run_map, for an op with BDL_DRAWS: the kernel gets one more input, drawn in row-major order. */
bdl_status bdl_run_random_map(bdl_call *call, bdl_law law);
