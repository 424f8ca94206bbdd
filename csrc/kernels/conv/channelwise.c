/* A tile is a few vectors of channels in a few neighbouring windows, which share the loads of the weights. */
#include "kernels/conv/channelwise.h"

#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/tile.h"

enum { CONVOLVE, MAXIMUM, AVERAGE };
enum { MOST_WINDOWS = 4, MOST_VECTORS = 2 };

/* The windows, and the part of each that lies in the image. */
typedef struct {
    const real *image, *weight;
    int64_t pixel, height, width;
    real divisor;
} windows;

#define EACH_SUM EACH(i, count, MOST_WINDOWS) EACH(v, vectors, MOST_VECTORS)

INLINE void reduce_tile(const bdl_channelwise *c, const bdl_finish *f, const windows *w, int64_t plane,
                        const int kind, const int count, const int vectors, int64_t lanes) {
    const int64_t step = c->pixel_stride, apart = c->across.stride * step, planes = c->planes;
    const real *row = w->image + plane, *weights = w->weight + plane;
    vec sum[MOST_WINDOWS][MOST_VECTORS];
    EACH_SUM sum[i][v] = kind == MAXIMUM ? splat(-INFINITY) : bias_of(f, plane + v * LANES, lanes);
    for (int64_t y = 0; y < w->height;
         y++, row += c->across.size * step, weights += c->across.kernel * planes) {
        const real *pixel = row, *weight = weights;
        vec of_row[MOST_WINDOWS][MOST_VECTORS] = {{{0}}}; /* one sum over a large window would lose digits */
        for (int64_t x = 0; x < w->width; x++, pixel += step, weight += planes) {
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
    const vec floor = floor_of(f);
    EACH_SUM finish_vector(f, floor, kind == AVERAGE ? sum[i][v] / w->divisor : sum[i][v], w->pixel + i,
                           plane + v * LANES, lanes);
}

INLINE void reduce_windows(const bdl_channelwise *c, const bdl_finish *f, const windows *w, const int kind,
                           const int count) {
    int64_t plane = 0;
    for (; plane + MOST_VECTORS * LANES <= c->planes; plane += MOST_VECTORS * LANES)
        reduce_tile(c, f, w, plane, kind, count, MOST_VECTORS, LANES);
    for (; plane < c->planes; plane += LANES)
        reduce_tile(c, f, w, plane, kind, count, 1, bdl_smaller(c->planes - plane, LANES));
}

INLINE void reduce_rows(const bdl_channelwise *job, int64_t begin, int64_t end, const int kind) {
    const bdl_channelwise own = *job, *c = &own; /* which no store can change */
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
                         kind == CONVOLVE ? (const real *)c->weight + tap * c->planes : c->image,
                         row * across->count + x, rows.end - rows.begin, columns.end - columns.begin, 1};
            if (kind == AVERAGE)
                w.divisor = (real)(bdl_divisor(down, y, c->counts_padding, c->divides) *
                                   bdl_divisor(across, x, c->counts_padding, c->divides));
            count = kind != AVERAGE && bdl_windows_alike(across, x) >= MOST_WINDOWS ? MOST_WINDOWS : 1;
            if (count == MOST_WINDOWS) reduce_windows(c, &c->finish, &w, kind, MOST_WINDOWS);
            else reduce_windows(c, &c->finish, &w, kind, 1);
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
