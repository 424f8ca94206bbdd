/* The three products of a convolution by im2col, with vectors along the pixels.
 *
 * Each works on patches of the image whose im2col panels (kernels/conv/im2col.h) fit the cache. Cuts that
 * affect the order of a sum depend on the shapes alone, so the threads don't change the bits. */
#include <string.h>

#include "kernels/conv/im2col.h"
#include "ops/conv/convolution.h"
#include "ops/product.h"

enum {
    PATCH_BYTES = 256 << 10, /* of panels; a patch that can't be cut usefully may have more */
    WIDE_ENOUGH = 64,        /* windows that fill the widest tile; smaller images go side by side */
    LONG_ENOUGH = 512,       /* windows in a weight's dot product that make its final sum cheap */
    TAPS_ENOUGH = 48,        /* weights of a filter in a patch that make reading the maps cheap */
    MOST_PARTIALS = 16,      /* separate sums of the weight's gradient, for threads to work on */
    PARTIALS_BYTES = 1 << 20,
};

typedef struct {
    bdl_im2col patch; /* the largest patch, without its pointers */
    int64_t samples, groups, channels, filters, taps, windows, item_size;
    int64_t batches, bands, slices; /* how many patches the samples, the rows and the channels make */
    int64_t partials;
    char *image, *maps, *weight;
    const char *bias;
    char *scratch;
    int64_t offsets_bytes, panels_bytes, scratch_bytes;
    double nanoseconds;
    bdl_im2col_kernel *im2col, *col2im;
    bdl_product_kernel *multiply, *multiply_transposed;
} convolution;

/* ---- Patches ---- */

typedef struct {
    bdl_im2col image;
    bdl_im2col maps;   /* y with a 1 x 1 kernel, which lays its samples side by side like the image's */
    bdl_rows taps;     /* what each weight of a filter meets */
    bdl_rows filters;  /* a row for each filter: in y itself for one sample, or else in y's panels */
    int64_t first_channel, first_filter, windows;
} patch;

/* Finds where, in the panels, each weight of a filter meets its run of windows. */
static void list_taps(const bdl_im2col *image, int64_t channels, int64_t *offsets) {
    const int64_t panel = bdl_panel_length(image);
    const int64_t width = image->across.kernel;
    const int64_t taps = image->down.kernel * width;
    for (int64_t y = 0; y < image->down.kernel; y++) {
        const int64_t steps = bdl_strides_in(&image->down, y);
        const int64_t group = y - steps * image->down.stride;
        for (int64_t x = 0; x < width; x++)
            offsets[y * width + x] =
                x * panel + (group * bdl_group_lines(image) + steps) * bdl_line_length(image);
    }
    for (int64_t tap = taps; tap < channels * taps; tap++) offsets[tap] = offsets[tap - taps] + width * panel;
}

static bdl_im2col side_by_side(const convolution *c, const bdl_im2col *image) {
    return (bdl_im2col){.down = {image->down.count, image->down.count, 1, 1, 0, 0},
                        .across = {image->across.count, image->across.count, 1, 1, 0, 0},
                        .samples = image->samples,
                        .channels = c->filters,
                        .windows = image->down.count,
                        .sample_stride = c->groups * c->filters * c->windows};
}

