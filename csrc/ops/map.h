/* The two halves of bdl_map, for ops that adjust the walk in between. */
#pragma once

#include "base/walk.h"
#include "ops/op.h"

/* Views must have elements. */
void bdl_plan_map(bdl_walk *walk, bdl_span_kernel *kernel, const bdl_view *view, int outputs, int operands,
                  const double *scalar, int leader);
void bdl_run_planned_map(bdl_call *call, bdl_walk *walk, int cost);
