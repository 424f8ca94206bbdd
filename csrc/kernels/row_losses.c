/* The formulas of the criteria that compare all of a sample's scores with each other. */
#include "kernels/row_losses.h"

#include "kernels/loss_maths.h"

#define EACH_VECTOR(row)                                                                                     \
    for (int64_t at = 0, end = (row)->classes, lanes; lanes = end - at < LANES ? end - at : LANES, at < end; \
         at += LANES)

INLINE vec read_padded(const real *from, int64_t lanes, real padding) {
    return lanes == LANES ? load(from) : choose(first_lanes(lanes), load_first(from, lanes), splat(padding));
}

double KERNEL(rival_hinges)(const bdl_scored_row *row, const double *label, int64_t count, double margin,
                            bool squared, void *scratch) {
    const real *x = row->x;
    real *grad = row->grad, *rivals = scratch;
    const mask squares = less(splat(0), splat(squared));
    const vec factor = splat((real)row->factor);
    memcpy(rivals, x, (size_t)row->classes * sizeof(real));
    for (int64_t i = 0; i < count; i++) rivals[(int64_t)label[i] - 1] = -INFINITY;
    if (grad) memset(grad, 0, (size_t)row->classes * sizeof(real));

    double loss = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t own = (int64_t)label[i] - 1;
        const vec threshold = splat((real)margin - x[own]);
        wide_vec total = {0};
        EACH_VECTOR(row) {
            vec shortfall = threshold + read_padded(rivals + at, lanes, -INFINITY);
            vec term = grad ? hinge_slope(shortfall, squares) : hinge(shortfall, squares);
            if (grad) store_lanes(grad + at, load_lanes(grad + at, lanes) + factor * term, lanes);
            total = add_widened(total, term);
        }
        if (grad) grad[own] -= (real)(row->factor * sum_wide_lanes(total));
        else loss += sum_wide_lanes(total);
    }
    return row->factor * loss;
}

/* The index of the first maximum, or -1 if there is a NaN. */
INLINE int64_t first_maximum(const bdl_scored_row *row, const real *values) {
    vec peaks = splat(-INFINITY);
    EACH_VECTOR(row) peaks = larger(peaks, read_padded(values + at, lanes, -INFINITY));
    if (any(is_nan(peaks))) return -1;
    real peak = peaks[0];
    for (int lane = 1; lane < LANES; lane++) peak = peaks[lane] > peak ? peaks[lane] : peak;
    int64_t place = 0;
    while (place + LANES < row->classes && !any(equal(load(values + place), splat(peak)))) place += LANES;
    while (place + 1 < row->classes && values[place] != peak) place++;
    return place;
}

double KERNEL(categorical_nll)(const bdl_scored_row *row, const void *target) {
    const real *x = row->x;
    real *grad = row->grad;
    const int64_t label = first_maximum(row, target);
    wide_vec sums = {0};
    EACH_VECTOR(row) sums = add_widened(sums, load_lanes(x + at, lanes));
    const double total = label < 0 ? (double)NAN : sum_wide_lanes(sums);
    const double own = x[label < 0 ? 0 : label];
    if (!grad) return row->factor * (log(total) - log(own));
    const vec slope = splat((real)(row->factor / total));
    EACH_VECTOR(row) store_lanes(grad + at, slope, lanes);
    if (label >= 0) grad[label] = (real)(row->factor * (1 / total - 1 / own));
    return 0;
}