/* Points `p` at a patch. It must start zeroed, since it keeps the taps' offsets while the shape stays. */
static void find_patch(patch *p, const convolution *c, int worker, int64_t batch, int64_t group, int64_t band,
                       int64_t slice) {
    char *scratch = c->scratch + worker * c->scratch_bytes;
    const int64_t sample = batch * c->patch.samples;
    const int64_t channel = slice * c->patch.channels;
    const int64_t old_samples = p->image.samples;
    const int64_t old_windows = p->image.windows;
    bdl_im2col *image = &p->image;
    *image = c->patch;
    image->first_window = band * image->windows;
    image->samples = bdl_smaller(image->samples, c->samples - sample);
    image->channels = bdl_smaller(image->channels, c->channels - channel);
    image->windows = bdl_smaller(image->windows, image->down.count - image->first_window);
    p->first_channel = group * c->channels + channel;
    p->first_filter = group * c->filters;
    p->windows = image->windows * bdl_line_length(image);
    image->image = c->image + c->item_size * (sample * image->sample_stride +
                                              p->first_channel * image->down.size * image->across.size);
    image->panels = scratch + c->offsets_bytes + BDL_PANEL_MARGIN;
    if (image->samples != old_samples || image->windows != old_windows)
        list_taps(image, c->patch.channels, (int64_t *)scratch);
    p->taps = (bdl_rows){image->panels, 0, (int64_t *)scratch};

    p->maps = side_by_side(c, image);
    p->maps.image = c->maps + c->item_size * (sample * p->maps.sample_stride + p->first_filter * c->windows +
                                              image->first_window * image->across.count);
    p->maps.panels = (char *)image->panels + c->panels_bytes;
    p->filters = image->samples == 1 ? (bdl_rows){p->maps.image, c->windows, NULL}
                                     : (bdl_rows){p->maps.panels, bdl_panel_length(&p->maps), NULL};
}

static void forward_patches(void *argument, int64_t begin, int64_t end, int worker) {
    const convolution *c = argument;
    const int64_t depth = c->channels * c->taps;
    patch p = {0};
    for (int64_t block = begin; block < end; block++) {
        int64_t batch = block;
        const int64_t band = bdl_take_digit(&batch, c->bands);
        const int64_t group = bdl_take_digit(&batch, c->groups);
        find_patch(&p, c, worker, batch, group, band, 0);
        c->im2col(&p.image);
        c->multiply(&(bdl_product){.rows = c->filters,
                                   .columns = p.windows,
                                   .depth = depth,
                                   .out = p.filters,
                                   .a = {c->weight + p.first_filter * depth * c->item_size, depth, NULL},
                                   .b = p.taps,
                                   .alpha = 1,
                                   .bias = c->bias ? c->bias + p.first_filter * c->item_size : NULL,
                                   .bias_by_row = true});
        if (p.image.samples > 1) c->col2im(&p.maps);
    }
}

/* The input gradient: a product into the panels, then col2im. The weight is (groups, channels * taps,
 * filters). */
static void input_gradient_patches(void *argument, int64_t begin, int64_t end, int worker) {
    const convolution *c = argument;
    int64_t *filter_offsets =
        (int64_t *)(c->scratch + worker * c->scratch_bytes) + c->patch.channels * c->taps;
    patch p = {0};
    for (int64_t block = begin; block < end; block++) {
        int64_t batch = block;
        const int64_t slice = bdl_take_digit(&batch, c->slices);
        const int64_t group = bdl_take_digit(&batch, c->groups);
        find_patch(&p, c, worker, batch, group, 0, slice);
        if (p.image.samples > 1) c->im2col(&p.maps);
        for (int64_t i = 0; i < c->filters; i++) filter_offsets[i] = i * p.filters.stride;
        const int64_t panels = p.image.channels * p.image.across.kernel;
        memset(p.image.panels, 0, (size_t)(panels * bdl_panel_length(&p.image) * c->item_size));
        char *weight = c->weight + p.first_channel * c->taps * c->filters * c->item_size;
        c->multiply(&(bdl_product){.rows = p.image.channels * c->taps,
                                   .columns = p.windows,
                                   .depth = c->filters,
                                   .out = p.taps,
                                   .a = {weight, c->filters, NULL},
                                   .b = {p.filters.data, 0, filter_offsets},
                                   .alpha = 1,
                                   .beta = 1});
        p.image.bias = c->bias ? c->bias + p.first_channel * c->item_size : NULL;
        c->col2im(&p.image);
    }
}

