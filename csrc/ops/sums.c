/* Weighted sums along dimensions: sum_to, the matrix-vector product, and the gradients of broadcast operands.
 *
 * x is cut along one dimension, by its shape and strides alone. If that dimension is summed over, each block
 * has its own partial sums, which are then added in order. So the threads don't change the bits. */
#include <string.h>

#include "base/walk.h"
#include "kernels/reduce.h"
#include "ops/op.h"

enum { COPY, SUMS, X, WEIGHT };
enum {
    SMALLEST_BLOCK = 32768, /* elements */
    WIDE_ENOUGH = 64,       /* a dimension this long is worth cutting */
    CUT_MULTIPLE = 16,      /* keeps groups of rows, and vectors, whole */
    ROWS_PER_PARTIAL = 256,
    MOST_PARTIALS = 32,
    MOST_BLOCKS = 64,
    SUM_COST = 20,
};

static const float NARROW_ONE = 1;
static const double WIDE_ONE = 1;

static int64_t clamp(int64_t x, int64_t low, int64_t high) { return x > high ? high : x < low ? low : x; }

static int dimension_to_cut(const bdl_view *x, const int *order) {
    int longest = 0;
    for (int at = 0; at < x->ndim; at++) {
        if (x->shape[order[at]] >= WIDE_ENOUGH) return order[at];
        if (x->shape[order[at]] > x->shape[longest]) longest = order[at];
    }
    return longest;
}

bdl_status bdl_plan_summation(bdl_call *call, bdl_summation *plan, const bdl_view *out, const bdl_view *x,
                              const bdl_view *weight, const bdl_view *copy) {
    if (!bdl_broadcast(&plan->out, out, x->ndim, x->shape))
        return bdl_fail(call, BDL_ERROR_VALUE, "shape %s cannot be summed to shape %s",
                        bdl_shape_text(x).text, bdl_shape_text(out).text);
    bdl_view *view = plan->view, one = {.dtype = x->dtype};
    one.data = x->dtype == BDL_FLOAT32 ? (void *)&NARROW_ONE : (void *)&WIDE_ONE;
    bdl_broadcast(&view[WEIGHT], weight ? weight : &one, x->ndim, x->shape);
    view[X] = view[SUMS] = *x;
    plan->copies = copy != NULL;
    if (plan->copies) view[COPY] = *copy;

    /* The sums lie in x's memory order, so that the kernel finds them adjacent. */
    int order[BDL_MAX_DIMS];
    bdl_memory_order(x, order);
    plan->kept = 1;
    for (int at = x->ndim - 1; at >= 0; at--) {
        int d = order[at], in_out = d - (x->ndim - out->ndim);
        plan->out.shape[d] = in_out < 0 ? 1 : out->shape[in_out];
        view[SUMS].strides[d] = plan->out.shape[d] == 1 ? 0 : plan->kept;
        plan->kept *= plan->out.shape[d];
    }
    view[SUMS].dtype = BDL_FLOAT64;

    int64_t worthwhile = bdl_count(x) / SMALLEST_BLOCK;
    plan->blocks = 1;
    plan->partial = false;
    if (worthwhile > 1) {
        plan->split = dimension_to_cut(x, order);
        int64_t length = x->shape[plan->split];
        plan->partial = view[SUMS].strides[plan->split] == 0;
        plan->blocks = plan->partial ? clamp(length / ROWS_PER_PARTIAL, 2, MOST_PARTIALS)
                                     : clamp(length / WIDE_ENOUGH, 2, MOST_BLOCKS);
        plan->blocks = clamp(plan->blocks, 2, worthwhile);
    }
    return bdl_scratch(call, plan->kept, (plan->partial ? plan->blocks : 1) * 8, &view[SUMS].data);
}

typedef struct {
    const bdl_summation *plan;
    bdl_span_kernel *kernel;
    double bytes; /* that a pass with a copy moves */
} summing;

static int64_t cut_point(const bdl_summation *plan, int64_t block) {
    int64_t length = plan->view[X].shape[plan->split];
    int64_t point = length * block / plan->blocks;
    return block == plan->blocks || length < WIDE_ENOUGH ? point : point - point % CUT_MULTIPLE;
}

