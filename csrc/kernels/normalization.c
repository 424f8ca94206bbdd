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

/* (grad_x; grad_y, x, mean, 1 / deviation, factor, total, product), with 1 / the number of terms in a sum */
static bdl_span_kernel KERNEL(batch_norm_backward);
MAP_KERNEL(batch_norm_backward, 1, 7, 1) {
    vec gradient = in[0];
    vec centered = in[1] - in[2];
    vec inverse = in[3];
    vec factor = in[4];
    vec sum = in[5];
    vec product = in[6];
    out[0] = factor * (gradient - k[0] * mul_add(centered * inverse, product * inverse, sum));
}

MAP_KERNEL(moving_average, 1, 2, 2) { out[0] = mul_add(k[0], in[0], k[1] * in[1]); }

enum { VECTORS_BEFORE_WIDENING = 32 };

typedef struct {
    vec first, second;
} term_pair;

/* Some channels: one if its elements lie in runs, or else up to BDL_CHANNEL_STRIP that lie side by side. */
typedef struct {
    const bdl_batch_norm *job;
    int64_t channel, count;
    double first[BDL_CHANNEL_STRIP], second[BDL_CHANNEL_STRIP];
} strip;

/* The operands of two sums: of a - a_center, and of that times b - b_center. */
typedef struct {
    const real *a, *a_center, *b, *b_center; /* the centres start at the strip's first channel */
} operands;

static const real ZEROS[BDL_CHANNEL_STRIP];

INLINE term_pair centered_terms(const operands *o, int64_t at, int64_t lanes, vec a_center, vec b_center) {
    vec a = load_lanes(o->a + at, lanes) - a_center;
    return (term_pair){a, a * (load_lanes(o->b + at, lanes) - b_center)};
}

static void sum_along(strip *s, operands o) {
    const bdl_batch_norm *job = s->job;
    const vec a_center = splat(*o.a_center), b_center = splat(*o.b_center);
    const int64_t rest = job->run % LANES;
    const int64_t whole = job->run - rest;
    const int64_t apart = job->channels * job->run;
    wide_vec first = {0}, second = {0};
    for (int64_t row = 0, start = s->channel * job->run; row < job->rows; row++, start += apart) {
        for (int64_t i = 0; i < whole;) {
            term_pair sum = {{0}, {0}};
            for (const int64_t end = bdl_smaller(whole, i + VECTORS_BEFORE_WIDENING * LANES); i < end;
                 i += LANES) {
                const term_pair terms = centered_terms(&o, start + i, LANES, a_center, b_center);
                sum.first += terms.first;
                sum.second += terms.second;
            }
            first = add_widened(first, sum.first);
            second = add_widened(second, sum.second);
        }
        if (rest) {
            const term_pair terms = centered_terms(&o, start + whole, rest, a_center, b_center);
            first = add_widened(first, choose(first_lanes(rest), terms.first, splat(0)));
            second = add_widened(second, choose(first_lanes(rest), terms.second, splat(0)));
        }
    }
    *s->first = sum_wide_lanes(first);
    *s->second = sum_wide_lanes(second);
}

static void sum_across(strip *s, operands o) {
    const bdl_batch_norm *job = s->job;
    memset(s->first, 0, sizeof s->first);
    memset(s->second, 0, sizeof s->second);
    for (int64_t top = 0; top < job->rows; top += VECTORS_BEFORE_WIDENING) {
        for (int64_t i = 0; i < s->count; i += LANES) {
            const int64_t lanes = bdl_smaller(s->count - i, LANES);
            const vec a_center = load_lanes(o.a_center + i, lanes);
            const vec b_center = load_lanes(o.b_center + i, lanes);
            term_pair sum = {{0}, {0}};
            for (int64_t row = top; row < bdl_smaller(job->rows, top + VECTORS_BEFORE_WIDENING); row++) {
                const term_pair terms =
                    centered_terms(&o, row * job->channels + s->channel + i, lanes, a_center, b_center);
                sum.first += terms.first;
                sum.second += terms.second;
            }
            for (int lane = 0; lane < LANES; lane++) {
                s->first[i + lane] += sum.first[lane];
                s->second[i + lane] += sum.second[lane];
            }
        }
    }
}

static void sum_terms(strip *s, operands o) { (s->job->run == 1 ? sum_across : sum_along)(s, o); }

