/* The ops of Scale, and of batch and local response normalisation. */
#include "kernels/normalization.h"

#include "kernels/sizes.h"
#include "ops/images.h"

static const bdl_op SCALE_SHIFT = BDL_MAP_OP(scale_shift, 1, 3, 0, 0);
static const bdl_op BATCH_NORM_FACTORS = BDL_MAP_OP(batch_norm_factors, 2, 2, 1, 600);
static const bdl_op BATCH_NORM = BDL_MAP_OP(batch_norm, 1, 4, 0, 0);
static const bdl_op MOVING_AVERAGE = BDL_MAP_OP(moving_average, 1, 2, 2, 0);

typedef struct {
    bdl_batch_norm all;
    bdl_batch_norm_kernel *kernel;
    int64_t block; /* channels */
} batch_norm_job;

static void normalize_channels(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const batch_norm_job *job = argument;
    job->kernel(&job->all, begin * job->block, bdl_smaller(end * job->block, job->all.channels));
}

/* Checks and packs the operands. Bit i of `large` says that operand i is like x, and not a number a channel.
 * The first scalar is the channels' dimension, from 0. */
static bdl_status read_batch(bdl_call *call, bdl_batch_norm *all, const bdl_view *x, unsigned large) {
    if (!bdl_is_choice(call->scalar[0], x->ndim))
        return bdl_fail(call, BDL_ERROR_VALUE, "shape %s has no dimension %g", bdl_shape_text(x).text,
                        call->scalar[0]);
    const int axis = (int)call->scalar[0];
    *all = (bdl_batch_norm){.rows = 1, .channels = x->shape[axis], .run = 1};
    for (int d = 0; d < x->ndim; d++) {
        if (d == axis) continue;
        int64_t *count = d < axis ? &all->rows : &all->run;
        *count *= x->shape[d];
    }
    for (int i = 0; i < call->op->outputs + call->op->inputs; i++) {
        bdl_view *view = &call->view[i];
        if (i == 0 && bdl_count(view) == 0) continue; /* the caller doesn't want this output */
        if (large >> i & 1 ? !bdl_same_shape(view, x) : bdl_count(view) != all->channels)
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "operand %d must have shape %s, or else a number a channel", i,
                            bdl_shape_text(x).text);
        if (i < call->op->outputs && i > 0 && !bdl_is_contiguous(view))
            return bdl_fail(call, BDL_ERROR_VALUE, "operand %d must be contiguous", i);
        BDL_TRY(bdl_pack(call, view));
    }
    all->x = x->data;
    return BDL_OK;
}

static void normalize(bdl_call *call, bdl_batch_norm_kernel *kernel, const bdl_batch_norm *all) {
    enum { COST = 100 };
    batch_norm_job job = {*all, kernel, all->run == 1 ? BDL_CHANNEL_STRIP / 4 : 1};
    const double nanoseconds = bdl_estimate(call, all->rows * all->channels * all->run, 3, COST);
    bdl_parallel(call, bdl_divide_up(all->channels, job.block), nanoseconds, normalize_channels, &job);
}

/* (y, mean, variance; x, weight, bias; the channels' dimension, eps) */
static bdl_status run_normalize_batch(bdl_call *call) {
    const bdl_view *view = call->view, output = *view;
    bdl_batch_norm all;
    BDL_TRY(read_batch(call, &all, &view[3], 1 << 0 | 1 << 3));
    all.y = view[0].data;
    all.mean = view[1].data;
    all.variance = view[2].data;
    all.weight = view[4].data;
    all.bias = view[5].data;
    all.eps = call->scalar[1];
    if (bdl_count(view)) normalize(call, BDL_KERNEL(call, normalize_batch), &all);
    bdl_write_back(call, &output, view);
    return BDL_OK;
}

/* (grad_x or nothing, total, product; grad_y, x, mean, 1 / deviation, factor; the channels' dimension) */
static bdl_status run_normalize_batch_backward(bdl_call *call) {
    const bdl_view *view = call->view, output = *view;
    bdl_batch_norm all;
    BDL_TRY(read_batch(call, &all, &view[4], 1 << 0 | 1 << 3 | 1 << 4));
    all.grad_x = bdl_count(view) ? view[0].data : NULL;
    all.total = view[1].data;
    all.product = view[2].data;
    all.grad_y = view[3].data;
    all.mean = view[5].data;
    all.inverse = view[6].data;
    all.factor = view[7].data;
    normalize(call, BDL_KERNEL(call, normalize_batch_backward), &all);
    bdl_write_back(call, &output, view);
    return BDL_OK;
}

