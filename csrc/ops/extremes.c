/* max_along, min_along, argmax and argmin (y; x; axis). y has x's shape, but for a size of 1 on the axis. */
#include "kernels/extremes.h"

#include "kernels/sizes.h"
#include "ops/op.h"

enum { EXTREME_COST = 50, SHORTEST_LINE = 64 };

/* x is (planes, length, step). A block is a line if the step is 1, and otherwise a strip of columns. */
typedef struct {
    bdl_extreme_kernel *kernel;
    char *out, *x;
    int64_t length, step, strips, out_size, x_size;
    int sign;
} extreme_job;

static void scan_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const extreme_job *job = argument;
    const int64_t length = job->length, step = job->step;
    if (step == 1) {
        job->kernel(job->out + begin * job->out_size, job->x + begin * length * job->x_size, end - begin,
                    length, 1, job->sign);
        return;
    }
    for (int64_t block = begin; block < end; block++) {
        const int64_t plane = block / job->strips, column = block % job->strips * BDL_MOST_COLUMNS;
        job->kernel(job->out + (plane * step + column) * job->out_size,
                    job->x + (plane * length * step + column) * job->x_size,
                    bdl_smaller(step - column, BDL_MOST_COLUMNS), length, step, job->sign);
    }
}

static bdl_status run_extremes(bdl_call *call, int sign, bool gives_indices) {
    bdl_view *out = &call->view[0], *x = &call->view[1];
    BDL_TRY(bdl_require_floats(call, 1, 1));
    if (!bdl_is_choice(call->scalar[0], x->ndim))
        return bdl_fail(call, BDL_ERROR_VALUE, "shape %s has no axis %g", bdl_shape_text(x).text,
                        call->scalar[0]);
    const int axis = (int)call->scalar[0], dtype = gives_indices ? BDL_INT64 : call->dtype;
    bdl_view expected = *x;
    expected.shape[axis] = 1;
    if ((int)out->dtype != dtype || !bdl_same_shape(out, &expected) || !bdl_is_contiguous(out))
        return bdl_fail(call, BDL_ERROR_VALUE, "needs a contiguous %s output of shape %s",
                        bdl_dtype_name(dtype), bdl_shape_text(&expected).text);
    if (x->shape[axis] == 0)
        return bdl_fail(call, BDL_ERROR_VALUE, "shape %s has no elements along axis %d",
                        bdl_shape_text(x).text, axis);
    if (bdl_count(out) == 0) return BDL_OK;

    extreme_job job = {.length = x->shape[axis], .step = 1, .sign = sign};
    for (int d = axis + 1; d < x->ndim; d++) job.step *= x->shape[d];
    if (gives_indices && job.step > 1 && job.length > INT32_MAX)
        return bdl_fail(call, BDL_ERROR_VALUE, "only the last axis may have 2 ** 31 elements or more");
    BDL_TRY(bdl_pack(call, x));
    job.kernel = gives_indices ? BDL_KERNEL(call, extreme_indices) : BDL_KERNEL(call, extreme_values);
    job.out = out->data;
    job.out_size = bdl_item_size(dtype);
    job.x = x->data;
    job.x_size = bdl_item_size(call->dtype);
    job.strips = bdl_divide_up(job.step, BDL_MOST_COLUMNS);
    const int64_t blocks = bdl_count(out) / job.step * job.strips;
    const int64_t work = bdl_larger(bdl_count(x), blocks * SHORTEST_LINE);
    bdl_parallel(call, blocks, bdl_estimate(call, work, 1, EXTREME_COST), scan_blocks, &job);
    return BDL_OK;
}

static bdl_status run_max_along(bdl_call *call) { return run_extremes(call, 1, false); }
static bdl_status run_min_along(bdl_call *call) { return run_extremes(call, -1, false); }
static bdl_status run_argmax(bdl_call *call) { return run_extremes(call, 1, true); }
static bdl_status run_argmin(bdl_call *call) { return run_extremes(call, -1, true); }

#define EXTREME_OP(id)                                                                                       \
    { .name = #id, .outputs = 1, .inputs = 1, .scalars = 1, .flags = BDL_ANY_TYPES, .run = run_##id }

static const bdl_op MAX_ALONG = EXTREME_OP(max_along);
static const bdl_op MIN_ALONG = EXTREME_OP(min_along);
static const bdl_op ARGMAX = EXTREME_OP(argmax);
static const bdl_op ARGMIN = EXTREME_OP(argmin);

const bdl_op *const bdl_extreme_ops[] = {&MAX_ALONG, &MIN_ALONG, &ARGMAX, &ARGMIN, NULL};