static bool next_strip(strip *s, int64_t end) {
    s->channel += s->count;
    s->count = bdl_smaller(end - s->channel, s->job->run == 1 ? BDL_CHANNEL_STRIP : 1);
    return s->count > 0;
}

/* Runs a span kernel over a strip. The first `large` operands are like x; the rest start at the strip's
 * first channel. */
static void map_strip(const strip *s, bdl_span_kernel *kernel, int large, int count, const void *const *data,
                      double scalar) {
    const bdl_batch_norm *job = s->job;
    bdl_span span = {job->rows, s->count * job->run, .repeated = job->run == 1 ? 0 : ~0u << large,
                     .scalar = &scalar};
    for (int i = 0; i < count; i++) {
        span.data[i] = (char *)((const real *)data[i] + (i < large ? s->channel * job->run : 0));
        span.row_stride[i] = i < large ? job->channels * job->run * (int64_t)sizeof(real) : 0;
    }
    kernel(&span);
}

#define OF_STRIP(field) ((real *)job->field + s.channel)

void KERNEL(normalize_batch)(const bdl_batch_norm *job, int64_t begin, int64_t end) {
    const double share = 1 / ((double)job->rows * (double)job->run);
    for (strip s = {job, begin, 0, {0}, {0}}; next_strip(&s, end);) {
        real *mean = OF_STRIP(mean);
        real *variance = OF_STRIP(variance);
        real factor[BDL_CHANNEL_STRIP];
        sum_terms(&s, (operands){job->x, ZEROS, job->x, ZEROS});
        for (int64_t i = 0; i < s.count; i++) mean[i] = (real)(share * s.first[i]);
        /* Rounding leaves that mean a little off, which a channel that hardly varies would magnify. */
        sum_terms(&s, (operands){job->x, mean, job->x, mean});
        for (int64_t i = 0; i < s.count; i++) {
            const double shift = share * s.first[i], squares = share * s.second[i];
            mean[i] = (real)(mean[i] + shift);
            variance[i] = (real)(squares < INFINITY ? fmax(squares - shift * shift, 0) : squares);
            factor[i] = OF_STRIP(weight)[i] * (1 / square_root(splat(variance[i] + (real)job->eps))[0]);
        }
        map_strip(&s, KERNEL(batch_norm), 2, 5,
                  (const void *[]){job->y, job->x, mean, factor, OF_STRIP(bias)}, 0);
    }
}

void KERNEL(normalize_batch_backward)(const bdl_batch_norm *job, int64_t begin, int64_t end) {
    for (strip s = {job, begin, 0, {0}, {0}}; next_strip(&s, end);) {
        real *total = OF_STRIP(total), *product = OF_STRIP(product);
        sum_terms(&s, (operands){job->grad_y, ZEROS, job->x, OF_STRIP(mean)});
        for (int64_t i = 0; i < s.count; i++) {
            total[i] = (real)s.first[i];
            product[i] = (real)s.second[i];
        }
        const void *data[] = {job->grad_x,       job->grad_y,      job->x, OF_STRIP(mean),
                              OF_STRIP(inverse), OF_STRIP(factor), total,  product};
        if (job->grad_x)
            map_strip(&s, KERNEL(batch_norm_backward), 3, 8, data,
                      1 / ((double)job->rows * (double)job->run));
    }
}

static void sum_adjacent_neighbours(const bdl_neighbour_sums *job) {
    const int64_t channels = job->channels, reach = job->reach;
    real *terms = job->scratch;
    memset(terms, 0, (size_t)(channels + 2 * reach + LANES) * sizeof(real));
    for (int64_t start = 0; start < job->count * channels; start += channels) {
        const real *a = (const real *)job->a + start;
        const real *b = (const real *)job->b + start;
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
        const int64_t first = bdl_larger(c - job->reach, 0) * apart;
        const int64_t last = bdl_smaller(c + job->reach, job->channels - 1) * apart;
        for (int64_t i = 0, lanes; (lanes = bdl_smaller(count - i, LANES)) > 0; i += LANES) {
            const real *a = (const real *)job->a + i, *b = (const real *)job->b + i;
            vec sum = splat(0);
            for (int64_t at = first; at <= last; at += apart)
                sum += load_lanes(a + at, lanes) * load_lanes(b + at, lanes);
            store_lanes((real *)job->out + c * apart + i, sum, lanes);
        }
    }
}
