#pragma once

#include <float.h>

#include "ops/op.h"

#define BDL_INDEX_OP(id, input_count, scalar_count)                                                          \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = input_count, .scalars = scalar_count, .flags = BDL_ANY_TYPES,   \
        .run = run_##id                                                                                      \
    }

bdl_status bdl_refuse_index(const bdl_call *call, double index, int first, int64_t size, int64_t position);

/* An index of `dtype` must name one of `size` things that count from `first`, and can't have been rounded. */
static inline bool bdl_is_index(double index, int first, int64_t size, int dtype) {
    const int64_t end = dtype == BDL_FLOAT32 && size + first > 1 << FLT_MANT_DIG ? 1 << FLT_MANT_DIG : size + first;
    return index >= first && index < (double)end && index == (double)(int64_t)index;
}

/* For the `position`th index of a tensor. */
static inline bdl_status bdl_check_index(const bdl_call *call, double index, int first, int64_t size, int dtype,
                                         int64_t position) {
    return bdl_is_index(index, first, size, dtype) ? BDL_OK : bdl_refuse_index(call, index, first, size, position);
}
