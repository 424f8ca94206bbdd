/* The convolutions of compiled plans: y = convolution + bias + addend, and then perhaps max(y, 0).
 *
 * Both are (y; x, weight, bias, addend; windows, rectifies, reassociates), with images of shape (N, C, H, W).
 * An empty bias or addend stands for none, and the addend may be y itself. */
#include "ops/conv/channelwise.h"
#include "ops/conv/convolution.h"
#include "ops/conv/windows.h"
#include "ops/product.h"

enum { Y, X, WEIGHT, BIAS, ADDEND };

static bdl_status read_task(bdl_call *call, bdl_convolution *task) {
    bdl_view *view = call->view;
    *task = (bdl_convolution){.rectifies = call->scalar[BDL_WINDOW_SCALARS] != 0,
                              .reassociates = call->scalar[BDL_WINDOW_SCALARS + 1] != 0};
    BDL_TRY(bdl_read_windows(call, &view[X], &view[Y], false, &task->down, &task->across));
    if (view[X].ndim != 4 || view[X].shape[0] != view[Y].shape[0] || view[X].shape[1] == 0 ||
        (bdl_count(&view[ADDEND]) && !bdl_same_shape(&view[ADDEND], &view[Y])))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs as many images (N, C, H, W) in and out, and an addend like the latter");
    for (int i = X; i <= BIAS; i++)
        if (bdl_may_overlap(&view[i], &view[Y])) BDL_TRY(bdl_duplicate(call, &view[i]));
    BDL_TRY(bdl_read_bias(call, &view[BIAS], view[Y].shape[1], (const void **)&task->bias));
    BDL_TRY(bdl_pack(call, &view[WEIGHT]));
    task->y = view[Y];
    task->x = view[X];
    task->weight = view[WEIGHT];
    if (bdl_count(&view[ADDEND])) task->addend = view[ADDEND];
    return BDL_OK;
}

static bdl_status require_weight(const bdl_call *call, int ndim, const int64_t *shape) {
    const bdl_view expected = bdl_contiguous(NULL, (bdl_dtype)call->dtype, ndim, shape);
    const bdl_view *view = call->view;
    if (bdl_same_shape(&view[WEIGHT], &expected)) return BDL_OK;
    return bdl_fail(call, BDL_ERROR_VALUE, "a weight of shape %s doesn't lead from shape %s to shape %s",
                    bdl_shape_text(&view[WEIGHT]).text, bdl_shape_text(&view[X]).text,
                    bdl_shape_text(&view[Y]).text);
}

/* The weight is in panels: (groups, panels, kernel height, kernel width, channels, a panel's width). */
static bdl_status run_convolve_panels(bdl_call *call) {
    bdl_convolution task;
    BDL_TRY(read_task(call, &task));
    const int64_t groups = task.weight.ndim ? bdl_larger(task.weight.shape[0], 1) : 1;
    const int64_t channels = task.x.shape[1];
    const int64_t filters = task.y.shape[1];
    const int64_t panel_width = BDL_PANEL_BYTES / bdl_item_size(call->dtype);
    const int64_t shape[] = {groups,
                             bdl_divide_up(filters / groups, panel_width),
                             task.down.kernel,
                             task.across.kernel,
                             channels / groups,
                             panel_width};
    BDL_TRY(require_weight(call, channels % groups || filters % groups ? -1 : 6, shape));
    return bdl_count(&task.y) ? bdl_nhwc_forward(call, task) : BDL_OK;
}

/* A depthwise convolution. The weight is (kernel height, kernel width, channels). */
static bdl_status run_convolve_channels(bdl_call *call) {
    bdl_convolution task;
    BDL_TRY(read_task(call, &task));
    const int64_t shape[] = {task.down.kernel, task.across.kernel, task.x.shape[1]};
    BDL_TRY(require_weight(call, task.x.shape[1] == task.y.shape[1] ? 3 : -1, shape));
    if (bdl_count(&task.y) == 0) return BDL_OK;
    const bdl_channelwise job = {task.down, task.across, .weight = task.weight.data,
                                 .epilogue = {.bias = task.bias, .rectifies = task.rectifies}};
    return bdl_run_channelwise(call, BDL_KERNEL(call, convolve_channels), job, &task.y, &task.x,
                               task.addend.ndim ? &task.addend : NULL);
}

#define FUSED_OP(id)                                                                                         \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = 4, .scalars = BDL_WINDOW_SCALARS + 2, .flags = BDL_ELEMENTWISE, \
        .run = run_##id                                                                                      \
    }

static const bdl_op CONVOLVE_PANELS = FUSED_OP(convolve_panels);
static const bdl_op CONVOLVE_CHANNELS = FUSED_OP(convolve_channels);

const bdl_op *const bdl_fused_ops[] = {&CONVOLVE_PANELS, &CONVOLVE_CHANNELS, NULL};
