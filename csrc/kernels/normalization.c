/* The formulas of Scale and of batch normalisation. */
#include "kernels/normalization.h"

#include "kernels/map.h"
#include "kernels/sizes.h"

MAP_KERNEL(scale_shift, 1, 3, 0) { out[0] = mul_add(in[0], in[1], in[2]); }

MAP_KERNEL(batch_norm_factors, 2, 2, 1) {
    vec variance = in[0], weight = in[1];
    out[0] = 1 / square_root(variance + k[0]);
    out[1] = weight * out[0];
}

/* The mean comes off first: folded into the bias, a large one would swamp the result's digits. */
MAP_KERNEL(batch_norm, 1, 4, 0) { out[0] = mul_add(in[0] - in[1], in[2], in[3]); }

/* A sum's rounding leaves the first mean a little off, which a channel that hardly varies would magnify. */
MAP_KERNEL(batch_norm_moments, 2, 3, 1) {
    vec rough_mean = in[0], shift = k[0] * in[1], squares = k[0] * in[2];
    out[0] = rough_mean + shift;
    out[1] = choose(less(squares, splat(INFINITY)), maximum(splat(0), squares - shift * shift), squares);
}

MAP_KERNEL(batch_norm_backward, 1, 7, 1) {
    vec gradient = in[0], centered = in[1] - in[2], inverse = in[3], factor = in[4], sum = in[5],
        product = in[6];
    out[0] = factor * (gradient - k[0] * mul_add(centered * inverse, product * inverse, sum));
}

MAP_KERNEL(moving_average, 1, 2, 2) { out[0] = mul_add(k[0], in[0], k[1] * in[1]); }

enum { VECTORS_BEFORE_WIDENING = 32 };

typedef struct {
    vec first, second;
} term_pair;

INLINE term_pair centered_terms(const bdl_centered_sums *job, int64_t at, int64_t lanes, vec a_center,
                                vec b_center) {
    vec a = load_lanes((const real *)job->a + at, lanes) - a_center;
    return (term_pair){a, a * (load_lanes((const real *)job->b + at, lanes) - b_center)};
}

/* A channel's elements lie in runs. */
static void sum_along(const bdl_centered_sums *job, int64_t channel) {
    const vec a_center = splat(((const real *)job->a_center)[channel]);
    const vec b_center = splat(((const real *)job->b_center)[channel]);
    const int64_t rest = job->run % LANES, whole = job->run - rest;
    wide_vec first = {0}, second = {0};
    for (int64_t row = 0; row < job->rows; row++) {
        const int64_t start = (row * job->channels + channel) * job->run;
        for (int64_t i = 0; i < whole;) {
            term_pair sum = {{0}, {0}};
            for (const int64_t end = bdl_smaller(whole, i + VECTORS_BEFORE_WIDENING * LANES); i < end;
                 i += LANES) {
                const term_pair terms = centered_terms(job, start + i, LANES, a_center, b_center);
                sum.first += terms.first, sum.second += terms.second;
            }
            first = add_widened(first, sum.first), second = add_widened(second, sum.second);
        }
        if (rest) {
            const term_pair terms = centered_terms(job, start + whole, rest, a_center, b_center);
            first = add_widened(first, choose(first_lanes(rest), terms.first, splat(0)));
            second = add_widened(second, choose(first_lanes(rest), terms.second, splat(0)));
        }
    }
    ((real *)job->first)[channel] = (real)sum_wide_lanes(first);
    ((real *)job->second)[channel] = (real)sum_wide_lanes(second);
}

/* Up to BDL_CHANNEL_STRIP channels lie side by side. */
static void sum_across(const bdl_centered_sums *job, int64_t channel, int64_t count) {
    double first[BDL_CHANNEL_STRIP] = {0}, second[BDL_CHANNEL_STRIP] = {0};
    for (int64_t top = 0; top < job->rows; top += VECTORS_BEFORE_WIDENING) {
        for (int64_t i = 0; i < count; i += LANES) {
            const int64_t lanes = bdl_smaller(count - i, LANES);
            const vec a_center = load_lanes((const real *)job->a_center + channel + i, lanes);
            const vec b_center = load_lanes((const real *)job->b_center + channel + i, lanes);
            term_pair sum = {{0}, {0}};
            for (int64_t row = top; row < bdl_smaller(job->rows, top + VECTORS_BEFORE_WIDENING); row++) {
                const term_pair terms =
                    centered_terms(job, row * job->channels + channel + i, lanes, a_center, b_center);
                sum.first += terms.first, sum.second += terms.second;
            }
            for (int lane = 0; lane < LANES; lane++)
                first[i + lane] += sum.first[lane], second[i + lane] += sum.second[lane];
        }
    }
    for (int64_t i = 0; i < count; i++) {
        ((real *)job->first)[channel + i] = (real)first[i];
        ((real *)job->second)[channel + i] = (real)second[i];
    }
}

void KERNEL(centered_sums)(const bdl_centered_sums *job, int64_t begin, int64_t end) {
    if (job->run != 1)
        for (; begin < end; begin++) sum_along(job, begin);
    else
        for (; begin < end; begin += BDL_CHANNEL_STRIP)
            sum_across(job, begin, bdl_smaller(end - begin, BDL_CHANNEL_STRIP));
}

static void sum_adjacent_neighbours(const bdl_neighbour_sums *job) {
    const int64_t channels = job->channels, reach = job->reach;
    real *terms = job->scratch;
    memset(terms, 0, (size_t)(channels + 2 * reach + LANES) * sizeof(real));
    for (int64_t start = 0; start < job->count * channels; start += channels) {
        const real *a = (const real *)job->a + start, *b = (const real *)job->b + start;
        for (int64_t c = 0, lanes; (lanes = bdl_smaller(channels - c, LANES)) > 0; c += LANES)
            store(terms + reach + c, load_lanes(a + c, lanes) * load_lanes(b + c, lanes));
        for (int64_t c = 0, lanes; (lanes = bdl_smaller(channels - c, LANES)) > 0; c += LANES) {
            vec sum = splat(0);
            for (int64_t d = 0; d <= 2 * reach; d++) sum += load(terms + c + d);
            store_lanes((real *)job->out + start + c, sum, lanes);
        }
    }
}

void KERNEL(neighbour_sums)(const bdl_neighbour_sums *job) {
    const int64_t apart = job->apart, count = job->count;
    if (apart == 1) sum_adjacent_neighbours(job);
    for (int64_t c = 0; apart > 1 && c < job->channels; c++) {
        const int64_t first = bdl_larger(c - job->reach, 0) * apart, last = bdl_smaller(c + job->reach, job->channels - 1) * apart;
        for (int64_t i = 0, lanes; (lanes = bdl_smaller(count - i, LANES)) > 0; i += LANES) {
            const real *a = (const real *)job->a + i, *b = (const real *)job->b + i;
            vec sum = splat(0);
            for (int64_t at = first; at <= last; at += apart) sum += load_lanes(a + at, lanes) * load_lanes(b + at, lanes);
            store_lanes((real *)job->out + c * apart + i, sum, lanes);
        }
    }
}
