#include "kernels/conv/staging.h"

#include "kernels/gemm/epilogue.h"
#include "kernels/lanes.h"
#include "kernels/sizes.h"

/* Where transposed vectors go: `inner` of them `step` apart, and then the next run `stride` further on. */
typedef struct {
    real *to;
    int64_t inner, step, stride, at;
} cursor;

INLINE void scatter_block(cursor *c, const real *from, int64_t lane_stride, int64_t lanes, int64_t count) {
    vec block[LANES];
    UNROLL for (int j = 0; j < LANES; j++, from = stepped(from, lane_stride))
        block[j] = j < lanes ? load_lanes(from, count) : splat(0);
    transpose_lanes(block);
    real *to = c->to + c->at * c->step;
    if (c->at + count < c->inner) {
        UNROLL for (int i = 0; i < LANES; i++, to = stepped(to, c->step))
            if (i < count) store(to, block[i]);
        c->at += count;
        return;
    }
    UNROLL for (int i = 0; i < LANES; i++) {
        if (i >= count) break;
        store(to, block[i]);
        to = stepped(to, c->step);
        if (++c->at == c->inner) {
            c->at = 0;
            c->to = stepped(c->to, c->stride);
            to = c->to;
        }
    }
}

/* Transposes `lanes` runs of `count` elements: element i of each run goes to the cursor's vector i. */
static void scatter_transposed(cursor c, const real *from, int64_t lane_stride, int64_t lanes,
                               int64_t count) {
    for (; count >= LANES && lanes == LANES; count -= LANES, from += LANES)
        scatter_block(&c, from, lane_stride, LANES, LANES);
    for (; count > 0; count -= LANES, from += LANES)
        scatter_block(&c, from, lane_stride, lanes, bdl_smaller(count, LANES));
}

INLINE void copy_run(real *to, const real *from, int64_t count) {
    for (; count >= LANES; count -= LANES, to += LANES, from += LANES) store(to, load(from));
    if (count) store(to, load_first(from, count));
}

INLINE void zero_run(real *to, int64_t count) {
    for (; count >= LANES; count -= LANES, to += LANES) store(to, splat(0));
    if (count) store_first(to, splat(0), count);
}

/* Stores are whole vectors. What one writes past its pixel is overwritten by the next pixel, or by the
 * padding. */
void KERNEL(stage)(const bdl_staging *s) {
    const int64_t channels = s->channels;
    const int64_t pitch = s->pitch;
    const int64_t line = s->padded_width * pitch;
    const int64_t left = s->left * pitch;
    const int64_t run = s->width * pitch;
    const int64_t above = bdl_smaller(bdl_larger(-s->top, 0), s->rows);
    const int64_t first = s->top + above;
    const int64_t rows = bdl_larger(bdl_smaller(s->top + s->rows, s->height) - first, 0);
    const int64_t pixel_stride = s->from.pixel_stride;
    const int64_t channel_stride = s->from.channel_stride;
    const real *from = rows ? (const real *)s->from.data + first * s->width * pixel_stride : NULL;
    real *to = (real *)s->to + above * line;
    if (channel_stride != 1) {
        for (int64_t channel = (channels - 1) / LANES * LANES; rows && channel >= 0; channel -= LANES)
            scatter_transposed((cursor){to + left + channel, s->width, pitch, line, 0},
                               from + channel * channel_stride, channel_stride,
                               bdl_smaller(channels - channel, LANES), rows * s->width);
    } else {
        for (int64_t y = 0; y < rows; y++, from += s->width * pixel_stride) {
            if (pixel_stride == channels && pitch == channels) copy_run(to + y * line + left, from, run);
            else
                for (int64_t x = 0; x < s->width; x++)
                    copy_run(to + y * line + left + x * pitch, from + x * pixel_stride, channels);
        }
    }
    zero_run(s->to, above * line);
    for (int64_t y = 0; y < rows; y++, to += line) {
        zero_run(to, left);
        zero_run(to + left + run, line - left - run);
    }
    zero_run(to, (s->rows - above - rows) * line);
}

/* Packs as many filters as a vector holds, by transposes where the weight's strides allow. */
static void pack_lanes(real *to, const real *from, int64_t lanes, const bdl_filters *f) {
    const int64_t channels = f->shape[1];
    const int64_t height = f->shape[2];
    const int64_t width = f->shape[3];
    const int64_t taps = height * width;
    const int64_t *stride = f->strides;
    const int64_t tap_step = width > 1 ? stride[3] : height > 1 ? stride[2] : 1;
    const bool taps_in_a_row = height == 1 || stride[2] == width * tap_step;
    if (stride[0] != 1 && taps > 1 && taps_in_a_row && tap_step == 1 && stride[1] == taps) {
        scatter_transposed((cursor){to, taps, channels * PANEL_WIDTH, PANEL_WIDTH, 0}, from, stride[0], lanes,
                           channels * taps);
    } else if (stride[0] != 1 && taps_in_a_row && tap_step == -1) { /* a flipped kernel */
        for (int64_t channel = 0; channel < channels; channel++)
            scatter_transposed((cursor){to + ((taps - 1) * channels + channel) * PANEL_WIDTH, taps,
                                        -channels * PANEL_WIDTH, 0, 0},
                               from + channel * stride[1] - (taps - 1), stride[0], lanes, taps);
    } else {
        for (int64_t tap = 0; tap < taps; tap++, to += channels * PANEL_WIDTH) {
            const real *first = from + tap / width * stride[2] + tap % width * stride[3];
            if (stride[0] != 1 && stride[1] == 1)
                scatter_transposed((cursor){to, channels, PANEL_WIDTH, 0, 0}, first, stride[0], lanes,
                                   channels);
            else
                for (int64_t channel = 0; channel < channels; channel++)
                    store(to + channel * PANEL_WIDTH,
                          load_every(first + channel * stride[1], stride[0], lanes));
        }
    }
}

void KERNEL(pack_filters)(void *panels, int64_t panel_stride, const bdl_filters *f) {
    const int64_t depth = f->shape[1] * f->shape[2] * f->shape[3];
    for (int64_t filter = 0; filter < bdl_round_up(f->shape[0], PANEL_WIDTH); filter += LANES) {
        real *to = (real *)panels + filter / PANEL_WIDTH * panel_stride + filter % PANEL_WIDTH;
        if (filter < f->shape[0])
            pack_lanes(to, (const real *)f->data + filter * f->strides[0],
                       bdl_smaller(f->shape[0] - filter, LANES), f);
        else
            for (int64_t k = 0; k < depth; k++) store(to + k * PANEL_WIDTH, splat(0));
    }
}
