#include "kernels/conv/staging.h"

#include "kernels/gemm/epilogue.h"
#include "kernels/lanes.h"
#include "kernels/sizes.h"

/* Where adjacent elements go: `inner` of them `step` apart, and the next so many `stride` further on. */
typedef struct {
    real *to;
    int64_t inner, step, stride, at;
} cursor;

INLINE void scatter_square(cursor *c, const real *from, int64_t lane_stride, int64_t lanes, int64_t count) {
    vec square[LANES];
    UNROLL for (int j = 0; j < LANES; j++, from = stepped(from, lane_stride))
        square[j] = j < lanes ? load_lanes(from, count) : splat(0);
    transpose_lanes(square);
    real *to = c->to + c->at * c->step;
    if (c->at + count < c->inner) {
        UNROLL for (int i = 0; i < LANES; i++, to = stepped(to, c->step))
            if (i < count) store(to, square[i]);
        c->at += count;
        return;
    }
    UNROLL for (int i = 0; i < LANES; i++) {
        if (i >= count) break;
        store(to, square[i]);
        to = stepped(to, c->step);
        if (++c->at == c->inner) c->at = 0, to = c->to = stepped(c->to, c->stride);
    }
}

/* Makes a vector of element i of each of `lanes` runs, for each i below `count`. */
static void scatter_transposed(cursor c, const real *from, int64_t lane_stride, int64_t lanes, int64_t count) {
    for (; count >= LANES && lanes == LANES; count -= LANES, from += LANES)
        scatter_square(&c, from, lane_stride, LANES, LANES);
    for (; count > 0; count -= LANES, from += LANES)
        scatter_square(&c, from, lane_stride, lanes, bdl_smaller(count, LANES));
}

INLINE void copy_run(real *to, const real *from, int64_t count) {
    for (; count >= LANES; count -= LANES, to += LANES, from += LANES) store(to, load(from));
    if (count) store(to, load_first(from, count));
}

INLINE void zero_run(real *to, int64_t count) {
    for (; count >= LANES; count -= LANES, to += LANES) store(to, splat(0));
    if (count) store_first(to, splat(0), count);
}

/* Stores are whole vectors. What one spills is overwritten later: by the next pixel, or by the padding. */
void KERNEL(stage)(const bdl_staging *s) {
    const int64_t planes = s->planes, pitch = s->pitch, line = s->line * pitch, left = s->left * pitch;
    const int64_t run = s->width * pitch;
    const int64_t above = bdl_smaller(bdl_larger(-s->top, 0), s->rows), first = s->top + above;
    const int64_t rows = bdl_larger(bdl_smaller(s->top + s->rows, s->height) - first, 0);
    const int64_t pixel_stride = s->from.pixel_stride, plane_stride = s->from.plane_stride;
    const real *from = rows ? (const real *)s->from.data + first * s->width * pixel_stride : NULL;
    real *to = (real *)s->to + above * line;
    if (plane_stride != 1) {
        for (int64_t plane = (planes - 1) / LANES * LANES; rows && plane >= 0; plane -= LANES)
            scatter_transposed((cursor){to + left + plane, s->width, pitch, line, 0},
                               from + plane * plane_stride, plane_stride, bdl_smaller(planes - plane, LANES),
                               rows * s->width);
    } else {
        for (int64_t y = 0; y < rows; y++, from += s->width * pixel_stride) {
            if (pixel_stride == planes && pitch == planes) copy_run(to + y * line + left, from, run);
            else
                for (int64_t x = 0; x < s->width; x++)
                    copy_run(to + y * line + left + x * pitch, from + x * pixel_stride, planes);
        }
    }
    zero_run(s->to, above * line);
    for (int64_t y = 0; y < rows; y++, to += line) {
        zero_run(to, left);
        zero_run(to + left + run, line - left - run);
    }
    zero_run(to, (s->rows - above - rows) * line);
}

/* One vector of filters. */
static void pack_lanes(real *to, const real *from, int64_t lanes, const bdl_filters *f) {
    const int64_t planes = f->shape[1], height = f->shape[2], width = f->shape[3], taps = height * width;
    const int64_t *stride = f->strides, tap_step = width > 1 ? stride[3] : height > 1 ? stride[2] : 1;
    const bool taps_in_a_row = height == 1 || stride[2] == width * tap_step;
    if (stride[0] != 1 && taps > 1 && taps_in_a_row && tap_step == 1 && stride[1] == taps) {
        scatter_transposed((cursor){to, taps, planes * LINE, LINE, 0}, from, stride[0], lanes, planes * taps);
    } else if (stride[0] != 1 && taps_in_a_row && tap_step == -1) { /* turned round, for a transpose */
        for (int64_t plane = 0; plane < planes; plane++)
            scatter_transposed((cursor){to + ((taps - 1) * planes + plane) * LINE, taps, -planes * LINE, 0, 0},
                               from + plane * stride[1] - (taps - 1), stride[0], lanes, taps);
    } else {
        for (int64_t tap = 0; tap < taps; tap++, to += planes * LINE) {
            const real *first = from + tap / width * stride[2] + tap % width * stride[3];
            if (stride[0] != 1 && stride[1] == 1)
                scatter_transposed((cursor){to, planes, LINE, 0, 0}, first, stride[0], lanes, planes);
            else
                for (int64_t plane = 0; plane < planes; plane++)
                    store(to + plane * LINE, load_every(first + plane * stride[1], stride[0], lanes));
        }
    }
}

void KERNEL(pack_filters)(void *panels, int64_t panel_stride, const bdl_filters *f) {
    const int64_t depth = f->shape[1] * f->shape[2] * f->shape[3];
    for (int64_t filter = 0; filter < bdl_round_up(f->shape[0], LINE); filter += LANES) {
        real *to = (real *)panels + filter / LINE * panel_stride + filter % LINE;
        if (filter < f->shape[0])
            pack_lanes(to, (const real *)f->data + filter * f->strides[0],
                       bdl_smaller(f->shape[0] - filter, LANES), f);
        else
            for (int64_t k = 0; k < depth; k++) store(to + k * LINE, splat(0));
    }
}