/* The weight gradient. `weight` holds the partial sums, each from its own run of samples. */
static void weight_gradient_patches(void *argument, int64_t begin, int64_t end, int worker) {
    const convolution *c = argument;
    const int64_t depth = c->channels * c->taps;
    patch p = {0};
    for (int64_t block = begin; block < end; block++) {
        int64_t partial = block;
        const int64_t slice = bdl_take_digit(&partial, c->slices);
        const int64_t group = bdl_take_digit(&partial, c->groups);
        const int64_t first = c->batches * partial / c->partials;
        const int64_t last = c->batches * (partial + 1) / c->partials;
        char *sums = c->weight + c->item_size * ((partial * c->groups + group) * c->filters * depth +
                                                 slice * c->patch.channels * c->taps);
        for (int64_t batch = first; batch < last; batch++) {
            find_patch(&p, c, worker, batch, group, 0, slice);
            c->im2col(&p.image);
            if (p.image.samples > 1) c->im2col(&p.maps);
            c->multiply_transposed(&(bdl_product){.rows = c->filters,
                                                  .columns = p.image.channels * c->taps,
                                                  .depth = p.windows,
                                                  .out = {sums, depth, NULL},
                                                  .a = p.filters,
                                                  .b = p.taps,
                                                  .alpha = 1,
                                                  .beta = batch > first});
        }
    }
}

/* ---- Planning ---- */

/* Makes the images contiguous, and starts with a patch of one whole sample. */
static bdl_status read_operands(bdl_call *call, convolution *c, bdl_convolution *task) {
    *c = (convolution){.patch = {.down = task->down, .across = task->across},
                       .bias = task->bias,
                       .item_size = bdl_item_size(call->dtype),
                       .im2col = BDL_KERNEL(call, im2col),
                       .col2im = BDL_KERNEL(call, col2im),
                       .multiply = BDL_KERNEL(call, multiply),
                       .multiply_transposed = BDL_KERNEL(call, multiply_transposed)};
    const bdl_axis *down = &task->down, *across = &task->across;
    const int64_t *shape = task->weight.shape;
    bdl_view *image = &task->x, *maps = &task->y;
    c->samples = image->shape[0];
    c->groups = shape[0];
    c->filters = shape[1];
    c->channels = c->patch.channels = shape[2];
    c->taps = shape[3] * shape[4];
    c->windows = down->count * across->count;
    c->patch.samples = 1;
    c->patch.windows = down->count;
    c->patch.sample_stride = c->groups * c->channels * down->size * across->size;
    c->nanoseconds = bdl_product_time(call, (double)bdl_count(maps) * (double)(c->channels * c->taps));

    /* Refuse sizes that could overflow the integer arithmetic of the patches. */
    if ((double)(c->channels * c->taps + c->filters) * (double)(down->count + down->kernel) *
            (double)across->count >
        (double)BDL_MAX_SIZE / LONG_ENOUGH)
        return bdl_fail(call, BDL_ERROR_MEMORY, "the scratch memory that it needs is too large");
    BDL_TRY(bdl_pack(call, image));
    BDL_TRY(bdl_pack(call, maps));
    c->image = image->data;
    c->maps = maps->data;
    return BDL_OK;
}

static int64_t channel_bytes(const convolution *c) {
    return c->patch.across.kernel * bdl_panel_length(&c->patch) * c->item_size;
}

/* Puts samples side by side until a patch has about this many windows. */
static void join_samples(convolution *c, int64_t windows) {
    c->patch.samples = bdl_even_part(c->samples, bdl_divide_up(windows, c->windows));
}

/* Cuts a sample into bands of rows, small enough for the cache and for each worker to have one. */
static void cut_rows(convolution *c, int workers) {
    const int64_t rows = c->patch.down.count;
    const int64_t fewest = bdl_divide_up(WIDE_ENOUGH, c->patch.across.count);
    const int64_t for_cache = bdl_divide_up(c->channels * channel_bytes(c), PATCH_BYTES);
    const int64_t bands = bdl_larger(for_cache, bdl_divide_up(workers, c->samples * c->groups));
    c->patch.windows = bdl_even_part(rows, bdl_larger(bdl_divide_up(rows, bands), 2 * fewest));
}

static void cut_channels(convolution *c) {
    const int64_t most = bdl_larger(PATCH_BYTES / channel_bytes(c), bdl_divide_up(TAPS_ENOUGH, c->taps));
    c->patch.channels = bdl_even_part(c->channels, most);
}

