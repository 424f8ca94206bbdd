#include "base/view.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t magnitude(int64_t x) { return x < 0 ? -x : x; }

bdl_view bdl_contiguous(void *data, bdl_dtype dtype, int ndim, const int64_t *shape) {
    bdl_view view = {.data = data, .dtype = dtype, .ndim = ndim > 0 && !shape ? BDL_NO_SHAPE : ndim};
    if (view.ndim < 0 || view.ndim > BDL_MAX_DIMS) return view;
    uint64_t stride = 1; /* it wraps only for shapes that bdl_view_fault refuses */
    for (int d = view.ndim - 1; d >= 0; d--) {
        view.shape[d] = shape[d];
        view.strides[d] = (int64_t)stride;
        stride *= shape[d] ? (uint64_t)shape[d] : 1;
    }
    return view;
}

bdl_view bdl_vector(void *data, bdl_dtype dtype, int64_t length) {
    return bdl_contiguous(data, dtype, 1, &length);
}

bdl_view bdl_matrix(void *data, bdl_dtype dtype, int64_t rows, int64_t columns) {
    return bdl_contiguous(data, dtype, 2, (int64_t[]){rows, columns});
}

const char *bdl_dtype_name(int dtype) {
    static const char *const NAMES[] = {"float32", "float64", "int32", "int64", "uint8"};
    return NAMES[dtype];
}

static const char *fault_of_ndim(int ndim) {
    switch (ndim) {
    case BDL_NO_SHAPE: return "came from bdl_contiguous with a NULL shape";
    case BDL_NO_SUCH_INPUT: return "came from bdl_model_input with a bad index or a NULL model";
    case BDL_NO_SUCH_OUTPUT: return "came from bdl_model_output with a bad index or a NULL model";
    default: return "must have from 0 to 8 dimensions";
    }
}

const char *bdl_view_fault(const bdl_view *view) {
    if (!view) return "is NULL";
    if (view->dtype < BDL_FLOAT32 || view->dtype > BDL_UINT8) return "has an unknown element type";
    if (view->ndim < 0 || view->ndim > BDL_MAX_DIMS) return fault_of_ndim(view->ndim);
    const int size = bdl_item_size(view->dtype);
    const int64_t longest = size == 4 ? BDL_MAX_SIZE / 4 : BDL_MAX_SIZE / 8;
    int64_t count = 1, span = 0, reach;
    bool empty = false;
    for (int d = 0; d < view->ndim; d++) {
        int64_t length = view->shape[d], stride = view->strides[d];
        if (length < 0) return "has a negative size";
        if (length == 0) empty = true;
        else if (__builtin_mul_overflow(count, length, &count) || count > BDL_MAX_SIZE) return "is too large";
        if (stride < -longest || stride > longest ||
            __builtin_mul_overflow(magnitude(stride), length ? length - 1 : 0, &reach) || reach > longest ||
            (span += reach) > longest)
            return "is too large";
    }
    if (empty) return NULL;
    if (!view->data) return "has no data";
    return (uintptr_t)view->data & (uintptr_t)(size - 1) ? "is not aligned to its element size" : NULL;
}

bool bdl_same_shape(const bdl_view *a, const bdl_view *b) {
    if (a->ndim != b->ndim) return false;
    for (int d = 0; d < a->ndim; d++)
        if (a->shape[d] != b->shape[d]) return false;
    return true;
}

static bool same_layout(const bdl_view *a, const bdl_view *b) {
    if (bdl_item_size(a->dtype) != bdl_item_size(b->dtype) || !bdl_same_shape(a, b)) return false;
    for (int d = 0; d < a->ndim; d++)
        if (a->shape[d] > 1 && a->strides[d] != b->strides[d]) return false;
    return true;
}

bool bdl_same_elements(const bdl_view *a, const bdl_view *b) {
    return a->data == b->data && same_layout(a, b);
}

bool bdl_is_contiguous(const bdl_view *view) {
    int64_t expected = 1;
    for (int d = view->ndim - 1; d >= 0; d--) {
        if (view->shape[d] != 1 && view->strides[d] != expected) return bdl_count(view) == 0;
        expected *= view->shape[d];
    }
    return true;
}

/* True unless each step clears all that the smaller steps reach. `pair_step` adds a dimension of size 2. */
static bool steps_collide(const bdl_view *view, int64_t pair_step) {
    int64_t step[BDL_MAX_DIMS + 1], length[BDL_MAX_DIMS + 1];
    int n = 0;
    for (int d = 0; d < view->ndim; d++)
        if (view->shape[d] > 1) {
            step[n] = magnitude(view->strides[d]);
            length[n++] = view->shape[d];
        }
    if (pair_step) {
        step[n] = magnitude(pair_step);
        length[n++] = 2;
    }
    for (int i = 0; i < n; i++) {
        int64_t reach = 0;
        for (int j = 0; j < n; j++)
            if (j != i && step[j] <= step[i]) reach += step[j] * (length[j] - 1);
        if (step[i] <= reach) return true;
    }
    return false;
}

