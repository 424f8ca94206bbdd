/* The NHWC convolution's weight gradient. It is a convolution of x in which y's gradient is the kernel, so
 * y goes into panels, and the pixels are the terms of each sum.
 *
 * A worker takes a block of channels and filters, and adds up its products a chunk of lines at a time: one
 * product for each tap or, with Winograd's algorithm, for each point. A weight of few blocks gets several
 * partial sums, each from its own chunks. All cuts depend on the shapes alone. */
#include "kernels/arithmetic.h"
#include "ops/conv/nhwc.h"
#include "ops/product.h"

typedef struct {
    bdl_nhwc conv;
    double scale;
    int64_t channels, filters;             /* in a block */
    int64_t channel_blocks, filter_blocks; /* in a group */
    int64_t samples, lines;                /* in a chunk */
    int64_t bands, chunks;                 /* the chunks in a sample, and in all */
    int64_t partials;                      /* separate sums of the whole gradient */
    int64_t depth;                         /* the most terms in a chunk */
    int64_t pitch, sum_stride;             /* between x's pixels or tiles, and between rows of sums */
    bdl_points pixel_points, panel_points, sum_points;
    char *partial_sums;
    char *scratch;
    int64_t offsets, staged, pixels, panels, sums, results, transposed; /* bytes into a worker's scratch */
    int64_t scratch_bytes;
    bdl_span_kernel *add_scaled;
} job;

/* What a worker is computing: one chunk of one block. */
typedef struct {
    char *scratch;
    bdl_segment x; /* in the chunk's first sample */
    int64_t samples, first_filter, filters;
    bool is_first;
} assignment;

static bdl_points placed(bdl_points points, char *data) {
    points.data = data;
    return points;
}

static void add_product(const job *j, const assignment *p, bdl_panel_product product, char *sums,
                        int64_t stride) {
    product.rows = p->x.channels;
    product.columns = p->filters;
    product.a.stride = 1;
    product.panel_stride = j->panel_points.stride;
    product.epilogue = (bdl_epilogue){sums, p->is_first ? NULL : sums, NULL, stride, stride, false};
    j->conv.multiply(&product);
}

typedef void chunk_algorithm(const job *j, const assignment *p);

/* Adds one chunk by the direct algorithm: a matrix product for each tap. */
static void add_direct_chunk(const job *j, const assignment *p) {
    const bdl_nhwc *conv = &j->conv;
    const bdl_axis *down = &conv->task.down, *across = &conv->task.across;
    const int64_t row = conv->staged_width * j->pitch;
    const int64_t image = bdl_staged_rows(conv, p->x.count) * row;
    const int64_t step = across->count > 1 ? across->stride * j->pitch : down->stride * row;
    const int64_t pixels = p->x.count * across->count;
    const int64_t runs = across->count * step == down->stride * row ? 1 : p->x.count;
    int64_t *offsets = (int64_t *)(p->scratch + j->offsets);
    bdl_segment x = p->x;
    for (int64_t i = 0; i < p->samples; i++, x.sample++) {
        bdl_stage_segment(conv, p->scratch + j->staged + i * image * conv->item_size, &x, j->pitch);
        for (int64_t run = 0; run < runs; run++)
            offsets[i * runs + run] = i * image + run * down->stride * row;
        const bdl_pixels y = bdl_pixels_of(&conv->task.y, conv->y_stride, x.sample, p->first_filter);
        conv->pack(p->scratch + j->panels + i * pixels * BDL_PANEL_BYTES, j->panel_points.stride,
                   &(bdl_filters){(char *)y.data + x.first * across->count * y.pixel_stride * conv->item_size,
                                  {p->filters, pixels, 1, 1},
                                  {y.channel_stride, y.pixel_stride}});
    }
    bdl_panel_product product = {.runs = p->samples * runs,
                                 .run = pixels / runs,
                                 .step = step,
                                 .run_offsets = offsets,
                                 .panels = p->scratch + j->panels};
    for (int64_t tap = 0; tap < conv->taps; tap++) {
        product.a.data = p->scratch + j->staged +
                         (tap / across->kernel * row + tap % across->kernel * j->pitch) * conv->item_size;
        add_product(j, p, product, p->scratch + j->results + tap * j->sum_stride * conv->item_size,
                    conv->taps * j->sum_stride);
    }
}

