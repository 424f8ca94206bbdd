#include "ops/conv/nhwc.h"

/* In multiply-adds. A transform costs a few for each value, and the filters' is done anew for more squares.
 */
static double work_with(const bdl_squares *s, int side) {
    enum { TRANSFORM_COST = 7, SQUARES_AT_ONCE = 100 };
    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    const double planes = (double)s->planes, filters = (double)bdl_round_up(s->filters, s->line);
    if (!side) return (double)(s->samples * down->count * across->count) * (double)s->taps * planes * filters;
    const int64_t outputs = side - down->kernel + 1;
    const int64_t squares =
        s->samples * bdl_divide_up(down->count, outputs) * bdl_divide_up(across->count, outputs);
    const double of_pixels = (double)squares * (planes + filters);
    const double of_filters = (double)bdl_divide_up(squares, SQUARES_AT_ONCE) * planes * filters;
    return side * side * ((double)squares * planes * filters + TRANSFORM_COST * (of_pixels + of_filters));
}

static int best_side(const bdl_squares *s) {
    enum { FEWEST_PLANES = 16, LONGEST_ROW = 1 << 18 }; /* a line is never cut, and takes many rows' memory */
    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    const int64_t kernel = down->kernel;
    if (!s->task.reassociates || down->stride != 1 || across->stride != 1 || across->kernel != kernel ||
        s->planes < FEWEST_PLANES || s->planes * across->count > LONGEST_ROW)
        return 0;
    int best = 0;
    for (int side = 4; side <= 6; side += 2)
        if ((kernel == 3 || (kernel == 5 && side == 6)) && work_with(s, side) < work_with(s, best))
            best = side;
    return best;
}

static void swap_dimensions(bdl_view *view, int first) {
    const bdl_view old = *view;
    for (int i = 0; i < 2; i++) {
        view->shape[first + i] = old.shape[first + 1 - i];
        view->strides[first + i] = old.strides[first + 1 - i];
    }
}

/* An image of one row, as a sequence is, would be one line. As a column, it can be cut anywhere. */
static void stand_upright(bdl_convolution *task) {
    const bdl_axis down = task->down;
    if (down.size > 1 || down.before || down.after) return;
    task->down = task->across, task->across = down;
    swap_dimensions(&task->x, 2), swap_dimensions(&task->y, 2), swap_dimensions(&task->addend, 2);
    swap_dimensions(&task->weight, task->weight.ndim == 6 ? 2 : 3);
}

static double reach_of(const bdl_axis *axis) {
    return (double)(axis->before + axis->size + axis->after + BDL_LONGEST_SIDE);
}

bdl_status bdl_plan_squares(bdl_call *call, bdl_squares *s, const bdl_convolution *task, bool reads_y) {
    *s = (bdl_squares){.task = *task,
                       .size = bdl_item_size(call->dtype),
                       .line = BDL_PANEL_BYTES / bdl_item_size(call->dtype),
                       .samples = task->x.shape[0],
                       .groups = task->weight.shape[0],
                       .planes = task->x.shape[1] / task->weight.shape[0],
                       .filters = task->y.shape[1] / task->weight.shape[0],
                       .taps = task->down.kernel * task->across.kernel,
                       .stage = BDL_KERNEL(call, stage),
                       .pack = BDL_KERNEL(call, pack_filters),
                       .multiply = BDL_KERNEL(call, multiply_panels),
                       .transpose = BDL_KERNEL(call, transpose),
                       .transform_pixels = BDL_KERNEL(call, transform_pixels),
                       .transform_filters = BDL_KERNEL(call, transform_filters),
                       .transform_sums = BDL_KERNEL(call, transform_sums)};
    /* Sizes that pass this can't overflow later. */
    const double planes = (double)(task->x.shape[1] + task->y.shape[1]);
    if ((double)s->samples * reach_of(&task->down) * reach_of(&task->across) * planes >
        (double)(BDL_MAX_SIZE >> 10))
        return bdl_fail(call, BDL_ERROR_MEMORY, "the scratch memory that it needs is too large");
    stand_upright(&s->task);
    if (s->task.down.count == 1) s->task.down.stride = 1; /* any other is within the reach */
    if (s->task.across.count == 1) s->task.across.stride = 1;
    s->given_y = s->task.y;
    BDL_TRY(bdl_make_regular(call, &s->task.x, true));
    BDL_TRY(bdl_make_regular(call, &s->task.y, reads_y));
    s->x_stride = bdl_pixel_stride(&s->task.x), s->y_stride = bdl_pixel_stride(&s->task.y);

    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    s->side = best_side(s);
    s->outputs = s->side ? s->side - (int)down->kernel + 1 : 1;
    s->lines = bdl_divide_up(down->count, s->outputs);
    s->squares = bdl_divide_up(across->count, s->outputs);
    s->staged_line = bdl_larger((s->squares * s->outputs - 1) * across->stride + across->kernel,
                                across->before + across->size);
    s->work = (double)s->groups * work_with(s, s->side);
    return BDL_OK;
}

bdl_pixels bdl_pixels_of(const bdl_view *image, int64_t pixel_stride, int64_t sample, int64_t plane) {
    const int64_t first = sample * image->strides[0] + plane * image->strides[1];
    char *data = (char *)image->data + first * bdl_item_size(image->dtype);
    return pixel_stride ? (bdl_pixels){data, pixel_stride, 1} : (bdl_pixels){data, 1, image->strides[1]};
}

void bdl_stage_segment(const bdl_squares *s, char *to, const bdl_segment *segment, int64_t pitch) {
    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    s->stage(
        &(bdl_staging){.to = to,
                       .from = bdl_pixels_of(&s->task.x, s->x_stride, segment->sample, segment->first_plane),
                       .planes = segment->planes,
                       .height = down->size,
                       .width = across->size,
                       .top = segment->first * s->outputs * down->stride - down->before,
                       .rows = bdl_staged_rows(s, segment->count),
                       .left = across->before,
                       .line = s->staged_line,
                       .pitch = pitch});
}

void bdl_transform_segment(const bdl_squares *s, bdl_points *points, char *staged,
                           const bdl_segment *segment) {
    const int64_t row = s->staged_line * segment->planes;
    bdl_stage_segment(s, staged, segment, segment->planes);
    for (int64_t line = 0; line < segment->count; line++, staged += s->outputs * row * s->size) {
        s->transform_pixels(
            &(bdl_transform){s->side, (int)s->task.down.kernel, *points, s->squares, segment->planes}, staged,
            row);
        points->data = (char *)points->data + s->squares * points->stride * s->size;
    }
}
