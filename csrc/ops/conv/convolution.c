/* The ops of the convolution layers. Each checks its shapes, and chooses im2col or NHWC by them. */
#include "ops/conv/convolution.h"

#include "ops/conv/channelwise.h"
#include "ops/conv/windows.h"
#include "ops/product.h"

static bdl_view as_batch(const bdl_view *image) {
    const int64_t *n = image->shape, *step = image->strides;
    if (image->ndim == 4) return *image;
    return (bdl_view){image->data, image->dtype, 4, {1, n[0], n[1], n[2]}, {0, step[0], step[1], step[2]}};
}

/* Checks the operands and describes the convolution. An image without N becomes a batch of one. */
static bdl_status read_task(bdl_call *call, bdl_convolution *task, const bdl_view *x, const bdl_view *y,
                            const bdl_view *weight) {
    *task = (bdl_convolution){.weight = *weight};
    BDL_TRY(bdl_read_windows(call, x, y, false, &task->down, &task->across));
    const int batched = x->ndim == 4;
    const int64_t *shape = weight->shape;
    if (x->ndim != 3 + batched || (batched && x->shape[0] != y->shape[0]) || weight->ndim != 5 ||
        bdl_count(weight) == 0 || shape[0] * shape[1] != y->shape[batched] ||
        shape[0] * shape[2] != x->shape[batched] || shape[3] != task->down.kernel ||
        shape[4] != task->across.kernel)
        return bdl_fail(call, BDL_ERROR_VALUE, "a weight of shape %s doesn't lead from shape %s to shape %s",
                        bdl_shape_text(weight).text, bdl_shape_text(x).text, bdl_shape_text(y).text);
    task->x = as_batch(x);
    task->y = as_batch(y);
    return BDL_OK;
}

enum {
    FEW_CHANNELS = 16, /* fewer channels or filters leave a vector partly empty */
    MANY_FILTERS = 64, /* so many fill the widest register tile */
};

/* Whether a map's rows are too short for vectors along the pixels. */
static bool is_small(const bdl_convolution *task) { return task->down.count * task->across.count <= 400; }

/* Whether an axis is mostly padding, which the NHWC convolution would have to write out as zeros. */
static bool is_overpadded(const bdl_axis *axis) {
    return axis->before + axis->after > 2 * axis->kernel + axis->size;
}

/* Whether the NHWC convolution repays transposing the images, judged by one sample. */
static bool suits_nhwc(const bdl_convolution *task) {
    const int64_t filters = task->weight.shape[1];
    const int64_t channels = task->weight.shape[2];
    const bool is_pointwise = task->down.kernel * task->across.kernel == 1;
    const bool may_use_winograd =
        task->reassociates && !is_pointwise && task->down.stride * task->across.stride == 1;
    if (filters < FEW_CHANNELS || channels < FEW_CHANNELS || is_overpadded(&task->down) ||
        is_overpadded(&task->across))
        return false;
    if (may_use_winograd || bdl_pixel_stride(&task->x)) return true;
    return filters >= MANY_FILTERS && (!is_pointwise || is_small(task));
}

static bool is_small_depthwise(const bdl_convolution *task) {
    const int64_t *shape = task->weight.shape;
    return shape[0] >= FEW_CHANNELS && shape[1] == 1 && shape[2] == 1 && is_small(task);
}

static bdl_status convolve_depthwise(bdl_call *call, const bdl_convolution *task) {
    const int64_t *n = task->weight.shape, *step = task->weight.strides;
    bdl_view by_tap = {task->weight.data, call->dtype, 3, {n[3], n[4], n[0]}, {step[3], step[4], step[0]}};
    BDL_TRY(bdl_pack(call, &by_tap));
    const bdl_channelwise job = {task->down, task->across, .weight = by_tap.data,
                                 .epilogue.bias = task->bias};
    return bdl_run_channelwise(call, BDL_KERNEL(call, convolve_channels), job, &task->y, &task->x, NULL);
}

static bdl_status convolve(bdl_call *call, const bdl_convolution *task) {
    if (is_small_depthwise(task)) return convolve_depthwise(call, task);
    if (suits_nhwc(task)) return bdl_nhwc_forward(call, *task);
    return bdl_im2col_forward(call, *task);
}