bool bdl_overlaps_itself(const bdl_view *view) { return !bdl_is_contiguous(view) && steps_collide(view, 0); }

typedef struct {
    uintptr_t begin, end;
} byte_range;

static int64_t length_of(byte_range range) { return (int64_t)(range.end - range.begin); }

static byte_range range_of(const bdl_view *view) {
    const int size = bdl_item_size(view->dtype);
    byte_range range = {(uintptr_t)view->data, (uintptr_t)view->data + (uintptr_t)size};
    for (int d = 0; d < view->ndim; d++) {
        if (view->shape[d] == 0) return (byte_range){0, 0};
        int64_t reach = (view->shape[d] - 1) * view->strides[d] * size;
        uintptr_t *bound = reach < 0 ? &range.begin : &range.end;
        *bound += (uintptr_t)reach;
    }
    return range;
}

/* The view's part of one record, if memory is taken for an array of records of `size` bytes. */
static byte_range field_of(const bdl_view *view, int64_t size) {
    bdl_view field = *view;
    for (int d = 0; d < view->ndim; d++)
        if (view->strides[d] * bdl_item_size(view->dtype) % size == 0) field.shape[d] = 1;
    return range_of(&field);
}

/* Whether the views are separate fields of an array of structs, whose size is one of a's steps. */
static bool are_separate_fields(const bdl_view *a, const bdl_view *b) {
    for (int d = 0; d < a->ndim; d++) {
        const int64_t size = magnitude(a->strides[d]) * bdl_item_size(a->dtype);
        if (a->shape[d] == 1 || size <= bdl_item_size(a->dtype)) continue;
        const byte_range first = field_of(a, size), second = field_of(b, size);
        const int64_t gap = ((int64_t)(second.begin - first.begin) % size + size) % size;
        if (length_of(first) <= gap && gap + length_of(second) <= size) return true;
    }
    return false;
}

/* Whether views of one layout, such as two slices of an array, interleave without sharing an element. */
static bool interleave_apart(const bdl_view *a, const bdl_view *b) {
    return same_layout(a, b) &&
           !steps_collide(a, (int64_t)((uintptr_t)a->data - (uintptr_t)b->data) / bdl_item_size(a->dtype));
}

bool bdl_may_overlap(const bdl_view *a, const bdl_view *b) {
    byte_range first = range_of(a), second = range_of(b);
    if (first.end <= second.begin || second.end <= first.begin) return false;
    return a->data == b->data ||
           !(interleave_apart(a, b) || are_separate_fields(a, b) || are_separate_fields(b, a));
}

bool bdl_broadcast(bdl_view *result, const bdl_view *view, int ndim, const int64_t *shape) {
    bdl_view wide = {.data = view->data, .dtype = view->dtype, .ndim = ndim};
    for (int d = 0; d < ndim; d++) wide.shape[d] = shape[d];
    for (int from = view->ndim - 1, to = ndim - 1; from >= 0; from--, to--) {
        if (to >= 0 && view->shape[from] == shape[to]) wide.strides[to] = view->strides[from];
        else if (view->shape[from] != 1) return false;
    }
    *result = wide;
    return true;
}

bool bdl_reshape(bdl_view *result, const bdl_view *view, int ndim, const int64_t *shape) {
    bdl_view reshaped = bdl_contiguous(view->data, (bdl_dtype)view->dtype, ndim, shape);
    if (!bdl_is_contiguous(view)) {
        /* Cut the new dimensions, innermost first, from runs of evenly spaced elements. */
        int from = view->ndim;
        int64_t run = 1, step = 1;
        for (int d = ndim - 1; d >= 0; d--) {
            while (run % shape[d] != 0) {
                if (view->shape[--from] == 1) continue;
                if (run == 1) step = view->strides[from];
                else if (view->strides[from] != run * step) return false;
                run *= view->shape[from];
            }
            reshaped.strides[d] = shape[d] == 1 ? 1 : step;
            run /= shape[d];
            step *= shape[d];
        }
    }
    *result = reshaped;
    return true;
}

bdl_text bdl_shape_text(const bdl_view *view) {
    bdl_text result = {"("};
    size_t length = 1;
    for (int d = 0; d < view->ndim; d++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   d ? ", " : "", view->shape[d]);
    snprintf(result.text + length, sizeof result.text - length, view->ndim == 1 ? ",)" : ")");
    return result;
}
