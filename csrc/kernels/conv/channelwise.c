/* A tile is a few vectors of channels in a few neighbouring windows, which share the loads of the weights. */
#include "kernels/conv/channelwise.h"

#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/tile.h"

enum { CONVOLVE, MAXIMUM, AVERAGE };
enum { MOST_WINDOWS = 4, MOST_VECTORS = 2 };

/* Neighbouring windows: where the first starts, and the size of the part of each that lies in the image. */
typedef struct {
    const real *image, *weight;
    int64_t pixel, height, width;
    real divisor;
} windows;

#define EACH_SUM EACH(i, count, MOST_WINDOWS) EACH(v, vectors, MOST_VECTORS)

INLINE void reduce_tile(const bdl_channelwise *c, const bdl_epilogue *epilogue, const windows *w,
                        int64_t channel, const int kind, const int count, const int vectors, int64_t lanes) {
    const int64_t step = c->pixel_stride;
    const int64_t apart = c->across.stride * step;
    const int64_t channels = c->channels;
    const real *row = w->image + channel, *weights = w->weight + channel;
    vec sum[MOST_WINDOWS][MOST_VECTORS];
    EACH_SUM sum[i][v] = kind == MAXIMUM ? splat(-INFINITY) : bias_of(epilogue, channel + v * LANES, lanes);
    for (int64_t y = 0; y < w->height;
         y++, row += c->across.size * step, weights += c->across.kernel * channels) {
        const real *pixel = row, *weight = weights;
        vec of_row[MOST_WINDOWS][MOST_VECTORS] = {{{0}}}; /* one sum over a large window would lose digits */
        for (int64_t x = 0; x < w->width; x++, pixel += step, weight += channels) {
            EACH_SUM {
                const vec value = load_lanes(pixel + i * apart + v * LANES, lanes);
                if (kind == CONVOLVE)
                    sum[i][v] = mul_add(value, load_lanes(weight + v * LANES, lanes), sum[i][v]);
                else if (kind == MAXIMUM) sum[i][v] = larger(sum[i][v], value);
                else of_row[i][v] += value;
            }
        }
        if (kind == AVERAGE) {
            EACH_SUM sum[i][v] += of_row[i][v];
        }
    }
    const vec floor = floor_of(epilogue);
    EACH_SUM apply_epilogue(epilogue, floor, kind == AVERAGE ? sum[i][v] / w->divisor : sum[i][v],
                            w->pixel + i, channel + v * LANES, lanes);
}

INLINE void reduce_windows(const bdl_channelwise *c, const bdl_epilogue *epilogue, const windows *w,
                           const int kind, const int count) {
    int64_t channel = 0;
    for (; channel + MOST_VECTORS * LANES <= c->channels; channel += MOST_VECTORS * LANES)
        reduce_tile(c, epilogue, w, channel, kind, count, MOST_VECTORS, LANES);
    for (; channel < c->channels; channel += LANES)
        reduce_tile(c, epilogue, w, channel, kind, count, 1, bdl_smaller(c->channels - channel, LANES));
}

INLINE void reduce_rows(const bdl_channelwise *job, int64_t begin, int64_t end, const int kind) {
    const bdl_channelwise own = *job, *c = &own; /* a copy stays in registers: no store can alias it */
    const bdl_axis *down = &c->down, *across = &c->across;
    for (int64_t row = begin; row < end; row++) {
        const int64_t sample = row / down->count, y = row - sample * down->count;
        const bdl_range rows = bdl_extent(down, y);
        for (int64_t x = 0, count; x < across->count; x += count) {
            const bdl_range columns = bdl_extent(across, x);
            const int64_t pixel = (sample * down->size + rows.begin) * across->size + columns.begin;
            const int64_t tap = (rows.begin - y * down->stride + down->before) * across->kernel +
                                columns.begin - x * across->stride + across->before;
            windows w = {(const real *)c->image + pixel * c->pixel_stride,
                         kind == CONVOLVE ? (const real *)c->weight + tap * c->channels : c->image,
                         row * across->count + x,
                         rows.end - rows.begin,
                         columns.end - columns.begin,
                         1};
            if (kind == AVERAGE)
                w.divisor = (real)(bdl_divisor(down, y, c->counts_padding, c->divides) *
                                   bdl_divisor(across, x, c->counts_padding, c->divides));
            count = kind != AVERAGE && bdl_whole_windows(across, x) >= MOST_WINDOWS ? MOST_WINDOWS : 1;
            if (count == MOST_WINDOWS) reduce_windows(c, &c->epilogue, &w, kind, MOST_WINDOWS);
            else reduce_windows(c, &c->epilogue, &w, kind, 1);
        }
    }
}

void KERNEL(convolve_channels)(const bdl_channelwise *job, int64_t begin, int64_t end) {
    reduce_rows(job, begin, end, CONVOLVE);
}
void KERNEL(max_pool_channels)(const bdl_channelwise *job, int64_t begin, int64_t end) {
    reduce_rows(job, begin, end, MAXIMUM);
}
void KERNEL(average_pool_channels)(const bdl_channelwise *job, int64_t begin, int64_t end) {
    reduce_rows(job, begin, end, AVERAGE);
}