/* Transforms each tile of y into a term of the panels at `points`, whose `data` moves past those terms. */
static void transform_y(const job *j, const assignment *p, bdl_points *points, int64_t sample) {
    const bdl_nhwc *conv = &j->conv;
    const int64_t pitch = bdl_round_up(p->filters, conv->panel_width);
    const int64_t row = conv->tiles * conv->tile_outputs * pitch;
    char *staged = p->scratch + j->staged;
    conv->stage(&(bdl_staging){.to = staged,
                               .from = bdl_pixels_of(&conv->task.y, conv->y_stride, sample, p->first_filter),
                               .channels = p->filters,
                               .height = conv->task.down.count,
                               .width = conv->task.across.count,
                               .top = p->x.first * conv->tile_outputs,
                               .rows = p->x.count * conv->tile_outputs,
                               .padded_width = conv->tiles * conv->tile_outputs,
                               .pitch = pitch});
    for (int64_t line = 0; line < p->x.count; line++, staged += conv->tile_outputs * row * conv->item_size) {
        conv->transform_filters(
            &(bdl_winograd_transform){conv->tile_size, conv->tile_outputs, *points, pitch / conv->panel_width,
                                      conv->tiles},
            &(bdl_packed_filters){staged, conv->panel_width, conv->tile_outputs * pitch, row, pitch});
        points->data = (char *)points->data + conv->tiles * BDL_PANEL_BYTES;
    }
}

/* Adds one chunk by Winograd's algorithm: a matrix product for each point. */
static void add_winograd_chunk(const job *j, const assignment *p) {
    const bdl_nhwc *conv = &j->conv;
    bdl_points pixels = placed(j->pixel_points, p->scratch + j->pixels);
    bdl_points panels = placed(j->panel_points, p->scratch + j->panels);
    for (bdl_segment x = p->x; x.sample < p->x.sample + p->samples; x.sample++) {
        bdl_transform_segment(conv, &pixels, p->scratch + j->staged, &x);
        transform_y(j, p, &panels, x.sample);
    }
    bdl_panel_product product = {.runs = 1,
                                 .run = p->samples * p->x.count * conv->tiles,
                                 .step = j->pitch,
                                 .run_offsets = &(int64_t){0}};
    for (int64_t point = 0; point < conv->tile_size * conv->tile_size; point++) {
        product.a.data = p->scratch + j->pixels + point * pixels.point_stride * conv->item_size;
        product.panels = p->scratch + j->panels + point * panels.point_stride * conv->item_size;
        add_product(j, p, product,
                    p->scratch + j->sums + point * j->sum_points.point_stride * conv->item_size,
                    j->sum_stride);
    }
}

/* Winograd's output transform: from the sums at the points to those of the taps. */
static void combine_points(const job *j, const assignment *p) {
    const bdl_nhwc *conv = &j->conv;
    for (int64_t channel = 0, row = j->sum_stride * conv->item_size; channel < p->x.channels; channel++)
        conv->transform_sums(
            &(bdl_winograd_transform){conv->tile_size, conv->tile_outputs,
                                      placed(j->sum_points, p->scratch + j->sums + channel * row), 1,
                                      p->filters},
            &(bdl_epilogue){.out = p->scratch + j->results + channel * conv->taps * row,
                            .out_stride = j->sum_stride},
            conv->task.down.kernel, conv->task.down.kernel);
}

/* Transposes a block's results, which have a row for each channel and tap, into rows of filters. They go
 * to a partial sum or, if there is only one, are scaled and added to the gradient. */
