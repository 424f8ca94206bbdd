/* A tile of 4 has the points 0, 1, -1 and infinity. One of 6 has 0, A, -A, B, -B and infinity: these halve
 * the rounding error of the usual A = 1 and B = 2, and their powers are exact. */
#include "kernels/conv/winograd.h"

#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/tile.h"

#define A 0.6875
#define B 1.5

enum { MOST = BDL_LARGEST_WINOGRAD_TILE };

#define EACH_OF(i, count) EACH(i, count, MOST)

/* x + factor * y */
INLINE vec plus(vec x, double factor, vec y) {
    return factor == 1 ? x + y : mul_add(splat((real)factor), y, x);
}

/* The input transform along one axis, which is B^T d in Lavin and Gray's notation. */
INLINE void input_transform(vec *to, const vec *d, const int tile_size) {
    if (tile_size == 4) {
        to[0] = d[0] - d[2];
        to[1] = d[1] + d[2];
        to[2] = d[2] - d[1];
        to[3] = d[3] - d[1];
        return;
    }
    const vec even_a = plus(d[4], -B * B, d[2]);
    const vec odd_a = plus(d[3], -B * B, d[1]);
    const vec even_b = plus(d[4], -A * A, d[2]);
    const vec odd_b = plus(d[3], -A * A, d[1]);
    to[0] = plus(plus(d[4], -A * A - B * B, d[2]), A * A * B * B, d[0]);
    to[1] = plus(even_a, A, odd_a);
    to[2] = plus(even_a, -A, odd_a);
    to[3] = plus(even_b, B, odd_b);
    to[4] = plus(even_b, -B, odd_b);
    to[5] = plus(plus(d[5], -A * A - B * B, d[3]), A * A * B * B, d[1]);
}

/* The values of the polynomial with coefficients g at `point` and at its negative. */
INLINE void evaluate_pair(vec *to, const vec *g, const int terms, const double point) {
    const double squared = point * point;
    const vec even = terms == 2 ? g[0] : plus(g[0], squared, terms == 5 ? plus(g[2], squared, g[4]) : g[2]);
    const vec odd = terms <= 3 ? g[1] : plus(g[1], squared, g[3]);
    to[0] = plus(even, point, odd);
    to[1] = plus(even, -point, odd);
}

/* The filter transform along one axis (G g): a polynomial's values at the points. */
INLINE void filter_transform(vec *to, const vec *g, const int terms, const int tile_size) {
    to[0] = g[0];
    to[tile_size - 1] = g[terms - 1];
    evaluate_pair(to + 1, g, terms, tile_size == 4 ? 1 : A);
    if (tile_size == 6) evaluate_pair(to + 3, g, terms, B);
}

/* The output transform along one axis (A^T m). Output i is the sum over the points of point ** i * value /
 * (the product of the point's distances to the others). */
INLINE void output_transform(vec *to, const vec *m, const int count, const int tile_size) {
    const double a = tile_size == 4 ? 1 : A;
    double of_a = tile_size == 4 ? 0.5 : 0.5 / (A * A * (A * A - B * B));
    double of_b = 0.5 / (B * B * (B * B - A * A));
    EACH_OF(i, count) {
        const vec at_a = i % 2 ? m[1] - m[2] : m[1] + m[2];
        if (i == count - 1) to[i] = plus(m[tile_size - 1], of_a, at_a);
        else if (i == 0) to[i] = plus(tile_size == 4 ? m[0] : m[0] * (real)(1 / (A * A * B * B)), of_a, at_a);
        else to[i] = at_a * (real)of_a;
        if (tile_size == 6) to[i] = plus(to[i], of_b, i % 2 ? m[3] - m[4] : m[3] + m[4]);
        of_a *= a, of_b *= B;
    }
}

/* Applies a rule down the columns of `from` x `from` values, then along the rows.
 * READ and WRITE see i and j. */
#define TRANSFORM(from, to, READ, RULE, WRITE)                                                               \
    do {                                                                                                     \
        vec half[MOST][MOST], in[MOST], out[MOST];                                                           \
        EACH_OF(j, from) {                                                                                   \
            EACH_OF(i, from) in[i] = (READ);                                                                 \
            RULE;                                                                                            \
            EACH_OF(i, to) half[i][j] = out[i];                                                              \
        }                                                                                                    \
        EACH_OF(i, to) {                                                                                     \
            EACH_OF(j, from) in[j] = half[i][j];                                                             \
            RULE;                                                                                            \
            EACH_OF(j, to) WRITE;                                                                            \
        }                                                                                                    \
    } while (0)

INLINE vec load_and_step(const real **from, int64_t step) {
    const vec value = load(*from);
    *from = stepped(*from, step);
    return value;
}

INLINE void store_and_step(real **to, vec value, int64_t step) {
    store(*to, value);
    *to = stepped(*to, step);
}

