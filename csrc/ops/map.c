/* Runs an elementwise kernel over any views, on all threads. */
#include "ops/map.h"

enum {
    BLOCK = 512,      /* elements: whole cache lines, tiles and batches of random numbers */
    GATHER_COST = 400 /* as bdl_op.cost */
};

/* Passes over more bytes than these outgrow the last cache level, and the cores' own caches. */
#define CACHE_BYTES (60.0 * (1 << 20))
#define NEAR_CACHE_BYTES (3.0 * (1 << 20))

bool bdl_should_prefetch(double bytes) { return bytes > NEAR_CACHE_BYTES; }
bool bdl_should_stream(double bytes) { return bytes > CACHE_BYTES; }

bdl_span_kernel *bdl_kernel_of(const bdl_call *call) {
    int width = bdl_item_size(call->dtype) / 8;
    return bdl_is_float(call->dtype) ? call->op->kernel[call->isa][width] : call->op->integer_kernel[width];
}

static bdl_status align_one(bdl_call *call, bdl_view *view, const bdl_view *target, bool is_output) {
    if (bdl_same_shape(view, target)) return BDL_OK;
    if (bdl_count(view) != bdl_count(target)) {
        if (!is_output && bdl_broadcast(view, view, target->ndim, target->shape)) return BDL_OK;
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "shape %s neither has as many elements as %s nor broadcasts to it",
                        bdl_shape_text(view).text, bdl_shape_text(target).text);
    }
    if (bdl_reshape(view, view, target->ndim, target->shape)) return BDL_OK;
    if (is_output)
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "an output of shape %s must be contiguous to pair with shape %s",
                        bdl_shape_text(view).text, bdl_shape_text(target).text);
    BDL_TRY(bdl_duplicate(call, view));
    bdl_reshape(view, view, target->ndim, target->shape);
    return BDL_OK;
}

bdl_status bdl_align(bdl_call *call, bdl_view *view, int outputs, int operands) {
    for (int i = 1; i < operands; i++) BDL_TRY(align_one(call, &view[i], view, i < outputs));
    return BDL_OK;
}

/* How many operands take a pass over memory of their own: not those broadcast, or given twice. */
static int count_passes(const bdl_walk *walk) {
    const int last = walk->ndim - 1;
    int passes = 0;
    for (int i = 0; i < walk->operands; i++) {
        const bdl_walk_operand *operand = &walk->operand[i];
        bool own =
            operand->stride[last] != 0 && (operand->stride[last - 1] != 0 || walk->shape[last - 1] == 1);
        for (int j = 0; j < i; j++) own &= walk->operand[j].data != operand->data;
        passes += own;
    }
    return passes;
}

void bdl_plan_map(bdl_walk *walk, bdl_span_kernel *kernel, const bdl_view *view, int outputs, int operands,
                  const double *scalar, int leader) {
    bdl_plan_walk(walk, view, outputs, operands, leader);
    walk->kernel = kernel;
    walk->scalar = scalar;
    double bytes = (double)bdl_count(view) * count_passes(walk) * walk->operand[0].size;
    walk->prefetch = bdl_should_prefetch(bytes);
    walk->stream = bdl_should_stream(bytes);
    /* An output that is also read is in the cache already. */
    for (int i = 0; walk->stream && i < outputs; i++)
        for (int j = outputs; j < operands; j++) walk->stream &= view[i].data != view[j].data;
}

static void map_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    int64_t count = bdl_walk_count(argument);
    bdl_run_walk(argument, begin * BLOCK, end * BLOCK < count ? end * BLOCK : count, NULL);
}

void bdl_run_planned_map(bdl_call *call, bdl_walk *walk, int cost) {
    for (int i = 0; i < walk->operands; i++) {
        int64_t step = walk->operand[i].stride[walk->ndim - 1];
        if (step != 0 && step != walk->operand[i].size) cost += GATHER_COST;
    }
    int64_t count = bdl_walk_count(walk);
    bdl_parallel(call, (count + BLOCK - 1) / BLOCK, bdl_estimate(call, count, count_passes(walk), cost),
                 map_blocks, walk);
}

void bdl_map(bdl_call *call, bdl_span_kernel *kernel, const bdl_view *view, int outputs, int operands,
             const double *scalar, int cost) {
    if (bdl_count(view) == 0) return;
    bdl_walk walk;
    bdl_plan_map(&walk, kernel, view, outputs, operands, scalar, 0);
    bdl_run_planned_map(call, &walk, cost);
}

bdl_status bdl_run_map(bdl_call *call) {
    const bdl_op *op = call->op;
    BDL_TRY(bdl_align(call, call->view, op->outputs, op->outputs + op->inputs));
    bdl_map(call, bdl_kernel_of(call), call->view, op->outputs, op->outputs + op->inputs, call->scalar,
            op->cost);
    return BDL_OK;
}
