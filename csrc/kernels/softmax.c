/* SoftMax, LogSoftMax and layer normalisation. A vector runs along one line if its elements are adjacent, and
 * otherwise across several lines, one to a lane. Either way a total over a line ends up in that line's lanes. */
#include "kernels/softmax.h"

#include "kernels/map.h"
#include "kernels/maths.h"

typedef struct {
    bool along;
    int64_t whole, end, step, width; /* vectors before `whole` need no padding */
} lines;

INLINE int64_t lanes_at(lines set, int64_t at) {
    return !set.along ? set.width : at < set.whole ? LANES : set.end - at;
}

/* Two loops, so that the compiler drops the padding from the first. */
#define EACH_VECTOR(set)                                                                                     \
    UNROLL for (int tail = 0; tail <= (set).along; tail++)                                                   \
        for (int64_t at = tail ? (set).whole : 0; at < (tail ? (set).end : (set).whole); at += (set).step)

INLINE vec padded(lines set, int64_t at, vec x, vec padding) {
    return set.along && at >= set.whole ? choose(first_lanes(lanes_at(set, at)), x, padding) : x;
}

INLINE vec read_at(lines set, const real *from, int64_t at) { return load_lanes(from + at, lanes_at(set, at)); }
INLINE void write_at(lines set, real *to, int64_t at, vec x) { store_lanes(to + at, x, lanes_at(set, at)); }

INLINE vec peak_of(lines set, const real *x) {
    vec peak = splat(-INFINITY);
    EACH_VECTOR(set) peak = maximum(padded(set, at, read_at(set, x, at), peak), peak);
    if (!set.along) return peak;
    UNROLL for (int width = 1; width < LANES; width *= 2)
        peak = maximum(SHUFFLE(peak, peak, ZIPPED_LANES(0)), SHUFFLE(peak, peak, ZIPPED_LANES(LANES / 2)));
    return peak;
}

/* Spare lanes get 0, which keeps `exponential` on its short path, and then give 0. */
INLINE vec exponential_below(lines set, const real *x, int64_t at, vec peak) {
    return padded(set, at, exponential(padded(set, at, read_at(set, x, at) - peak, splat(0))), splat(0));
}

INLINE void add_term(split_vec *sum, vec term) {
    split_vec next = exact_sum(sum->high, term);
    *sum = (split_vec){next.high, sum->low + next.low};
}

INLINE vec total_of(lines set, split_vec sum) {
    vec total = choose(is_nan(sum.low), sum.high, sum.high + sum.low); /* an infinity has no remainder */
    return set.along ? splat((real)sum_lanes(total)) : total;
}

typedef void line_formula(lines set, real *out, const real *first, const real *second);

INLINE void run_lines(line_formula *formula, real *out, const real *first, const real *second, int64_t length,
                      int64_t step, int64_t width) {
    if (step == 1) formula((lines){true, length - length % LANES, length, LANES, 1}, out, first, second);
    else
        for (int64_t line = 0; line < width; line += LANES)
            formula((lines){false, length * step, length * step, step, width - line < LANES ? width - line : LANES},
                    out + line, first + line, second + line);
}

#define LINE_KERNEL(name, out, first, second)                                                                \
    INLINE void name##_formula(lines set, real *out, const real *first, const real *second);                 \
    void KERNEL(name)(void *out, const void *first, const void *second, int64_t length, int64_t step,        \
                      int64_t width) {                                                                       \
        run_lines(name##_formula, out, first, second, length, step, width);                                  \
    }                                                                                                        \
    INLINE void name##_formula(lines set, real *out, const real *first, MAYBE_UNUSED const real *second)

LINE_KERNEL(softmax, y, x, unused) {
    const vec peak = peak_of(set, x);
    split_vec sum = {{0}, {0}};
    EACH_VECTOR(set) {
        vec term = exponential_below(set, x, at, peak);
        write_at(set, y, at, term);
        add_term(&sum, term);
    }
    const vec total = total_of(set, sum);
    EACH_VECTOR(set) write_at(set, y, at, read_at(set, y, at) / total);
}

LINE_KERNEL(softmax_backward, grad_x, y, grad_y) {
    split_vec sum = {{0}, {0}};
    EACH_VECTOR(set) add_term(&sum, read_at(set, y, at) * read_at(set, grad_y, at));
    const vec total = total_of(set, sum);
    EACH_VECTOR(set) write_at(set, grad_x, at, read_at(set, y, at) * (read_at(set, grad_y, at) - total));
}

LINE_KERNEL(log_softmax, y, x, unused) {
    const vec peak = peak_of(set, x);
    split_vec sum = {{0}, {0}};
    EACH_VECTOR(set) add_term(&sum, exponential_below(set, x, at, peak));
    const vec log_total = logarithm(total_of(set, sum));
    EACH_VECTOR(set) write_at(set, y, at, (read_at(set, x, at) - peak) - log_total);
}

LINE_KERNEL(log_softmax_backward, grad_x, y, grad_y) {
    split_vec sum = {{0}, {0}};
    EACH_VECTOR(set) add_term(&sum, read_at(set, grad_y, at));
    const vec total = total_of(set, sum);
    EACH_VECTOR(set) write_at(set, grad_x, at, read_at(set, grad_y, at) - exponential(read_at(set, y, at)) * total);
}

/* A line's mean is `first` + `offset`, kept apart so that a constant line deviates by exactly 0. */
typedef struct {
    vec first, offset, inverse_deviation;
} statistics;

INLINE vec mean_of(lines set, split_vec sum) {
    return total_of(set, sum) / (real)(set.along ? set.end : set.end / set.step);
}

INLINE vec deviation_at(lines set, const real *x, int64_t at, statistics line) {
    return padded(set, at, (read_at(set, x, at) - line.first) - line.offset, splat(0));
}

INLINE statistics statistics_of(lines set, const real *x) {
    statistics line = {set.along ? splat(*x) : read_at(set, x, 0), {0}, {0}};
    split_vec sum = {{0}, {0}}, squares = sum;
    EACH_VECTOR(set) add_term(&sum, deviation_at(set, x, at, line));
    line.offset = mean_of(set, sum);
    EACH_VECTOR(set) add_term(&squares, deviation_at(set, x, at, line) * deviation_at(set, x, at, line));
    line.inverse_deviation = 1 / square_root(mean_of(set, squares) + R(1e-6));
    return line;
}

LINE_KERNEL(layer_norm, y, x, unused) {
    const statistics line = statistics_of(set, x);
    EACH_VECTOR(set) write_at(set, y, at, deviation_at(set, x, at, line) * line.inverse_deviation);
}

LINE_KERNEL(layer_norm_backward, grad_x, x, grad_y) {
    const statistics line = statistics_of(set, x);
    const vec inverse = line.inverse_deviation;
    split_vec sum = {{0}, {0}}, products = sum;
    EACH_VECTOR(set) {
        add_term(&sum, read_at(set, grad_y, at));
        add_term(&products, read_at(set, grad_y, at) * deviation_at(set, x, at, line));
    }
    const vec mean = mean_of(set, sum), slope = mean_of(set, products) * inverse * inverse;
    EACH_VECTOR(set)
        write_at(set, grad_x, at, (read_at(set, grad_y, at) - mean - slope * deviation_at(set, x, at, line)) * inverse);
}