/* Takes each worker's scratch: the offsets, the image's panels and the maps' panels. */
static bdl_status take_scratch(bdl_call *call, convolution *c) {
    const bdl_im2col maps = side_by_side(c, &c->patch);
    c->batches = bdl_divide_up(c->samples, c->patch.samples);
    c->bands = bdl_divide_up(c->patch.down.count, c->patch.windows);
    c->slices = bdl_divide_up(c->channels, c->patch.channels);
    c->offsets_bytes = bdl_round_up((c->patch.channels * c->taps + c->filters) * 8, BDL_ALIGNMENT);
    c->panels_bytes = c->patch.channels * channel_bytes(c);
    c->scratch_bytes = c->offsets_bytes + c->panels_bytes + 2 * BDL_PANEL_MARGIN;
    if (maps.samples > 1) c->scratch_bytes += c->filters * bdl_panel_length(&maps) * c->item_size;
    return bdl_scratch(call, bdl_workers(call, c->nanoseconds), c->scratch_bytes, (void **)&c->scratch);
}

/* ---- The products ---- */

bdl_status bdl_im2col_forward(bdl_call *call, bdl_convolution task) {
    bdl_view output = task.y, *maps = &task.y, *weight = &task.weight;
    convolution c;
    BDL_TRY(read_operands(call, &c, &task));
    BDL_TRY(bdl_pack(call, weight));
    c.weight = weight->data;
    if (c.windows < WIDE_ENOUGH) join_samples(&c, 3 * WIDE_ENOUGH);
    else cut_rows(&c, bdl_workers(call, c.nanoseconds));
    BDL_TRY(take_scratch(call, &c));
    bdl_parallel(call, c.batches * c.groups * c.bands, c.nanoseconds, forward_patches, &c);
    bdl_write_back(call, &output, maps);
    return BDL_OK;
}

bdl_status bdl_im2col_input_gradient(bdl_call *call, bdl_convolution task) {
    bdl_view output = task.x, *image = &task.x, *weight = &task.weight;
    convolution c;
    BDL_TRY(read_operands(call, &c, &task));
    BDL_TRY(bdl_pack(call, weight));
    const int64_t depth = c.channels * c.taps;
    bdl_view by_tap = {
        weight->data, call->dtype, 3, {c.groups, depth, c.filters}, {depth * c.filters, 1, depth}};
    BDL_TRY(bdl_pack(call, &by_tap));
    c.weight = by_tap.data;
    if (c.windows < WIDE_ENOUGH) join_samples(&c, 3 * WIDE_ENOUGH);
    cut_channels(&c);
    BDL_TRY(take_scratch(call, &c));
    bdl_parallel(call, c.batches * c.groups * c.slices, c.nanoseconds, input_gradient_patches, &c);
    bdl_write_back(call, &output, image);
    return BDL_OK;
}

bdl_status bdl_im2col_weight_gradient(bdl_call *call, bdl_convolution task, double scale) {
    const bdl_view *gradient = &task.weight;
    convolution c;
    BDL_TRY(read_operands(call, &c, &task));
    join_samples(&c, LONG_ENOUGH);
    cut_channels(&c);
    BDL_TRY(take_scratch(call, &c));
    const int64_t affordable = bdl_larger(PARTIALS_BYTES / (bdl_count(gradient) * c.item_size), 2);
    c.partials = bdl_smaller(bdl_smaller(c.batches, MOST_PARTIALS), affordable & ~1);

    bdl_view partials;
    bdl_summation total;
    const int64_t shape[] = {c.partials, c.groups,           c.filters,
                             c.channels, gradient->shape[3], gradient->shape[4]};
    BDL_TRY(bdl_scratch_view(call, &partials, call->dtype, 6, shape));
    BDL_TRY(bdl_plan_summation(call, &total, gradient, &partials, NULL, NULL));
    c.weight = partials.data;
    bdl_parallel(call, c.partials * c.groups * c.slices, c.nanoseconds, weight_gradient_patches, &c);
    bdl_run_summation(call, &total, 1, scale);
    return BDL_OK;
}