static void sum_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const summing *job = argument;
    const bdl_summation *plan = job->plan;
    const int first = plan->copies ? COPY : SUMS, d = plan->split;
    for (int64_t block = begin; block < end; block++) {
        bdl_view view[4];
        for (int i = first; i <= WEIGHT; i++) {
            view[i] = plan->view[i];
            if (plan->blocks == 1) continue;
            int64_t start = cut_point(plan, block);
            view[i].data = (char *)view[i].data + start * view[i].strides[d] * bdl_item_size(view[i].dtype);
            view[i].shape[d] = cut_point(plan, block + 1) - start;
        }
        if (plan->partial) {
            view[SUMS].data = (double *)view[SUMS].data + block * plan->kept;
            memset(view[SUMS].data, 0, (size_t)plan->kept * sizeof(double));
        }
        int64_t count = bdl_count(&view[X]);
        if (count == 0) continue;
        bdl_walk walk;
        bdl_plan_walk(&walk, view + first, X - first, 4 - first, X - first);
        walk.kernel = job->kernel;
        walk.prefetch = bdl_should_prefetch(job->bytes);
        walk.stream = bdl_should_stream(job->bytes);
        bdl_run_walk(&walk, 0, count, NULL);
    }
}

static void add_partials(double *restrict sums, const double *restrict partials, int64_t kept,
                         int64_t count) {
    for (int64_t block = 0; block < count; block++)
        for (int64_t i = 0; i < kept; i++) sums[i] += partials[block * kept + i];
}

void bdl_run_summation(bdl_call *call, const bdl_summation *plan, double beta, double alpha) {
    if (call->dry || plan->kept == 0) return;
    const int64_t count = bdl_count(&plan->view[X]);
    double *sums = plan->view[SUMS].data;
    summing job = {plan, plan->copies ? BDL_KERNEL(call, copy_and_accumulate) : BDL_KERNEL(call, accumulate),
                   plan->copies * 2.0 * (double)count * bdl_item_size(call->dtype)};
    if (!plan->partial) memset(sums, 0, (size_t)plan->kept * sizeof(double));
    bdl_parallel(call, plan->blocks, bdl_estimate(call, count, 1 + plan->copies, SUM_COST), sum_blocks, &job);
    if (plan->partial) add_partials(sums, sums + plan->kept, plan->kept, plan->blocks - 1);

    bdl_view view[3] = {plan->out, plan->view[SUMS], plan->out};
    memcpy(view[1].shape, plan->out.shape, sizeof view[1].shape);
    bdl_map(call, BDL_KERNEL(call, blend_sums), view, 1, 3, BDL_SCALARS(beta, alpha), SUM_COST);
}

static bdl_status sum_into_output(bdl_call *call, const bdl_view *out, const bdl_view *weight) {
    bdl_summation plan;
    BDL_TRY(bdl_plan_summation(call, &plan, out, &call->view[1], weight, NULL));
    bdl_run_summation(call, &plan, call->scalar[0], call->scalar[1]);
    return BDL_OK;
}

static bdl_status run_sum_to(bdl_call *call) { return sum_into_output(call, call->view, NULL); }

static bdl_status run_sum_product_to(bdl_call *call) {
    BDL_TRY(bdl_align(call, call->view + 1, 0, 2));
    return sum_into_output(call, call->view, &call->view[2]);
}

static bdl_status run_addmv(bdl_call *call) {
    bdl_view *out = &call->view[0], *a = &call->view[1], *x = &call->view[2];
    if (out->ndim != 1 || a->ndim != 2 || x->ndim != 1 || a->shape[0] != out->shape[0] ||
        a->shape[1] != x->shape[0])
        return bdl_fail(call, BDL_ERROR_VALUE, "needs shapes (m,), (m, n) and (n,), but got %s, %s and %s",
                        bdl_shape_text(out).text, bdl_shape_text(a).text, bdl_shape_text(x).text);
    BDL_TRY(bdl_pack(call, x));
    out->ndim = 2;
    out->shape[1] = out->strides[1] = 1;
    return sum_into_output(call, out, x);
}

static const bdl_op SUM_TO = {.name = "sum_to", .outputs = 1, .inputs = 1, .scalars = 2, .run = run_sum_to};
static const bdl_op SUM_PRODUCT_TO = {
    .name = "sum_product_to", .outputs = 1, .inputs = 2, .scalars = 2, .run = run_sum_product_to};
static const bdl_op ADDMV = {.name = "addmv", .outputs = 1, .inputs = 2, .scalars = 2, .run = run_addmv};

const bdl_op *const bdl_sum_ops[] = {&SUM_TO, &SUM_PRODUCT_TO, &ADDMV, NULL};

bdl_status bdl_sum_to(bdl_context *context, const bdl_view *out, double beta, double alpha,
                      const bdl_view *x) {
    return BDL_INVOKE(context, &SUM_TO, BDL_SCALARS(beta, alpha), NULL, out, x);
}

bdl_status bdl_addmv(bdl_context *context, const bdl_view *out, double beta, double alpha, const bdl_view *a,
                     const bdl_view *x) {
    return BDL_INVOKE(context, &ADDMV, BDL_SCALARS(beta, alpha), NULL, out, a, x);
}
