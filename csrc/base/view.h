/* Checks and geometry of strided views. All but bdl_view_fault expect views that it has passed. */
#pragma once

#include <stdbool.h>

#include "bigdl_lite.h"

/* No view has more elements, or spans more bytes, so sums of a few sizes can't overflow. */
#define BDL_MAX_SIZE ((int64_t)1 << 56)

/* The `ndim` of a view whose maker had bad arguments, which bdl_view_fault then names. */
enum { BDL_NO_SHAPE = -1001, BDL_NO_SUCH_INPUT = -1002, BDL_NO_SUCH_OUTPUT = -1003 };

static inline int bdl_item_size(int dtype) {
    static const uint8_t SIZES[] = {4, 8, 4, 8, 1};
    return SIZES[dtype];
}
static inline bool bdl_is_float(int dtype) { return dtype == BDL_FLOAT32 || dtype == BDL_FLOAT64; }
const char *bdl_dtype_name(int dtype);

/* What is wrong with the view, or NULL. */
BDL_API const char *bdl_view_fault(const bdl_view *view);

static inline int64_t bdl_count(const bdl_view *view) {
    int64_t count = 1;
    for (int d = 0; d < view->ndim; d++) count *= view->shape[d];
    return count;
}

/* A float32 or float64 view's element, `offset` elements from its first. */
static inline double bdl_read_float(const bdl_view *view, int64_t offset) {
    return view->dtype == BDL_FLOAT32 ? (double)((float *)view->data)[offset]
                                      : ((double *)view->data)[offset];
}

static inline void bdl_write_float(const bdl_view *view, int64_t offset, double value) {
    if (view->dtype == BDL_FLOAT32) ((float *)view->data)[offset] = (float)value;
    else ((double *)view->data)[offset] = value;
}

BDL_API bool bdl_same_shape(const bdl_view *a, const bdl_view *b);
bool bdl_same_elements(const bdl_view *a, const bdl_view *b); /* the same memory in the same order */
BDL_API bool bdl_is_contiguous(const bdl_view *view);

/* Overlap tests. They may report an overlap that isn't there, but never miss one. */
BDL_API bool bdl_overlaps_itself(const bdl_view *view);
BDL_API bool bdl_may_overlap(const bdl_view *a, const bdl_view *b);

/* The same memory in another shape, broadcast or in row-major order. False if no strides can do that. */
BDL_API bool bdl_broadcast(bdl_view *result, const bdl_view *view, int ndim, const int64_t *shape);
BDL_API bool bdl_reshape(bdl_view *result, const bdl_view *view, int ndim, const int64_t *shape);

/* "(2, 3)", for messages: pass bdl_shape_text(view).text as a %s. */
typedef struct {
    char text[BDL_MAX_DIMS * 22 + 4];
} bdl_text;
bdl_text bdl_shape_text(const bdl_view *view);
