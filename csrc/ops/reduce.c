/* Reductions to one number. The blocks depend on the element count alone, and their results are folded in
 * order, so the threads don't change the bits. */
#include "kernels/reduce.h"

#include <math.h>

#include "base/walk.h"
#include "ops/op.h"

enum { SMALLEST_BLOCK = 16384, MOST_BLOCKS = 256 };

typedef struct {
    bdl_walk walk;
    int64_t count, block_size;
    double start, result[MOST_BLOCKS];
} reduction;

static void reduce_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    reduction *job = argument;
    for (int64_t block = begin; block < end; block++) {
        int64_t first = block * job->block_size, last = first + job->block_size;
        double result = job->start;
        bdl_run_walk(&job->walk, first, last < job->count ? last : job->count, &result);
        job->result[block] = result;
    }
}

static double add(double a, double b) { return a + b; }
static double larger(double a, double b) { return a != a || a > b ? a : b; }
static double smaller(double a, double b) { return a != a || a < b ? a : b; }

static double reduce(bdl_call *call, bdl_span_kernel *kernel, const bdl_view *view, int inputs,
                     const double *scalar, int cost, double start, double fold(double, double)) {
    reduction job;
    job.count = bdl_count(view);
    if (job.count == 0 || call->dry) return start;
    job.start = start;
    job.block_size = ((job.count - 1) / (SMALLEST_BLOCK * MOST_BLOCKS) + 1) * SMALLEST_BLOCK;
    bdl_plan_walk(&job.walk, view, 0, inputs, 0);
    job.walk.kernel = kernel;
    job.walk.scalar = scalar;
    int64_t blocks = job.count <= SMALLEST_BLOCK ? 1 : (job.count - 1) / job.block_size + 1;
    bdl_parallel(call, blocks, bdl_estimate(call, job.count, inputs, cost), reduce_blocks, &job);
    for (int64_t block = 0; !call->dry && block < blocks; block++) start = fold(start, job.result[block]);
    return start;
}

double bdl_total(bdl_call *call, bdl_span_kernel *kernel, const bdl_view *view, int inputs,
                 const double *scalar, int cost) {
    return reduce(call, kernel, view, inputs, scalar, cost, 0, add);
}

static bdl_status reduce_into_output(bdl_call *call, double start, double fold(double, double)) {
    const bdl_op *op = call->op;
    const bdl_view *out = call->view;
    BDL_TRY(bdl_require_floats(call, 1, op->inputs));
    if (!bdl_is_float(out->dtype) || bdl_count(out) != 1)
        return bdl_fail(call, BDL_ERROR_VALUE, "the result must be one float");
    BDL_TRY(bdl_align(call, call->view + 1, 0, op->inputs));
    double result =
        reduce(call, bdl_kernel_of(call), call->view + 1, op->inputs, call->scalar, op->cost, start, fold);
    if (call->dry) return BDL_OK;
    if (out->dtype == BDL_FLOAT32) *(float *)out->data = (float)result;
    else *(double *)out->data = result;
    return BDL_OK;
}

bdl_status bdl_run_sum(bdl_call *call) { return reduce_into_output(call, 0, add); }

static bdl_status run_extreme(bdl_call *call, double start, double fold(double, double)) {
    if (bdl_count(&call->view[1]) == 0) return bdl_fail(call, BDL_ERROR_VALUE, "the tensor is empty");
    return reduce_into_output(call, start, fold);
}

static bdl_status run_max(bdl_call *call) { return run_extreme(call, -INFINITY, larger); }
static bdl_status run_min(bdl_call *call) { return run_extreme(call, INFINITY, smaller); }

static const bdl_op SUM = BDL_SUM_OP(sum, 1, 0, 0);
static const bdl_op DOT = BDL_SUM_OP(dot, 2, 0, 0);
static const bdl_op MAX = {.name = "max",
                           .outputs = 1,
                           .inputs = 1,
                           .flags = BDL_ANY_TYPES,
                           .run = run_max,
                           .kernel = BDL_VARIANTS(max),
                           .cost = 50};
static const bdl_op MIN = {.name = "min",
                           .outputs = 1,
                           .inputs = 1,
                           .flags = BDL_ANY_TYPES,
                           .run = run_min,
                           .kernel = BDL_VARIANTS(min),
                           .cost = 50};

const bdl_op *const bdl_reduce_ops[] = {&SUM, &DOT, &MAX, &MIN, NULL};

static bdl_status reduce_to_double(bdl_context *context, const bdl_op *op, double *result, const bdl_view *x,
                                   const bdl_view *y, const char *function) {
    bdl_view out = bdl_vector(result, BDL_FLOAT64, 1);
    return bdl_invoke_as(context, op, BDL_VIEWS(&out, x, y), NULL, NULL, function, "result, x, y");
}

bdl_status bdl_sum(bdl_context *context, double *result, const bdl_view *x) {
    return reduce_to_double(context, &SUM, result, x, NULL, __func__);
}

bdl_status bdl_dot(bdl_context *context, double *result, const bdl_view *x, const bdl_view *y) {
    return reduce_to_double(context, &DOT, result, x, y, __func__);
}

bdl_status bdl_max(bdl_context *context, double *result, const bdl_view *x) {
    return reduce_to_double(context, &MAX, result, x, NULL, __func__);
}

bdl_status bdl_min(bdl_context *context, double *result, const bdl_view *x) {
    return reduce_to_double(context, &MIN, result, x, NULL, __func__);
}
