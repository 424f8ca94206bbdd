/* Windows that slide along one axis of an image. */
#pragma once

#include <stdbool.h>

#include "kernels/sizes.h"

/* Window i of `count` covers `kernel` elements from i * stride - before. The image is [0, size). */
typedef struct {
    int64_t size, count, kernel, stride, before, after;
} bdl_axis;

typedef struct {
    int64_t begin, end;
} bdl_range;

/* The whole strides in a distance that isn't negative. Strides of 1 and 2 take a shift, since division is
 * slow. */
static inline int64_t bdl_strides_in(const bdl_axis *axis, int64_t distance) {
    return axis->stride <= 2 ? distance >> (axis->stride - 1) : distance / axis->stride;
}

/* The i in [0, count) for which start + i * stride lies in the image. */
static inline bdl_range bdl_steps_inside(const bdl_axis *axis, int64_t start, int64_t count) {
    int64_t begin = bdl_strides_in(axis, bdl_larger(-start, 0) + axis->stride - 1);
    int64_t end = bdl_strides_in(axis, bdl_larger(axis->size - start, 0) + axis->stride - 1);
    return (bdl_range){bdl_smaller(begin, count), bdl_smaller(end, count)};
}

/* The part of a window that lies in the image. */
static inline bdl_range bdl_extent(const bdl_axis *axis, int64_t window) {
    const int64_t start = window * axis->stride - axis->before;
    return (bdl_range){bdl_larger(start, 0), bdl_smaller(start + axis->kernel, axis->size)};
}

/* How many windows in a row, from this one, lie wholly in the image; 1 if the image's edge cuts this one. */
static inline int64_t bdl_whole_windows(const bdl_axis *axis, int64_t window) {
    const int64_t start = window * axis->stride - axis->before;
    const int64_t room = axis->size - axis->kernel - start;
    return start < 0 || room < 0 ? 1 : bdl_smaller(bdl_strides_in(axis, room) + 1, axis->count - window);
}

/* What average pooling divides a window's sum by, along one axis. */
static inline double bdl_divisor(const bdl_axis *axis, int64_t window, bool counts_padding, bool divides) {
    const bdl_range inside = bdl_extent(axis, window);
    const int64_t to_the_end = axis->before + axis->size + axis->after - window * axis->stride;
    const int64_t counted =
        counts_padding ? bdl_smaller(to_the_end, axis->kernel) : inside.end - inside.begin;
    return divides ? (double)counted : (double)counted / (double)axis->kernel;
}
