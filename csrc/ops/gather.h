#pragma once

#include <float.h>

#include "ops/op.h"

#define BDL_INDEX_OP(id, input_count, scalar_count)                                                          \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = input_count, .scalars = scalar_count, .flags = BDL_ANY_TYPES,   \
        .run = run_##id                                                                                      \
    }

bdl_status bdl_refuse_index(const bdl_call *call, double index, int first, int64_t size, int64_t position);

static inline bool bdl_is_index(double index, int first, int64_t size) {
    return index >= first && index < (double)(size + first) && index == (double)(int64_t)index;
}

/* An index of `dtype`, the `position`th of its tensor, must name one of `size` things that count from
 * `first`. */
static inline bdl_status bdl_check_index(const bdl_call *call, double index, int first, int64_t size, int dtype,
                                         int64_t position) {
    const bool may_be_rounded = dtype == BDL_FLOAT32 && index >= 1 << FLT_MANT_DIG;
    return bdl_is_index(index, first, size) && !may_be_rounded
               ? BDL_OK
               : bdl_refuse_index(call, index, first, size, position);
}
