/* Convolutions with vectors along the filters, against plain loops, in guarded memory of both layouts. */
#include "check.h"
#include "ops/op.h"

typedef struct {
    int64_t samples, groups, planes, filters, height, width, kh, kw, stride, padding;
} geometry;

static const geometry CASES[] = {
    {2, 1, 17, 19, 9, 10, 3, 3, 1, 1}, /* Winograd tiles of 6 */
    {9, 1, 16, 65, 2, 2, 3, 3, 1, 1},  /* Winograd tiles of 4, and two strips */
    {2, 1, 16, 17, 8, 7, 5, 5, 1, 2},  {1, 1, 70, 66, 3, 5, 1, 1, 1, 0}, {1, 2, 16, 64, 5, 4, 3, 2, 2, 1},
    {2, 1, 18, 16, 1, 21, 1, 4, 1, 0}, {2, 19, 1, 1, 6, 9, 3, 3, 1, 1},
};

static bdl_view *image(int64_t n, int64_t c, int64_t h, int64_t w, bool channels_last) {
    bdl_view *view = uniform(vector(n * c * h * w), -1, 1);
    *view = channels_last ? (bdl_view){view->data, dtype, 4, {n, c, h, w}, {c * h * w, 1, c * w, c}}
                          : bdl_contiguous(view->data, dtype, 4, (int64_t[]){n, c, h, w});
    return view;
}

static double *values_of(const bdl_view *view) {
    double *values = guarded((size_t)count_of(view) * sizeof(double));
    for (int64_t i = 0; i < count_of(view); i++) values[i] = get(view, i);
    return values;
}

static double *zeros_like(const bdl_view *view) {
    const size_t bytes = (size_t)count_of(view) * sizeof(double);
    return memset(guarded(bytes), 0, bytes);
}

static void test_products(const geometry *g, bool channels_last) {
    const int64_t rows = (g->height + 2 * g->padding - g->kh) / g->stride + 1;
    const int64_t columns = (g->width + 2 * g->padding - g->kw) / g->stride + 1;
    const int64_t planes = g->groups * g->planes, filters = g->groups * g->filters, taps = g->kh * g->kw;
    bdl_view *x = image(g->samples, planes, g->height, g->width, channels_last);
    bdl_view *y = image(g->samples, filters, rows, columns, channels_last);
    bdl_view *weight = uniform(vector(filters * g->planes * taps), -1, 1);
    *weight =
        bdl_contiguous(weight->data, dtype, 5, (int64_t[]){g->groups, g->filters, g->planes, g->kh, g->kw});

    const double *xs = values_of(x), *ys = values_of(y), *weights = values_of(weight);
    double *forward = zeros_like(y), *grad_x = zeros_like(x), *grad_weight = values_of(weight);
    for (int64_t at = 0; at < count_of(y); at++) {
        const int64_t filter = at / (rows * columns) % filters, sample = at / (rows * columns * filters);
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t i = at / columns % rows * g->stride + tap / g->kw - g->padding;
            const int64_t j = at % columns * g->stride + tap % g->kw - g->padding;
            if (i < 0 || i >= g->height || j < 0 || j >= g->width) continue;
            int64_t pixel =
                ((sample * planes + filter / g->filters * g->planes) * g->height + i) * g->width + j;
            for (int64_t plane = 0; plane < g->planes; plane++, pixel += g->height * g->width) {
                const int64_t k = (filter * g->planes + plane) * taps + tap;
                forward[at] += xs[pixel] * weights[k];
                grad_x[pixel] += ys[at] * weights[k];
                grad_weight[k] += 0.5 * xs[pixel] * ys[at];
            }
        }
    }

    const double s = (double)g->stride, p = (double)g->padding,
                 tolerance = dtype == BDL_FLOAT32 ? 2e-4 : 1e-12;
    const double scalars[] = {(double)g->kh, s, p, p, (double)g->kw, s, p, p, 0.5};
    bdl_view *new_y = image(g->samples, filters, rows, columns, channels_last);
    bdl_view *new_x = image(g->samples, planes, g->height, g->width, channels_last);
    OK(bdl_invoke(NULL, bdl_find_op("convolve"), BDL_VIEWS(new_y, x, weight, vector(0)), scalars, NULL));
    OK(bdl_invoke(NULL, bdl_find_op("convolve_input_gradient"), BDL_VIEWS(new_x, y, weight), scalars, NULL));
    OK(bdl_invoke(NULL, bdl_find_op("convolve_weight_gradient"), BDL_VIEWS(weight, x, y), scalars, NULL));
    CHECK(holds(new_y, forward, (int)count_of(y), tolerance));
    CHECK(holds(new_x, grad_x, (int)count_of(x), tolerance));
    CHECK(holds(weight, grad_weight, (int)count_of(weight), tolerance));
}

void test_convolutions(void) {
    for (int i = 0; i < COUNT(CASES); i++) {
        test_products(&CASES[i], (i + guard_the_start) % 2);
        release_guarded();
    }
}