INLINE void transform_pixel_tiles(const bdl_winograd_transform *t, const real *staged, int64_t line,
                                  const int tile_size) {
    const int64_t channels = t->channels;
    const int64_t apart = (tile_size - t->kernel + 1) * channels;
    const int64_t step = t->points.point_stride;
    for (int64_t tile = 0; tile < t->count; tile++)
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            const real *from = staged + tile * apart + channel;
            real *to = (real *)t->points.data + tile * t->points.stride + channel;
            TRANSFORM(tile_size, tile_size,
                      load_and_step(&from, i < tile_size - 1 ? line : channels - i * line),
                      input_transform(out, in, tile_size), store_and_step(&to, out[j], step));
        }
}

void KERNEL(transform_pixels)(const bdl_winograd_transform *t, const void *staged, int64_t line) {
    if (t->tile_size == 4) transform_pixel_tiles(t, staged, line, 4);
    else transform_pixel_tiles(t, staged, line, 6);
}

/* Calls an inline function with constants for the sizes of the tile and the kernel. */
#define WITH_SIZES(t, function, ...)                                                                         \
    switch (10 * (t)->tile_size + (t)->kernel) {                                                             \
    case 42: function(t, __VA_ARGS__, 4, 2); break;                                                          \
    case 43: function(t, __VA_ARGS__, 4, 3); break;                                                          \
    case 62: function(t, __VA_ARGS__, 6, 2); break;                                                          \
    case 63: function(t, __VA_ARGS__, 6, 3); break;                                                          \
    case 64: function(t, __VA_ARGS__, 6, 4); break;                                                          \
    default: function(t, __VA_ARGS__, 6, 5);                                                                 \
    }

INLINE void transform_filter_panels(const bdl_winograd_transform *t, const bdl_packed_filters *k,
                                    const int tile_size, const int kernel) {
    const int64_t step = t->points.point_stride;
    const int64_t count = t->channels * PANEL_WIDTH;
    const int64_t down = k->down;
    const int64_t across = k->across;
    for (int64_t panel = 0; panel < t->count; panel++)
        for (uint64_t at = 0; at < (uint64_t)count; at += LANES) {
            const real *from = (real *)k->data + panel * k->panel_stride +
                               at / PANEL_WIDTH * k->channel_stride + at % PANEL_WIDTH;
            real *to = (real *)t->points.data + panel * t->points.stride + at;
            TRANSFORM(kernel, tile_size, load_and_step(&from, i < kernel - 1 ? down : across - i * down),
                      filter_transform(out, in, kernel, tile_size), store_and_step(&to, out[j], step));
        }
}

void KERNEL(transform_filters)(const bdl_winograd_transform *t, const bdl_packed_filters *kernels) {
    WITH_SIZES(t, transform_filter_panels, kernels);
}

INLINE void transform_sum_tiles(const bdl_winograd_transform *t, const bdl_epilogue *given, int64_t height,
                                int64_t width, const int tile_size, const int kernel) {
    const int outputs = tile_size - kernel + 1;
    const bdl_epilogue epilogue = *given;
    const vec floor = floor_of(&epilogue);
    const int64_t step = t->points.point_stride, down = tile_size * step;
    for (int64_t tile = 0, x = 0; tile < t->count; tile++, x += outputs)
        for (int64_t channel = 0; channel < t->channels; channel += LANES) {
            const int64_t lanes = bdl_smaller(t->channels - channel, LANES);
            const real *from = (real *)t->points.data + tile * t->points.stride + channel;
            const vec bias = bias_of(&epilogue, channel, lanes);
            vec y[MOST][MOST];
            TRANSFORM(tile_size, outputs, load_and_step(&from, i < tile_size - 1 ? down : step - i * down),
                      output_transform(out, in, outputs, tile_size), y[i][j] = out[j] + bias);
            if (lanes == LANES && height == outputs && x + outputs <= width) {
                EACH_OF(i, outputs) EACH_OF(j, outputs)
                    apply_epilogue(&epilogue, floor, y[i][j], i * width + x + j, channel, LANES);
                continue;
            }
            /* A tile at the edge. Indexing y itself by variables would force it out of registers. */
            vec cut[MOST][MOST];
            EACH_OF(i, outputs) EACH_OF(j, outputs) cut[i][j] = y[i][j];
            for (int64_t i = 0; i < height; i++)
                for (int64_t j = 0; j < bdl_smaller(width - x, outputs); j++)
                    apply_epilogue(&epilogue, floor, cut[i][j], i * width + x + j, channel, lanes);
        }
}

void KERNEL(transform_sums)(const bdl_winograd_transform *t, const bdl_epilogue *given, int64_t height,
                            int64_t width) {
    WITH_SIZES(t, transform_sum_tiles, given, height, width);
}
