/* Ops that choose slices by their positions, and elements by a mask. */
#include "ops/gather.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/gather.h"
#include "kernels/sizes.h"

bdl_status bdl_refuse_index(const bdl_call *call, double index, int first, int64_t size, int64_t position) {
    if (!bdl_is_index(index, first, size, BDL_FLOAT64))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "indices count from %d: expected a whole number from %d to %" PRId64
                        ", but got %.15g at position %" PRId64,
                        first, first, size + first - 1, index, position);
    return bdl_fail(call, BDL_ERROR_VALUE,
                    "float32 rounds indices of 2 ** 24 and more: use float64, or give forward an integer Tensor");
}

/* ---- take (taken; sources, positions; whether those may be fractions), and its transpose, put ----
 *
 * The sources are (planes, L, width), what is taken is (planes, M, width), and the M positions count from 1.
 */

enum { PART_ELEMENTS = 2048, SCALAR_COST = 700 };

typedef struct {
    bdl_slices slices;
    bdl_slice_kernel *kernel;
    char *to, *from;
    int64_t to_bytes, from_bytes; /* of a plane */
    int64_t extent, part, parts;  /* the kernel's range is cut into parts */
} slicing;

static void move_slices(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const slicing *job = argument;
    for (int64_t block = begin; block < end; block++) {
        const int64_t plane = job->parts == 1 ? block : block / job->parts;
        const int64_t first = (block - plane * job->parts) * job->part;
        job->kernel(job->to + plane * job->to_bytes, job->from + plane * job->from_bytes, &job->slices, first,
                    bdl_smaller(first + job->part, job->extent));
    }
}

static bdl_status read_positions(bdl_call *call, bdl_slices *slices) {
    const bdl_view *positions = &call->view[2];
    const bool blends = call->scalar[0] != 0;
    const double *position;
    int64_t *index;
    double *share;
    BDL_TRY(bdl_widen(call, positions, &position));
    BDL_TRY(bdl_scratch(call, slices->count, sizeof *index, (void **)&index));
    BDL_TRY(bdl_scratch(call, slices->count, sizeof *share, (void **)&share));
    for (int64_t i = 0; !call->dry && i < slices->count; i++) {
        const double low = blends ? floor(position[i]) : position[i];
        BDL_TRY(bdl_check_index(call, low, 1, slices->sources - (low < position[i]), positions->dtype, i));
        index[i] = (int64_t)low - 1;
        share[i] = position[i] - low;
    }
    slices->index = index, slices->share = blends ? share : NULL;
    return BDL_OK;
}

static bdl_status move(bdl_call *call, bool takes) {
    bdl_view *to = &call->view[0], *from = &call->view[1], *sources = takes ? from : to,
             *taken = takes ? to : from;
    BDL_TRY(bdl_require_floats(call, 0, 2));
    if (to->ndim != 3 || from->ndim != 3 || to->shape[0] != from->shape[0] ||
        to->shape[2] != from->shape[2] || bdl_count(&call->view[2]) != taken->shape[1] ||
        !bdl_is_contiguous(to))
        return bdl_fail(call, BDL_ERROR_VALUE, "positions of shape %s don't lead from %s to a contiguous %s",
                        bdl_shape_text(&call->view[2]).text, bdl_shape_text(from).text,
                        bdl_shape_text(to).text);
    const int64_t width = to->shape[2], size = bdl_item_size(call->dtype);
    slicing job = {.slices = {.sources = sources->shape[1], .count = taken->shape[1], .width = width}};
    BDL_TRY(read_positions(call, &job.slices));
    if (bdl_count(to) == 0) return BDL_OK;
    BDL_TRY(bdl_pack(call, from));
    job.kernel = takes ? BDL_KERNEL(call, take) : BDL_KERNEL(call, put);
    job.to = to->data, job.to_bytes = to->shape[1] * width * size;
    job.from = from->data, job.from_bytes = from->shape[1] * width * size;
    job.extent = takes ? job.slices.count : width;
    job.part = takes ? bdl_divide_up(PART_ELEMENTS, width) : PART_ELEMENTS;
    job.parts = bdl_divide_up(job.extent, job.part);
    const double nanoseconds = bdl_estimate(call, bdl_count(taken), 2, width == 1 ? SCALAR_COST : 0);
    bdl_parallel(call, to->shape[0] * job.parts, nanoseconds, move_slices, &job);
    return BDL_OK;
}

static bdl_status run_take(bdl_call *call) { return move(call, true); }
static bdl_status run_put(bdl_call *call) { return move(call, false); }

/* ---- masked_take (chosen; all, mask), and its transpose, masked_put. The mask holds 0 and 1. ---- */

static bdl_status move_masked(bdl_call *call, bdl_mask_kernel *kernel, bdl_view *all, bdl_view *chosen) {
    bdl_view *mask = &call->view[2];
    const int64_t count = bdl_count(all);
    if (bdl_count(mask) != count || !bdl_is_contiguous(call->view))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs a contiguous output, and a mask with the elements of %s, not %s",
                        bdl_shape_text(all).text, bdl_shape_text(mask).text);
    BDL_TRY(bdl_pack(call, &call->view[1]));
    BDL_TRY(bdl_pack(call, mask));
    if (call->dry) return BDL_OK;
    int64_t ones = 0, zeros = 0;
    for (int64_t i = 0; i < count; i++)
        ones += bdl_read_float(mask, i) == 1, zeros += bdl_read_float(mask, i) == 0;
    if (ones + zeros != count) return bdl_fail(call, BDL_ERROR_VALUE, "the mask must hold only 0 and 1");
    if (ones != bdl_count(chosen))
        return bdl_fail(call, BDL_ERROR_VALUE, "the mask chooses %" PRId64 " elements, not shape %s", ones,
                        bdl_shape_text(chosen).text);
    if (count) kernel(call->view[0].data, call->view[1].data, mask->data, count, ones);
    return BDL_OK;
}

static bdl_status run_masked_take(bdl_call *call) {
    return move_masked(call, BDL_KERNEL(call, masked_take), &call->view[1], &call->view[0]);
}

static bdl_status run_masked_put(bdl_call *call) {
    return move_masked(call, BDL_KERNEL(call, masked_put), &call->view[0], &call->view[1]);
}

static const bdl_op TAKE = BDL_INDEX_OP(take, 2, 1);
static const bdl_op PUT = BDL_INDEX_OP(put, 2, 1);
static const bdl_op MASKED_TAKE = {.name = "masked_take", .outputs = 1, .inputs = 2, .run = run_masked_take};
static const bdl_op MASKED_PUT = {.name = "masked_put", .outputs = 1, .inputs = 2, .run = run_masked_put};

const bdl_op *const bdl_gather_ops[] = {&TAKE, &PUT, NULL};
const bdl_op *const bdl_gather_training_ops[] = {&MASKED_TAKE, &MASKED_PUT, NULL};