static void write_back_block(const job *j, const assignment *p, int64_t partial) {
    const bdl_nhwc *conv = &j->conv;
    const int64_t terms = p->x.channels * conv->taps;
    const int64_t depth = conv->channels * conv->taps;
    char *weight = j->partials > 1
                       ? j->partial_sums + partial * conv->groups * conv->filters * depth * conv->item_size
                       : conv->task.weight.data;
    for (int64_t filter = 0; filter < p->filters; filter += conv->panel_width) {
        const int64_t filters = bdl_smaller(p->filters - filter, conv->panel_width);
        char *to =
            weight + ((p->first_filter + filter) * depth + p->x.first_channel % conv->channels * conv->taps) *
                         conv->item_size;
        char *from = p->scratch + j->results + filter * conv->item_size;
        char *rows = p->scratch + j->transposed;
        conv->transpose(filters, terms, j->partials > 1 ? to : rows, j->partials > 1 ? depth : terms, from,
                        j->sum_stride, false);
        if (j->partials == 1)
            j->add_scaled(
                &(bdl_span){filters,
                            terms,
                            {to, to, rows},
                            {depth * conv->item_size, depth * conv->item_size, terms * conv->item_size},
                            .scalar = &j->scale});
    }
}

static void weight_gradient_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    const bdl_nhwc *conv = &j->conv;
    for (int64_t item = begin; item < end; item++) {
        int64_t partial = item;
        const int64_t channel = bdl_take_digit(&partial, j->channel_blocks) * j->channels;
        const int64_t filter = bdl_take_digit(&partial, j->filter_blocks) * j->filters;
        const int64_t group = bdl_take_digit(&partial, conv->groups);
        assignment p = {.scratch = j->scratch + worker * j->scratch_bytes,
                        .x = {.first_channel = group * conv->channels + channel,
                              .channels = bdl_smaller(conv->channels - channel, j->channels)},
                        .first_filter = group * conv->filters + filter,
                        .filters = bdl_smaller(conv->filters - filter, j->filters),
                        .is_first = true};
        for (int64_t chunk = j->chunks * partial / j->partials;
             chunk < j->chunks * (partial + 1) / j->partials; chunk++) {
            p.x.sample = chunk / j->bands * j->samples;
            p.samples = bdl_smaller(conv->samples - p.x.sample, j->samples);
            p.x.first = chunk % j->bands * j->lines;
            p.x.count = bdl_smaller(conv->lines - p.x.first, j->lines);
            chunk_algorithm *add_chunk = conv->tile_size ? add_winograd_chunk : add_direct_chunk;
            add_chunk(j, &p);
            p.is_first = false;
        }
        if (conv->tile_size) combine_points(j, &p);
        write_back_block(j, &p, partial);
    }
}

/* Chooses the blocks, the chunks and the number of partial sums. */
static void plan_cuts(job *j) {
    enum { ENOUGH_ITEMS = 16, PIXELS_IN_PARTIAL = 1024 };
    const bdl_nhwc *conv = &j->conv;
    /* What a block touches in one chunk should stay in the second-level cache. */
    const int64_t most_terms = conv->tile_size ? 48 : 288;
    const int64_t most_channels = conv->taps > 1 ? 64 : 128;
    const int64_t most_filters = conv->taps > 1 ? 128 : 256;
    j->channels = bdl_smaller(bdl_round_up(bdl_even_part(conv->channels, most_channels), conv->panel_width),
                              conv->channels);
    j->filters = bdl_smaller(
        bdl_round_up(bdl_even_part(conv->filters, most_filters), BDL_STRIP_PANELS * conv->panel_width),
        conv->filters);
    j->channel_blocks = bdl_divide_up(conv->channels, j->channels);
    j->filter_blocks = bdl_divide_up(conv->filters, j->filters);

    j->lines = bdl_even_part(conv->lines, most_terms / conv->tiles);
    j->bands = bdl_divide_up(conv->lines, j->lines);
    j->samples = bdl_even_part(conv->samples, most_terms / (conv->lines * conv->tiles));
    j->chunks = bdl_divide_up(conv->samples, j->samples) * j->bands;
    j->depth = j->samples * j->lines * conv->tiles;

    const int64_t blocks = conv->groups * j->channel_blocks * j->filter_blocks;
    const int64_t affordable =
        conv->samples * conv->lines * conv->tiles * conv->tile_outputs / PIXELS_IN_PARTIAL;
    j->partials = bdl_smaller(bdl_smaller(ENOUGH_ITEMS / blocks, bdl_larger(affordable, blocks > 1 ? 1 : 2)),
                              j->chunks);
    j->partials = bdl_larger(j->partials & ~1, 1);
}

