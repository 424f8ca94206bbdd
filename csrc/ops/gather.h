#pragma once

#include "ops/op.h"

#define BDL_INDEX_OP(id, input_count, scalar_count)                                                          \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = input_count, .scalars = scalar_count, .flags = BDL_ANY_TYPES,   \
        .run = run_##id                                                                                      \
    }

/* An index of `dtype`, the `position`th of its tensor, must name one of `size` things that count from
 * `first`. */
bdl_status bdl_check_index(const bdl_call *call, double index, int first, int64_t size, int dtype,
                           int64_t position);