/* Turns an axis into that of the convolution from y back to x. False if no plain convolution does that. */
static bool flip_axis(bdl_axis *axis) {
    const int64_t last = axis->kernel - 1;
    *axis = (bdl_axis){axis->count,  axis->size,          axis->kernel,
                       axis->stride, last - axis->before, last - axis->after};
    return axis->stride == 1 && axis->before >= 0 && axis->after >= 0;
}

/* Computes x from y. With strides of 1 that is a convolution too: the kernel is flipped, and filters and
 * channels change places. */
static bdl_status input_gradient(bdl_call *call, const bdl_convolution *task) {
    bdl_convolution flipped = *task;
    const bool fills_tiles = task->weight.shape[2] >= BDL_TILE_ROWS || is_small_depthwise(task);
    const bool is_mostly_padding =
        task->down.size * task->across.size > 2 * task->down.count * task->across.count;
    if (!fills_tiles || is_mostly_padding || !flip_axis(&flipped.down) || !flip_axis(&flipped.across))
        return bdl_im2col_input_gradient(call, *task);
    const int64_t *n = task->weight.shape, *step = task->weight.strides;
    char *last_tap = (char *)task->weight.data +
                     ((n[3] - 1) * step[3] + (n[4] - 1) * step[4]) * bdl_item_size(call->dtype);
    flipped.x = task->y;
    flipped.y = task->x;
    flipped.weight = (bdl_view){last_tap,
                                call->dtype,
                                5,
                                {n[0], n[2], n[1], n[3], n[4]},
                                {step[0], step[2], step[1], -step[3], -step[4]}};
    return convolve(call, &flipped);
}

/* (y; x, weight, bias; windows) */
static bdl_status run_convolve(bdl_call *call) {
    bdl_convolution task;
    BDL_TRY(read_task(call, &task, &call->view[1], &call->view[0], &call->view[2]));
    BDL_TRY(bdl_read_bias(call, &call->view[3], task.y.shape[1], (const void **)&task.bias));
    return task.x.shape[0] ? convolve(call, &task) : BDL_OK;
}

/* (x; y, weight, bias; windows) */
static bdl_status run_convolve_transposed(bdl_call *call) {
    bdl_convolution task;
    BDL_TRY(read_task(call, &task, &call->view[0], &call->view[1], &call->view[2]));
    BDL_TRY(bdl_read_bias(call, &call->view[3], task.x.shape[1], (const void **)&task.bias));
    return task.x.shape[0] ? input_gradient(call, &task) : BDL_OK;
}

/* The gradients may use Winograd's algorithm, but not in float64, which is chosen for its digits. */

/* (grad_x; grad_y, weight; windows) */
static bdl_status run_convolve_input_gradient(bdl_call *call) {
    bdl_convolution task;
    BDL_TRY(read_task(call, &task, &call->view[0], &call->view[1], &call->view[2]));
    task.reassociates = call->dtype == BDL_FLOAT32;
    return task.x.shape[0] ? input_gradient(call, &task) : BDL_OK;
}

/* (grad_weight; x, grad_y; windows, scale): adds the gradient, times the scale */
static bdl_status run_convolve_weight_gradient(bdl_call *call) {
    bdl_convolution task;
    BDL_TRY(read_task(call, &task, &call->view[1], &call->view[2], &call->view[0]));
    task.reassociates = call->dtype == BDL_FLOAT32;
    if (task.x.shape[0] == 0) return BDL_OK;
    const double scale = call->scalar[BDL_WINDOW_SCALARS];
    if (suits_nhwc(&task)) return bdl_nhwc_weight_gradient(call, task, scale);
    return bdl_im2col_weight_gradient(call, task, scale);
}

static const bdl_op CONVOLVE = BDL_WINDOW_OP(convolve, 3, 0);
static const bdl_op CONVOLVE_TRANSPOSED = BDL_WINDOW_OP(convolve_transposed, 3, 0);
static const bdl_op INPUT_GRADIENT = BDL_WINDOW_OP(convolve_input_gradient, 2, 0);
static const bdl_op WEIGHT_GRADIENT = BDL_WINDOW_OP(convolve_weight_gradient, 2, 1);

const bdl_op *const bdl_convolution_ops[] = {&CONVOLVE, &CONVOLVE_TRANSPOSED, NULL};
const bdl_op *const bdl_convolution_training_ops[] = {&INPUT_GRADIENT, &WEIGHT_GRADIENT, NULL};