/* Reserves so many elements in each worker's scratch, and returns their offset in bytes. */
static int64_t reserve(job *j, int64_t elements) {
    const int64_t offset = j->scratch_bytes;
    j->scratch_bytes += bdl_odd_cache_lines(&j->conv, elements + j->conv.panel_width) * j->conv.item_size;
    return offset;
}

static void lay_out_scratch(job *j) {
    const bdl_nhwc *conv = &j->conv;
    const int64_t points = conv->tile_size * conv->tile_size;
    const int64_t filters = bdl_round_up(j->filters, conv->panel_width);
    j->pitch = bdl_odd_cache_lines(conv, j->channels);
    j->sum_stride = bdl_odd_cache_lines(conv, j->filters);
    j->pixel_points = (bdl_points){NULL, bdl_odd_cache_lines(conv, j->depth * j->pitch), j->pitch};
    j->panel_points.stride = bdl_odd_cache_lines(conv, j->depth * conv->panel_width);
    j->panel_points.point_stride =
        bdl_odd_cache_lines(conv, filters / conv->panel_width * j->panel_points.stride);
    j->sum_points = (bdl_points){NULL, bdl_odd_cache_lines(conv, j->channels * j->sum_stride), j->sum_stride};
    const int64_t image = bdl_staged_rows(conv, j->lines) * conv->staged_width;
    j->offsets = reserve(j, 2 * j->samples * j->lines);
    j->staged = reserve(j, conv->tile_size ? image * bdl_larger(j->channels, filters)
                                           : j->samples * image * j->pitch);
    j->pixels = reserve(j, points * j->pixel_points.point_stride);
    j->panels = reserve(j, bdl_larger(points, 1) * j->panel_points.point_stride);
    j->sums = reserve(j, points * j->sum_points.point_stride);
    j->results = reserve(j, conv->taps * j->channels * j->sum_stride);
    j->transposed = reserve(j, conv->taps * j->channels * conv->panel_width);
}

bdl_status bdl_nhwc_weight_gradient(bdl_call *call, bdl_convolution task, double scale) {
    const bdl_view gradient = task.weight;
    job j = {.scale = scale, .add_scaled = BDL_KERNEL(call, add_scaled)};
    BDL_TRY(bdl_pack(call, &task.weight));
    BDL_TRY(bdl_plan_nhwc(call, &j.conv, &task, true));
    plan_cuts(&j);
    lay_out_scratch(&j);
    const double nanoseconds = bdl_product_time(call, j.conv.work);
    BDL_TRY(bdl_scratch(call, bdl_workers(call, nanoseconds), j.scratch_bytes, (void **)&j.scratch));

    bdl_view partials;
    bdl_view flat = bdl_contiguous(task.weight.data, task.weight.dtype, 1, (int64_t[]){bdl_count(&gradient)});
    bdl_summation total;
    if (j.partials > 1) {
        BDL_TRY(bdl_scratch_view(call, &partials, call->dtype, 2, (int64_t[]){j.partials, flat.shape[0]}));
        BDL_TRY(bdl_plan_summation(call, &total, &flat, &partials, NULL, NULL));
        j.partial_sums = partials.data;
    }
    bdl_parallel(call, j.partials * j.conv.groups * j.channel_blocks * j.filter_blocks, nanoseconds,
                 weight_gradient_blocks, &j);
    if (j.partials > 1) bdl_run_summation(call, &total, 1, scale);
    bdl_write_back(call, &gradient, &task.weight);
    return BDL_OK;
}
