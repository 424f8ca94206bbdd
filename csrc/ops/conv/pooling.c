/* Pooling over the last two dimensions. Threads share out the planes. */
#include "kernels/conv/pooling.h"

#include "ops/conv/channelwise.h"
#include "ops/conv/windows.h"

enum { POOLING_COST = 250 };

typedef struct {
    bdl_pooling all;
    bdl_pooling_kernel *kernel;
    int64_t item_size, scratch_bytes;
} pooling_job;

static void pool_planes(void *argument, int64_t begin, int64_t end, int worker) {
    const pooling_job *job = argument;
    bdl_pooling part = job->all;
    const int64_t pixel_bytes = part.channels * job->item_size;
    const int64_t image_offset = begin * part.down.size * part.across.size * pixel_bytes;
    part.planes = end - begin;
    if (part.image) part.image = (char *)part.image + image_offset;
    if (part.grad_image) part.grad_image = (char *)part.grad_image + image_offset;
    part.pooled = (char *)part.pooled + begin * part.down.count * part.across.count * pixel_bytes;
    part.scratch = (char *)part.scratch + worker * job->scratch_bytes;
    job->kernel(&part);
}

static bool windows_meet_image(const bdl_axis *axis) {
    return axis->before < axis->kernel && (axis->count - 1) * axis->stride - axis->before < axis->size;
}

/* (N, C, H, W) as (N, H, W, C) */
static bdl_view channels_last(const bdl_view *image) {
    const int64_t *n = image->shape, *s = image->strides;
    return (bdl_view){image->data, image->dtype, 4, {n[0], n[2], n[3], n[1]}, {s[0], s[2], s[3], s[1]}};
}

/* Runs either pooling, forward or backward. The views are among the call's; `image` or `grad_image` may be
 * NULL. */
static bdl_status pool(bdl_call *call, bdl_pooling_kernel *kernel, const bdl_view *pooled,
                       const bdl_view *image, const bdl_view *grad_image) {
    const bdl_view *large = image ? image : grad_image;
    pooling_job job = {.kernel = kernel, .item_size = bdl_item_size(call->dtype)};
    bdl_pooling *all = &job.all;
    BDL_TRY(bdl_read_windows(call, large, pooled, true, &all->down, &all->across));
    if (!windows_meet_image(&all->down) || !windows_meet_image(&all->across))
        return bdl_fail(call, BDL_ERROR_VALUE, "a window lies wholly in the padding");
    if (grad_image && !bdl_same_shape(grad_image, large))
        return bdl_fail(call, BDL_ERROR_VALUE, "an image of shape %s can't have a gradient of shape %s",
                        bdl_shape_text(large).text, bdl_shape_text(grad_image).text);
    all->planes = all->channels = 1;
    for (int d = 0; d < large->ndim - 2; d++) {
        if (large->shape[d] != pooled->shape[d])
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "shapes %s and %s may differ in their last two sizes alone",
                            bdl_shape_text(large).text, bdl_shape_text(pooled).text);
        all->planes *= large->shape[d];
    }
    if (all->planes == 0) return BDL_OK;
    if (call->op->scalars > BDL_WINDOW_SCALARS) {
        all->counts_padding = call->scalar[BDL_WINDOW_SCALARS] != 0;
        all->divides = call->scalar[BDL_WINDOW_SCALARS + 1] != 0;
    }

    if (!grad_image && pooled->ndim == 4 && !bdl_is_contiguous(image) &&
        (bdl_pixel_stride(image) || bdl_pixel_stride(pooled))) {
        const bdl_channelwise channels = {all->down, all->across, .counts_padding = all->counts_padding,
                                          .divides = all->divides};
        const bool averages = call->op->scalars > BDL_WINDOW_SCALARS;
        return bdl_run_channelwise(
            call, averages ? BDL_KERNEL(call, average_pool_channels) : BDL_KERNEL(call, max_pool_channels),
            channels, pooled, image, NULL);
    }
    if (grad_image && pooled->ndim == 4 && !bdl_is_contiguous(grad_image) && bdl_pixel_stride(grad_image)) {
        job.kernel = BDL_KERNEL(call, pool_channels_backward);
        all->planes = pooled->shape[0];
        all->channels = pooled->shape[1];
        for (int i = 0; i <= call->op->inputs; i++) call->view[i] = channels_last(&call->view[i]);
    }
    const bdl_view output = call->view[0];
    for (int i = 0; i <= call->op->inputs; i++) BDL_TRY(bdl_pack(call, &call->view[i]));
    all->pooled = pooled->data;
    all->image = image ? image->data : NULL;
    all->grad_image = grad_image ? grad_image->data : NULL;
    const double nanoseconds = bdl_estimate(call, bdl_count(large), call->op->inputs, POOLING_COST);
    job.scratch_bytes = bdl_round_up(2 * all->across.size * job.item_size, BDL_ALIGNMENT) + BDL_ALIGNMENT;
    BDL_TRY(bdl_scratch(call, bdl_workers(call, nanoseconds), job.scratch_bytes, &all->scratch));
    bdl_parallel(call, all->planes, nanoseconds, pool_planes, &job);
    bdl_write_back(call, &output, call->view);
    return BDL_OK;
}

/* (y; x; windows) */
static bdl_status run_max_pool(bdl_call *call) {
    return pool(call, BDL_KERNEL(call, max_pool), &call->view[0], &call->view[1], NULL);
}

/* (grad_x; x, grad_y; windows) */
static bdl_status run_max_pool_backward(bdl_call *call) {
    return pool(call, BDL_KERNEL(call, max_pool_backward), &call->view[2], &call->view[1], &call->view[0]);
}

/* (y; x; windows, counts_padding, divides) */
static bdl_status run_average_pool(bdl_call *call) {
    return pool(call, BDL_KERNEL(call, average_pool), &call->view[0], &call->view[1], NULL);
}

/* (grad_x; grad_y; windows, counts_padding, divides) */
static bdl_status run_average_pool_backward(bdl_call *call) {
    return pool(call, BDL_KERNEL(call, average_pool_backward), &call->view[1], NULL, &call->view[0]);
}

static const bdl_op MAX_POOL = BDL_WINDOW_OP(max_pool, 1, 0);
static const bdl_op MAX_POOL_BACKWARD = BDL_WINDOW_OP(max_pool_backward, 2, 0);
static const bdl_op AVERAGE_POOL = BDL_WINDOW_OP(average_pool, 1, 2);
static const bdl_op AVERAGE_POOL_BACKWARD = BDL_WINDOW_OP(average_pool_backward, 1, 2);

const bdl_op *const bdl_pooling_ops[] = {&MAX_POOL, &AVERAGE_POOL, NULL};
const bdl_op *const bdl_pooling_training_ops[] = {&MAX_POOL_BACKWARD, &AVERAGE_POOL_BACKWARD, NULL};
