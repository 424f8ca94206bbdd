/* Draws from either stream. */
#include "ops/random.h"

#include <float.h>
#include <math.h>

#include "kernels/copy.h"
#include "ops/map.h"
#include "ops/twister.h"

enum { BATCH_BYTES = BDL_BATCH_GROUPS * BDL_GROUP_BYTES };

static const int COST[] = {
    [BDL_UNIFORM] = 450, [BDL_BERNOULLI] = 450, [BDL_NORMAL] = 800, [BDL_TRUNCATED_NORMAL] = 2000};

typedef struct {
    bdl_generator *generator;
    bdl_law law;
    int size;
    bdl_sample_kernel *sample;
    uint64_t first_counter;
} draw;

static void *produce_fast(void *argument, int64_t position, int64_t count, void *tile) {
    const draw *job = argument;
    int64_t group = position * job->size / BDL_GROUP_BYTES;
    int64_t skipped = position * job->size % BDL_GROUP_BYTES;
    job->sample(tile, (skipped + count * job->size + BATCH_BYTES - 1) / BATCH_BYTES, job->generator->seed,
                job->first_counter + (uint64_t)group * BDL_GROUP_COUNTERS, &job->law);
    return (char *)tile + skipped;
}

static void *produce_bigdl(void *argument, int64_t position, int64_t count, void *tile) {
    (void)position;
    const draw *job = argument;
    for (int64_t i = 0; i < count; i++) {
        double value = bdl_twister_draw(job->generator, &job->law);
        if (job->size == 4) ((float *)tile)[i] = (float)value;
        else ((double *)tile)[i] = value;
    }
    return tile;
}

static bdl_status check_law(const bdl_call *call, bdl_law law) {
    const double largest = call->dtype == BDL_FLOAT32 ? FLT_MAX : DBL_MAX;
    const bool finite = fabs(law.a) <= largest && fabs(law.b) <= largest;
    switch (law.distribution) {
    case BDL_BERNOULLI:
        if (law.a >= 0 && law.a <= 1) return BDL_OK;
        return bdl_fail(call, BDL_ERROR_VALUE, "the probability must be from 0 to 1, not %g", law.a);
    case BDL_UNIFORM:
        if (finite && fabs(law.b - law.a) <= largest) return BDL_OK;
        return bdl_fail(call, BDL_ERROR_VALUE, "the range from %g to %g is not finite", law.a, law.b);
    default:
        if (finite && law.b >= 0) return BDL_OK;
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs a finite mean and a finite standard deviation of 0 or more, but got %g and %g",
                        law.a, law.b);
    }
}

bdl_status bdl_run_random_map(bdl_call *call, bdl_law law) {
    const bdl_op *op = call->op;
    BDL_TRY(check_law(call, law));
    BDL_TRY(bdl_align(call, call->view, op->outputs, op->outputs + op->inputs));
    const int64_t count = bdl_count(call->view);
    if (count == 0 || call->dry) return BDL_OK;

    draw job = {call->generator, law, bdl_item_size(call->dtype), BDL_KERNEL(call, sample), 0};
    bdl_walk walk;
    bdl_plan_map(&walk, bdl_kernel_of(call), call->view, op->outputs, op->outputs + op->inputs, call->scalar,
                 BDL_ROW_MAJOR);
    walk.producer_argument = &job;
    if (call->generator->stream == BDL_STREAM_BIGDL) {
        walk.producer = produce_bigdl;
        bdl_run_walk(&walk, 0, count, NULL);
        return BDL_OK;
    }
    uint64_t groups = (uint64_t)(count * job.size + BDL_GROUP_BYTES - 1) / BDL_GROUP_BYTES;
    job.first_counter =
        __atomic_fetch_add(&call->generator->counter, groups * BDL_GROUP_COUNTERS, __ATOMIC_RELAXED);
    walk.producer = produce_fast;
    bdl_run_planned_map(call, &walk, op->cost + COST[law.distribution]);
    return BDL_OK;
}

static bdl_status run_rand(bdl_call *call) {
    return bdl_run_random_map(call, (bdl_law){BDL_UNIFORM, call->scalar[0], call->scalar[1]});
}

static bdl_status run_bernoulli(bdl_call *call) {
    return bdl_run_random_map(call, (bdl_law){BDL_BERNOULLI, call->scalar[0], 0});
}

static bdl_status run_randn(bdl_call *call) {
    return bdl_run_random_map(call, (bdl_law){BDL_NORMAL, call->scalar[0], call->scalar[1]});
}

static bdl_status run_truncated_normal(bdl_call *call) {
    return bdl_run_random_map(call, (bdl_law){BDL_TRUNCATED_NORMAL, call->scalar[0], call->scalar[1]});
}

#define DRAW_OP(id, scalar_count)                                                                            \
    {.name = #id,                                                                                            \
     .outputs = 1,                                                                                           \
     .scalars = scalar_count,                                                                                \
     .flags = BDL_DRAWS,                                                                                     \
     .run = run_##id,                                                                                        \
     .kernel = BDL_VARIANTS(copy)}

static const bdl_op RAND = DRAW_OP(rand, 2);
static const bdl_op BERNOULLI = DRAW_OP(bernoulli, 1);
static const bdl_op RANDN = DRAW_OP(randn, 2);
static const bdl_op TRUNCATED_NORMAL = DRAW_OP(truncated_normal, 2);

const bdl_op *const bdl_random_ops[] = {&RAND, &BERNOULLI, &RANDN, &TRUNCATED_NORMAL, NULL};

bdl_status bdl_seed(bdl_context *context, bdl_generator *generator, bdl_stream stream, uint64_t seed) {
    if (!generator) return bdl_report(context, BDL_ERROR_VALUE, "seed: the generator is NULL");
    if (stream != BDL_STREAM_FAST && stream != BDL_STREAM_BIGDL)
        return bdl_report(context, BDL_ERROR_VALUE, "seed: there is no stream %d", (int)stream);
    *generator = (bdl_generator){.seed = seed, .stream = stream, .twister = {1}};
    if (stream == BDL_STREAM_BIGDL) bdl_seed_twister(generator, seed);
    return BDL_OK;
}

bdl_status bdl_rand(bdl_context *context, const bdl_view *out, double low, double high,
                    bdl_generator *generator) {
    return BDL_INVOKE(context, &RAND, BDL_SCALARS(low, high), generator, out);
}

bdl_status bdl_bernoulli(bdl_context *context, const bdl_view *out, double p, bdl_generator *generator) {
    return BDL_INVOKE(context, &BERNOULLI, &p, generator, out);
}

bdl_status bdl_randn(bdl_context *context, const bdl_view *out, double mean, double stdv,
                     bdl_generator *generator) {
    return BDL_INVOKE(context, &RANDN, BDL_SCALARS(mean, stdv), generator, out);
}

bdl_status bdl_truncated_normal(bdl_context *context, const bdl_view *output, double mean, double stddev,
                                bdl_generator *generator) {
    return BDL_INVOKE(context, &TRUNCATED_NORMAL, BDL_SCALARS(mean, stddev), generator, output);
}
