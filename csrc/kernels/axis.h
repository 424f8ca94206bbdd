/* Windows that slide along one axis of an image. */
#pragma once

#include "kernels/sizes.h"

/* Window i of `count` covers `kernel` elements from i * stride - before. The image is [0, size). */
typedef struct {
    int64_t size, count, kernel, stride, before, after;
} bdl_axis;

typedef struct {
    int64_t begin, end;
} bdl_range;

/* Whole strides in a distance that isn't negative. Spares the usual strides a slow division. */
static inline int64_t bdl_strides_in(const bdl_axis *axis, int64_t distance) {
    return axis->stride <= 2 ? distance >> (axis->stride - 1) : distance / axis->stride;
}

/* The i in [0, count) for which start + i * stride lies in the image. */
static inline bdl_range bdl_steps_inside(const bdl_axis *axis, int64_t start, int64_t count) {
    int64_t begin = bdl_strides_in(axis, bdl_larger(-start, 0) + axis->stride - 1);
    int64_t end = bdl_strides_in(axis, bdl_larger(axis->size - start, 0) + axis->stride - 1);
    return (bdl_range){bdl_smaller(begin, count), bdl_smaller(end, count)};
}
