#include "ops/conv/nhwc.h"

/* The multiply-adds of one group, for a tile size of 0 (the direct algorithm), 4 or 6. A transform costs a
 * few for each value, and the filters are transformed anew for each block of tiles. */
static double multiply_adds(const bdl_nhwc *conv, int tile_size) {
    enum { TRANSFORM_COST = 7, TILES_AT_ONCE = 100 };
    const bdl_axis *down = &conv->task.down, *across = &conv->task.across;
    const double channels = (double)conv->channels;
    const double filters = (double)bdl_round_up(conv->filters, conv->panel_width);
    if (!tile_size)
        return (double)(conv->samples * down->count * across->count) * (double)conv->taps * channels *
               filters;
    const int64_t outputs = tile_size - down->kernel + 1;
    const int64_t tiles =
        conv->samples * bdl_divide_up(down->count, outputs) * bdl_divide_up(across->count, outputs);
    const double of_pixels = (double)tiles * (channels + filters);
    const double of_filters = (double)bdl_divide_up(tiles, TILES_AT_ONCE) * channels * filters;
    return tile_size * tile_size *
           ((double)tiles * channels * filters + TRANSFORM_COST * (of_pixels + of_filters));
}

/* The Winograd tile size with the least work, or 0 for the direct algorithm. */
static int best_tile_size(const bdl_nhwc *conv) {
    enum {
        FEWEST_CHANNELS = 16,
        LONGEST_ROW = 1 << 18, /* a line is never cut, and takes many rows' memory */
    };
    const bdl_axis *down = &conv->task.down, *across = &conv->task.across;
    const int64_t kernel = down->kernel;
    if (!conv->task.reassociates || down->stride != 1 || across->stride != 1 || across->kernel != kernel ||
        conv->channels < FEWEST_CHANNELS || conv->channels * across->count > LONGEST_ROW)
        return 0;
    int best = 0;
    for (int tile_size = 4; tile_size <= 6; tile_size += 2)
        if ((kernel == 3 || (kernel == 5 && tile_size == 6)) &&
            multiply_adds(conv, tile_size) < multiply_adds(conv, best))
            best = tile_size;
    return best;
}

static void swap_dimensions(bdl_view *view, int first) {
    const bdl_view old = *view;
    for (int i = 0; i < 2; i++) {
        view->shape[first + i] = old.shape[first + 1 - i];
        view->strides[first + i] = old.strides[first + 1 - i];
    }
}

/* Transposes an image of one row, such as a sequence. As a row it would be one line, which is never cut. */
static void transpose_single_row(bdl_convolution *task) {
    const bdl_axis down = task->down;
    if (down.size > 1 || down.before || down.after) return;
    task->down = task->across;
    task->across = down;
    swap_dimensions(&task->x, 2);
    swap_dimensions(&task->y, 2);
    swap_dimensions(&task->addend, 2);
    swap_dimensions(&task->weight, task->weight.ndim == 6 ? 2 : 3);
}

static double padded_size(const bdl_axis *axis) {
    return (double)(axis->before + axis->size + axis->after + BDL_LARGEST_WINOGRAD_TILE);
}

bdl_status bdl_plan_nhwc(bdl_call *call, bdl_nhwc *conv, const bdl_convolution *task, bool reads_y) {
    *conv = (bdl_nhwc){.task = *task,
                       .item_size = bdl_item_size(call->dtype),
                       .panel_width = BDL_PANEL_BYTES / bdl_item_size(call->dtype),
                       .samples = task->x.shape[0],
                       .groups = task->weight.shape[0],
                       .channels = task->x.shape[1] / task->weight.shape[0],
                       .filters = task->y.shape[1] / task->weight.shape[0],
                       .taps = task->down.kernel * task->across.kernel,
                       .stage = BDL_KERNEL(call, stage),
                       .pack = BDL_KERNEL(call, pack_filters),
                       .multiply = BDL_KERNEL(call, multiply_panels),
                       .transpose = BDL_KERNEL(call, transpose),
                       .transform_pixels = BDL_KERNEL(call, transform_pixels),
                       .transform_filters = BDL_KERNEL(call, transform_filters),
                       .transform_sums = BDL_KERNEL(call, transform_sums)};
    /* Refuse sizes that could overflow the integer arithmetic of the plans. */
    const double channels = (double)(task->x.shape[1] + task->y.shape[1]);
    if ((double)conv->samples * padded_size(&task->down) * padded_size(&task->across) * channels >
        (double)(BDL_MAX_SIZE >> 10))
        return bdl_fail(call, BDL_ERROR_MEMORY, "the scratch memory that it needs is too large");
    transpose_single_row(&conv->task);
    /* The stride of a single window is unused, and is the only one that the check above doesn't bound. */
    if (conv->task.down.count == 1) conv->task.down.stride = 1;
    if (conv->task.across.count == 1) conv->task.across.stride = 1;
    conv->given_y = conv->task.y;
    BDL_TRY(bdl_make_nchw_or_nhwc(call, &conv->task.x, true));
    BDL_TRY(bdl_make_nchw_or_nhwc(call, &conv->task.y, reads_y));
    conv->x_stride = bdl_pixel_stride(&conv->task.x);
    conv->y_stride = bdl_pixel_stride(&conv->task.y);

    const bdl_axis *down = &conv->task.down, *across = &conv->task.across;
    conv->tile_size = best_tile_size(conv);
    conv->tile_outputs = conv->tile_size ? conv->tile_size - (int)down->kernel + 1 : 1;
    conv->lines = bdl_divide_up(down->count, conv->tile_outputs);
    conv->tiles = bdl_divide_up(across->count, conv->tile_outputs);
    conv->staged_width = bdl_larger((conv->tiles * conv->tile_outputs - 1) * across->stride + across->kernel,
                                    across->before + across->size);
    conv->work = (double)conv->groups * multiply_adds(conv, conv->tile_size);
    return BDL_OK;
}

bdl_pixels bdl_pixels_of(const bdl_view *image, int64_t pixel_stride, int64_t sample, int64_t channel) {
    const int64_t first = sample * image->strides[0] + channel * image->strides[1];
    char *data = (char *)image->data + first * bdl_item_size(image->dtype);
    return pixel_stride ? (bdl_pixels){data, pixel_stride, 1} : (bdl_pixels){data, 1, image->strides[1]};
}

void bdl_stage_segment(const bdl_nhwc *conv, char *to, const bdl_segment *segment, int64_t pitch) {
    const bdl_axis *down = &conv->task.down, *across = &conv->task.across;
    conv->stage(&(bdl_staging){
        .to = to,
        .from = bdl_pixels_of(&conv->task.x, conv->x_stride, segment->sample, segment->first_channel),
        .channels = segment->channels,
        .height = down->size,
        .width = across->size,
        .top = segment->first * conv->tile_outputs * down->stride - down->before,
        .rows = bdl_staged_rows(conv, segment->count),
        .left = across->before,
        .padded_width = conv->staged_width,
        .pitch = pitch});
}

void bdl_transform_segment(const bdl_nhwc *conv, bdl_points *points, char *staged,
                           const bdl_segment *segment) {
    const int64_t row = conv->staged_width * segment->channels;
    bdl_stage_segment(conv, staged, segment, segment->channels);
    for (int64_t line = 0; line < segment->count;
         line++, staged += conv->tile_outputs * row * conv->item_size) {
        conv->transform_pixels(&(bdl_winograd_transform){conv->tile_size, (int)conv->task.down.kernel,
                                                         *points, conv->tiles, segment->channels},
                               staged, row);
        points->data = (char *)points->data + conv->tiles * points->stride * conv->item_size;
    }
}
