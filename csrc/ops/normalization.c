/* The ops of Scale, and of batch and local response normalisation. */
#include "kernels/normalization.h"

#include "kernels/sizes.h"
#include "ops/images.h"
#include "ops/windows.h"

static const bdl_op SCALE_SHIFT = BDL_MAP_OP(scale_shift, 1, 3, 0, 0);
static const bdl_op BATCH_NORM_FACTORS = BDL_MAP_OP(batch_norm_factors, 2, 2, 1, 600);
static const bdl_op BATCH_NORM = BDL_MAP_OP(batch_norm, 1, 4, 0, 0);
static const bdl_op BATCH_NORM_MOMENTS = BDL_MAP_OP(batch_norm_moments, 2, 3, 1, 0);
static const bdl_op BATCH_NORM_BACKWARD = BDL_MAP_OP(batch_norm_backward, 1, 7, 1, 0);
static const bdl_op MOVING_AVERAGE = BDL_MAP_OP(moving_average, 1, 2, 2, 0);

typedef struct {
    bdl_centered_sums sums;
    bdl_centered_sums_kernel *kernel;
    int64_t block; /* channels */
} centering;

static void sum_channels(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const centering *job = argument;
    job->kernel(&job->sums, begin * job->block, bdl_smaller(end * job->block, job->sums.channels));
}

/* (first, second; a, a_center, b, b_center; the channels' dimension, from 0) */
static bdl_status run_centered_sums(bdl_call *call) {
    enum { FIRST, SECOND, A, A_CENTER, B, B_CENTER, OPERANDS, COST = 40 };
    bdl_view *view = call->view;
    if (!bdl_is_choice(call->scalar[0], view[A].ndim) || !bdl_same_shape(&view[A], &view[B]))
        return bdl_fail(call, BDL_ERROR_VALUE, "shapes %s and %s must be the same, and have a dimension %g",
                        bdl_shape_text(&view[A]).text, bdl_shape_text(&view[B]).text, call->scalar[0]);
    const int axis = (int)call->scalar[0];
    bdl_centered_sums sums = {.rows = 1, .channels = view[A].shape[axis], .run = 1};
    for (int d = 0; d < view[A].ndim; d++)
        if (d != axis) *(d < axis ? &sums.rows : &sums.run) *= view[A].shape[d];
    for (int i = 0; i < OPERANDS; i++) {
        if (i != A && i != B && (bdl_count(&view[i]) != sums.channels || !bdl_is_contiguous(&view[i])))
            return bdl_fail(call, BDL_ERROR_VALUE, "operand %d must be one run, with a number a channel", i);
        BDL_TRY(bdl_pack(call, &view[i]));
    }
    sums.first = view[FIRST].data, sums.a = view[A].data, sums.a_center = view[A_CENTER].data;
    sums.second = view[SECOND].data, sums.b = view[B].data, sums.b_center = view[B_CENTER].data;
    centering job = {sums, BDL_KERNEL(call, centered_sums), sums.run == 1 ? BDL_CHANNEL_STRIP / 4 : 1};
    bdl_parallel(call, bdl_divide_up(sums.channels, job.block),
                 bdl_estimate(call, bdl_count(&view[A]), 2, COST), sum_channels, &job);
    return BDL_OK;
}

static const bdl_op CENTERED_SUMS = {
    .name = "centered_sums", .outputs = 2, .inputs = 4, .scalars = 1, .run = run_centered_sums};

typedef struct {
    bdl_neighbour_sums sums;
    bdl_neighbour_kernel *kernel;
    int64_t size, lines, strips, scratch_bytes;
} neighbourhood;

enum { STRIP_LINES = 256 };

static void sum_strips(void *argument, int64_t begin, int64_t end, int worker) {
    const neighbourhood *job = argument;
    for (int64_t strip = begin; strip < end; strip++) {
        bdl_neighbour_sums part = job->sums;
        const int64_t line = strip % job->strips * STRIP_LINES, image = strip / job->strips * part.channels * job->lines;
        const int64_t offset = (image + line * (part.apart == 1 ? part.channels : 1)) * job->size;
        part.out = (char *)part.out + offset, part.a = (char *)part.a + offset, part.b = (char *)part.b + offset;
        part.scratch = (char *)part.scratch + worker * job->scratch_bytes;
        part.count = bdl_smaller(job->lines - line, STRIP_LINES);
        job->kernel(&part);
    }
}

/* (out; a, b; reach), all (N, C, H, W): the sum of a * b over the channels within reach */
static bdl_status run_neighbour_sums(bdl_call *call) {
    bdl_view *view = call->view;
    const bdl_view output = *view;
    if (view->ndim != 4 || !bdl_same_shape(view, &view[1]) || !bdl_same_shape(view, &view[2]) || !bdl_is_choice(call->scalar[0], INT32_MAX))
        return bdl_fail(call, BDL_ERROR_VALUE, "needs three of one shape (N, C, H, W), and a whole reach");
    if (bdl_count(view) == 0) return BDL_OK;
    const int64_t channels = view->shape[1], area = view->shape[2] * view->shape[3];
    bool is_last = true;
    for (int i = 0; i < 3; i++) is_last &= bdl_pixel_stride(&view[i]) == channels;
    for (int i = 0; i < 3 && !is_last; i++) BDL_TRY(bdl_pack(call, &view[i]));
    neighbourhood job = {{view[0].data, NULL, view[1].data, view[2].data, channels, is_last ? 1 : area, bdl_smaller((int64_t)call->scalar[0], channels), 0},
                         BDL_KERNEL(call, neighbour_sums), bdl_item_size(call->dtype), area, bdl_divide_up(area, STRIP_LINES), 0};
    job.scratch_bytes = (int64_t)bdl_aligned_size((size_t)(3 * channels * job.size)) + BDL_ALIGNMENT;
    const double nanoseconds = bdl_estimate(call, bdl_count(view), 3, 150);
    BDL_TRY(bdl_scratch(call, bdl_workers(call, nanoseconds), job.scratch_bytes, &job.sums.scratch));
    bdl_parallel(call, view->shape[0] * job.strips, nanoseconds, sum_strips, &job);
    bdl_deliver(call, &output, view);
    return BDL_OK;
}

static const bdl_op NEIGHBOUR_SUMS = {.name = "neighbour_sums", .outputs = 1, .inputs = 2, .scalars = 1, .run = run_neighbour_sums};

const bdl_op *const bdl_normalization_ops[] = {&SCALE_SHIFT, &BATCH_NORM_FACTORS, &BATCH_NORM, &NEIGHBOUR_SUMS, NULL};
const bdl_op *const bdl_normalization_training_ops[] = {&CENTERED_SUMS, &BATCH_NORM_MOMENTS,
                                                        &BATCH_NORM_BACKWARD, &MOVING_AVERAGE, NULL};