static const bdl_op NORMALIZE_BATCH = {
    .name = "normalize_batch", .outputs = 3, .inputs = 3, .scalars = 2, .run = run_normalize_batch};
static const bdl_op NORMALIZE_BATCH_BACKWARD = {.name = "normalize_batch_backward",
                                                .outputs = 3,
                                                .inputs = 5,
                                                .scalars = 1,
                                                .run = run_normalize_batch_backward};

typedef struct {
    bdl_neighbour_sums sums;
    bdl_neighbour_kernel *kernel;
    int64_t size, lines, strips, scratch_bytes;
} neighbour_job;

enum { STRIP_LINES = 256 };

static void sum_strips(void *argument, int64_t begin, int64_t end, int worker) {
    const neighbour_job *job = argument;
    for (int64_t strip = begin; strip < end; strip++) {
        bdl_neighbour_sums part = job->sums;
        const int64_t line = strip % job->strips * STRIP_LINES;
        const int64_t image = strip / job->strips * part.channels * job->lines;
        const int64_t offset = (image + line * (part.apart == 1 ? part.channels : 1)) * job->size;
        part.out = (char *)part.out + offset;
        part.a = (char *)part.a + offset;
        part.b = (char *)part.b + offset;
        part.scratch = (char *)part.scratch + worker * job->scratch_bytes;
        part.count = bdl_smaller(job->lines - line, STRIP_LINES);
        job->kernel(&part);
    }
}

/* (out; a, b; reach), all (N, C, H, W): the sum of a * b over the channels within reach */
static bdl_status run_neighbour_sums(bdl_call *call) {
    bdl_view *view = call->view;
    const bdl_view output = *view;
    if (view->ndim != 4 || !bdl_same_shape(view, &view[1]) || !bdl_same_shape(view, &view[2]) ||
        !bdl_is_choice(call->scalar[0], INT32_MAX))
        return bdl_fail(call, BDL_ERROR_VALUE, "needs three of one shape (N, C, H, W), and a whole reach");
    if (bdl_count(view) == 0) return BDL_OK;
    const int64_t channels = view->shape[1];
    const int64_t area = view->shape[2] * view->shape[3];
    bool is_channels_last = true;
    for (int i = 0; i < 3; i++) is_channels_last &= bdl_pixel_stride(&view[i]) == channels;
    for (int i = 0; i < 3 && !is_channels_last; i++) BDL_TRY(bdl_pack(call, &view[i]));
    neighbour_job job = {{view[0].data, NULL, view[1].data, view[2].data, channels,
                          is_channels_last ? 1 : area, bdl_smaller((int64_t)call->scalar[0], channels), 0},
                         BDL_KERNEL(call, neighbour_sums),
                         bdl_item_size(call->dtype),
                         area,
                         bdl_divide_up(area, STRIP_LINES),
                         0};
    job.scratch_bytes = (int64_t)bdl_aligned_size((size_t)(3 * channels * job.size)) + BDL_ALIGNMENT;
    const double nanoseconds = bdl_estimate(call, bdl_count(view), 3, 150);
    BDL_TRY(bdl_scratch(call, bdl_workers(call, nanoseconds), job.scratch_bytes, &job.sums.scratch));
    bdl_parallel(call, view->shape[0] * job.strips, nanoseconds, sum_strips, &job);
    bdl_write_back(call, &output, view);
    return BDL_OK;
}

static const bdl_op NEIGHBOUR_SUMS = {
    .name = "neighbour_sums", .outputs = 1, .inputs = 2, .scalars = 1, .run = run_neighbour_sums};

const bdl_op *const bdl_normalization_ops[] = {&SCALE_SHIFT, &BATCH_NORM_FACTORS, &BATCH_NORM,
                                               &NEIGHBOUR_SUMS, NULL};
const bdl_op *const bdl_normalization_training_ops[] = {&NORMALIZE_BATCH, &NORMALIZE_BATCH_BACKWARD,
                                                        &MOVING_AVERAGE, NULL};
