/* A side of 4 has the points 0, 1, -1 and infinity. One of 6 has 0, A, -A, B, -B and infinity: these halve the
 * rounding error of the usual A = 1 and B = 2, and their powers are exact. */
#include "kernels/conv/winograd.h"

#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/tile.h"

#define A 0.6875
#define B 1.5

enum { MOST = BDL_LONGEST_SIDE };

#define EACH_OF(i, count) EACH(i, count, MOST)

INLINE vec plus(vec x, double factor, vec y) {
    return factor == 1 ? x + y : mul_add(splat((real)factor), y, x);
}

/* The pixels' side of the product. */
INLINE void spread(vec *to, const vec *d, const int side) {
    if (side == 4) {
        to[0] = d[0] - d[2], to[1] = d[1] + d[2], to[2] = d[2] - d[1], to[3] = d[3] - d[1];
        return;
    }
    const vec even_a = plus(d[4], -B * B, d[2]), odd_a = plus(d[3], -B * B, d[1]);
    const vec even_b = plus(d[4], -A * A, d[2]), odd_b = plus(d[3], -A * A, d[1]);
    to[0] = plus(plus(d[4], -A * A - B * B, d[2]), A * A * B * B, d[0]);
    to[1] = plus(even_a, A, odd_a), to[2] = plus(even_a, -A, odd_a);
    to[3] = plus(even_b, B, odd_b), to[4] = plus(even_b, -B, odd_b);
    to[5] = plus(plus(d[5], -A * A - B * B, d[3]), A * A * B * B, d[1]);
}

INLINE void evaluate_pair(vec *to, const vec *g, const int terms, const double point) {
    const double square = point * point;
    const vec even = terms == 2 ? g[0] : plus(g[0], square, terms == 5 ? plus(g[2], square, g[4]) : g[2]);
    const vec odd = terms <= 3 ? g[1] : plus(g[1], square, g[3]);
    to[0] = plus(even, point, odd), to[1] = plus(even, -point, odd);
}

/* The kernel's side: a polynomial's values at the points. */
INLINE void evaluate(vec *to, const vec *g, const int terms, const int side) {
    to[0] = g[0], to[side - 1] = g[terms - 1];
    evaluate_pair(to + 1, g, terms, side == 4 ? 1 : A);
    if (side == 6) evaluate_pair(to + 3, g, terms, B);
}

/* Output i is the sum of point ** i * value / (the product of the point's distances to the others). */
INLINE void combine(vec *to, const vec *m, const int count, const int side) {
    const double a = side == 4 ? 1 : A;
    double of_a = side == 4 ? 0.5 : 0.5 / (A * A * (A * A - B * B)), of_b = 0.5 / (B * B * (B * B - A * A));
    EACH_OF(i, count) {
        const vec at_a = i % 2 ? m[1] - m[2] : m[1] + m[2];
        if (i == count - 1) to[i] = plus(m[side - 1], of_a, at_a);
        else if (i == 0) to[i] = plus(side == 4 ? m[0] : m[0] * (real)(1 / (A * A * B * B)), of_a, at_a);
        else to[i] = at_a * (real)of_a;
        if (side == 6) to[i] = plus(to[i], of_b, i % 2 ? m[3] - m[4] : m[3] + m[4]);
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

INLINE vec take(const real **from, int64_t step) {
    const vec value = load(*from);
    *from = stepped(*from, step);
    return value;
}

INLINE void put(real **to, vec value, int64_t step) {
    store(*to, value);
    *to = stepped(*to, step);
}

INLINE void pixels(const bdl_transform *t, const real *staged, int64_t line, const int side) {
    const int64_t planes = t->planes, apart = (side - t->kernel + 1) * planes, step = t->points.point_stride;
    for (int64_t square = 0; square < t->count; square++)
        for (int64_t plane = 0; plane < planes; plane += LANES) {
            const real *from = staged + square * apart + plane;
            real *to = (real *)t->points.data + square * t->points.stride + plane;
            TRANSFORM(side, side, take(&from, i < side - 1 ? line : planes - i * line), spread(out, in, side),
                      put(&to, out[j], step));
        }
}

void KERNEL(transform_pixels)(const bdl_transform *t, const void *staged, int64_t line) {
    if (t->side == 4) pixels(t, staged, line, 4);
    else pixels(t, staged, line, 6);
}

/* Calls an inline function with constants for the side and the kernel's size. */
#define WITH_SIZES(t, function, ...)                                                                         \
    switch (10 * (t)->side + (t)->kernel) {                                                                  \
    case 42: function(t, __VA_ARGS__, 4, 2); break;                                                          \
    case 43: function(t, __VA_ARGS__, 4, 3); break;                                                          \
    case 62: function(t, __VA_ARGS__, 6, 2); break;                                                          \
    case 63: function(t, __VA_ARGS__, 6, 3); break;                                                          \
    case 64: function(t, __VA_ARGS__, 6, 4); break;                                                          \
    default: function(t, __VA_ARGS__, 6, 5);                                                                 \
    }

INLINE void filters(const bdl_transform *t, const bdl_kernels *k, const int side, const int kernel) {
    const int64_t step = t->points.point_stride, count = t->planes * LINE, down = k->down, across = k->across;
    for (int64_t panel = 0; panel < t->count; panel++)
        for (uint64_t at = 0; at < (uint64_t)count; at += LANES) {
            const real *from =
                (real *)k->data + panel * k->panel_stride + at / LINE * k->plane_stride + at % LINE;
            real *to = (real *)t->points.data + panel * t->points.stride + at;
            TRANSFORM(kernel, side, take(&from, i < kernel - 1 ? down : across - i * down),
                      evaluate(out, in, kernel, side), put(&to, out[j], step));
        }
}

void KERNEL(transform_filters)(const bdl_transform *t, const bdl_kernels *kernels) {
    WITH_SIZES(t, filters, kernels);
}

INLINE void sums(const bdl_transform *t, const bdl_finish *finish, int64_t height, int64_t width,
                 const int side, const int kernel) {
    const int outputs = side - kernel + 1;
    const bdl_finish f = *finish;
    const vec floor = floor_of(&f);
    const int64_t step = t->points.point_stride, down = side * step;
    for (int64_t square = 0, x = 0; square < t->count; square++, x += outputs)
        for (int64_t plane = 0; plane < t->planes; plane += LANES) {
            const int64_t lanes = bdl_smaller(t->planes - plane, LANES);
            const real *from = (real *)t->points.data + square * t->points.stride + plane;
            const vec bias = bias_of(&f, plane, lanes);
            vec y[MOST][MOST];
            TRANSFORM(side, outputs, take(&from, i < side - 1 ? down : step - i * down),
                      combine(out, in, outputs, side), y[i][j] = out[j] + bias);
            if (lanes == LANES && height == outputs && x + outputs <= width) {
                EACH_OF(i, outputs) EACH_OF(j, outputs)
                    finish_vector(&f, floor, y[i][j], i * width + x + j, plane, LANES);
                continue;
            }
            vec cut[MOST][MOST];
            EACH_OF(i, outputs) EACH_OF(j, outputs) cut[i][j] = y[i][j];
            for (int64_t i = 0; i < height; i++)
                for (int64_t j = 0; j < bdl_smaller(width - x, outputs); j++)
                    finish_vector(&f, floor, cut[i][j], i * width + x + j, plane, lanes);
        }
}

void KERNEL(transform_sums)(const bdl_transform *t, const bdl_finish *finish, int64_t height, int64_t width) {
    WITH_SIZES(t, sums, finish, height, width);
}
