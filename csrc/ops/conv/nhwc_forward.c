/* The NHWC convolution's forward, with vectors along the filters. nhwc_forward.h describes its cuts. */
#include "ops/conv/nhwc_forward.h"

typedef bdl_nhwc_forward_plan job;
typedef bdl_nhwc_worker worker_memory;

/* ---- Blocks ---- */

static bdl_range lines_of(const job *j, int64_t block) {
    const int64_t all = j->conv.samples * j->conv.lines;
    const int64_t each = all / j->blocks;
    const int64_t extra = all % j->blocks;
    block %= j->blocks;
    const int64_t begin = block * each + bdl_smaller(block, extra);
    return (bdl_range){begin, begin + each + (block < extra)};
}

/* Takes the first sample's part off `lines`, as a segment. False once none is left. */
static bool next_segment(const job *j, bdl_range *lines, bdl_segment *s) {
    s->sample = lines->begin / j->conv.lines;
    s->first = lines->begin - s->sample * j->conv.lines;
    s->count = bdl_smaller(j->conv.lines - s->first, lines->end - lines->begin);
    lines->begin += s->count;
    return s->count > 0;
}

/* How many pixels of the output come before a line. */
static int64_t pixels_before(const job *j, int64_t line) {
    return (line / j->conv.lines * j->conv.task.down.count + line % j->conv.lines * j->conv.tile_outputs) *
           j->conv.task.across.count;
}

typedef void block_preparation(const job *j, worker_memory *own, bdl_range lines, int64_t group);

/* Prepares a block for the direct algorithm: stages it if need be, and notes where each window starts. */
static void find_windows(const job *j, worker_memory *own, bdl_range lines, int64_t group) {
    const bdl_axis *down = &j->conv.task.down, *across = &j->conv.task.across;
    int64_t *offset = own->row_offsets, staged = 0;
    own->rows = j->stages
                    ? own->staged
                    : bdl_pixels_of(&j->conv.task.x, j->conv.x_stride, 0, group * j->conv.channels).data;
    for (bdl_segment s = {.first_channel = group * j->conv.channels, .channels = j->conv.channels};
         next_segment(j, &lines, &s);) {
        int64_t start = (s.sample * down->size + s.first * down->stride) * j->row_pitch;
        if (j->stages) {
            start = staged;
            bdl_stage_segment(&j->conv, own->staged + start * j->conv.item_size, &s, j->pitch);
            staged += bdl_staged_rows(&j->conv, s.count) * j->row_pitch;
        }
        for (int64_t y = 0; y < s.count; y++, start += down->stride * j->row_pitch)
            for (int64_t x = 0; x < across->count; x++) *offset++ = start + x * across->stride * j->pitch;
    }
}

/* Prepares a block for Winograd's algorithm. */
static void transform_tiles(const job *j, worker_memory *own, bdl_range lines, int64_t group) {
    bdl_points points = {own->pixels, j->pixel_points.point_stride, j->pixel_points.stride};
    for (bdl_segment s = {.first_channel = group * j->conv.channels, .channels = j->conv.channels};
         next_segment(j, &lines, &s);)
        bdl_transform_segment(&j->conv, &points, own->staged, &s);
}

/* ---- Filters ---- */

/* Slices are numbered through all strips, and strips through all groups. */
typedef struct {
    int64_t group, first_filter, filters, panels, first_run, runs, first_term, terms;
} slice;

static slice slice_at(const job *j, int64_t number) {
    const int64_t strip = number / j->slices, index = number % j->slices;
    const int64_t parts = bdl_divide_up(j->run, j->slice_run);
    slice s = {.group = strip / j->strips, .first_filter = strip % j->strips * j->strip};
    s.filters = bdl_smaller(j->conv.filters - s.first_filter, j->strip);
    s.panels = bdl_divide_up(s.filters, j->conv.panel_width);
    s.first_run = index / parts * j->slice_runs;
    s.runs = bdl_smaller(j->runs - s.first_run, j->slice_runs);
    s.first_term = index % parts * j->slice_run;
    s.terms = bdl_smaller(j->run - s.first_term, j->slice_run);
    return s;
}

typedef struct {
    const char *data;
    int64_t stride;
} panels;

static panels packed_slice(const job *j, const slice *s) {
    const int64_t depth = j->conv.taps * j->conv.channels;
    const int64_t panel = s->group * j->conv.task.weight.shape[1] + s->first_filter / j->conv.panel_width;
    const int64_t line = panel * depth + s->first_run * j->run + s->first_term;
    return (panels){(char *)j->conv.task.weight.data + line * BDL_PANEL_BYTES, depth * j->conv.panel_width};
}

/* Packs a slice of the filters into panels, and transforms it for Winograd's algorithm. A slice that needs
 * either has some channels of every tap. */
static void prepare_slice(const job *j, worker_memory *own, char *to, const slice *s) {
    const bdl_view *weight = &j->conv.task.weight;
    const int64_t channels = bdl_smaller(s->terms, j->conv.channels);
    const int64_t *stride = weight->strides;
    panels from = {j->conv.tile_size ? own->packed : to, j->conv.taps * channels * j->conv.panel_width};
    if (j->is_packed) from = packed_slice(j, s);
    else {
        const int64_t first = s->group * stride[0] + s->first_filter * stride[1] + s->first_term * stride[2];
        j->conv.pack((void *)from.data, from.stride,
                     &(bdl_filters){(char *)weight->data + first * j->conv.item_size,
                                    {s->filters, channels, weight->shape[3], weight->shape[4]},
                                    {stride[1], stride[2], stride[3], stride[4]}});
    }
    if (!j->conv.tile_size) return;
    const bdl_points points = {to, j->filter_point_stride, channels * j->conv.panel_width};
    const int64_t tap = (j->is_packed ? j->conv.channels : channels) * j->conv.panel_width;
    const int64_t kernel = j->conv.task.down.kernel;
    j->conv.transform_filters(
        &(bdl_winograd_transform){j->conv.tile_size, (int)kernel, points, s->panels, channels},
        &(bdl_packed_filters){from.data, from.stride, j->conv.panel_width, kernel * tap, tap});
}

static void prepare_shared(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    for (int64_t number = begin; number < end; number++) {
        const slice s = slice_at(j, number);
        prepare_slice(j, bdl_nhwc_worker_of(j, worker), j->shared + number * j->slice_bytes, &s);
    }
}

static const char *prepared(const job *j, worker_memory *own, int64_t number, const slice *s) {
    if (j->shared) return j->shared + number * j->slice_bytes;
    prepare_slice(j, own, own->filters, s);
    return own->filters;
}

/* The slice that a worker is likely to need next: the following one, wrapping round within the group. */
static int64_t next_slice(const job *j, int64_t number) {
    const int64_t in_group = j->strips * j->slices;
    return (number + 1) % in_group ? number + 1 : number + 1 - in_group;
}

/* The weights that the direct product of this slice prefetches. */
static bdl_prefetch direct_prefetch(const job *j, int64_t number, const slice *s) {
    const slice next = slice_at(j, next_slice(j, number));
    if (j->is_packed)
        return (bdl_prefetch){packed_slice(j, &next).data, next.panels, packed_slice(j, &next).stride};
    if (j->shared)
        return (bdl_prefetch){j->shared + next_slice(j, number) * j->slice_bytes, next.panels,
                              next.runs * next.terms * j->conv.panel_width};
    if (!j->is_weight_contiguous || s->first_filter + j->strip >= j->conv.filters) return (bdl_prefetch){0};
    /* A strip's weights lie together, so each of its slices prefetches a share of the next strip's. */
    const int64_t filter = s->group * j->conv.filters + s->first_filter + j->strip;
    const int64_t first = (filter * j->conv.channels + s->first_term * j->strip) * j->conv.taps;
    return (bdl_prefetch){(char *)j->conv.task.weight.data + first * j->conv.item_size, BDL_STRIP_PANELS,
                          s->runs * s->terms * j->conv.panel_width};
}

/* The share of the next packed slice that the product at one Winograd point prefetches. */
static bdl_prefetch winograd_prefetch(const job *j, const slice *next, int64_t point) {
    const int64_t each =
        j->conv.taps * BDL_STRIP_PANELS > j->conv.tile_size * j->conv.tile_size ? BDL_STRIP_PANELS : 1;
    const int64_t tap = point * each / BDL_STRIP_PANELS;
    const int64_t panel = point * each % BDL_STRIP_PANELS;
    if (!j->is_packed || tap >= j->conv.taps || panel >= next->panels) return (bdl_prefetch){0};
    const panels stored = packed_slice(j, next);
    const char *data =
        stored.data + panel * stored.stride * j->conv.item_size + tap * j->conv.channels * BDL_PANEL_BYTES;
    return (bdl_prefetch){data, bdl_smaller(each, next->panels), stored.stride};
}

/* ---- Products ---- */

static void multiply_directly(const job *j, worker_memory *own, int64_t strip, int64_t pixels,
                              const bdl_epilogue *whole) {
    for (int64_t index = 0, number = strip * j->slices; index < j->slices; index++, number++) {
        const slice s = slice_at(j, number);
        const panels filters =
            j->is_packed ? packed_slice(j, &s)
                         : (panels){prepared(j, own, number, &s), s.runs * s.terms * j->conv.panel_width};
        bdl_epilogue epilogue = *whole;
        if (index > 0) { /* later slices add to the first one's result */
            epilogue.bias = NULL;
            epilogue.addend = epilogue.out;
            epilogue.addend_stride = epilogue.out_stride;
        }
        epilogue.rectifies &= index == j->slices - 1;
        j->conv.multiply(&(bdl_panel_product){
            .rows = pixels,
            .columns = s.filters,
            .a = {(char *)own->rows + s.first_term * j->conv.item_size, 0, own->row_offsets},
            .runs = s.runs,
            .run = s.terms,
            .step = 1,
            .run_offsets = j->run_offsets + s.first_run,
            .panels = filters.data,
            .panel_stride = filters.stride,
            .epilogue = epilogue,
            .prefetch = direct_prefetch(j, number, &s)});
    }
}

/* Multiplies the transformed tiles by one slice of the filters: a matrix product at each Winograd point. */
static void multiply_at_points(const job *j, worker_memory *own, int64_t number, int64_t tiles) {
    const slice s = slice_at(j, number);
    const slice next = slice_at(j, next_slice(j, number));
    const char *filters = prepared(j, own, number, &s);
    const int64_t points = j->conv.tile_size * j->conv.tile_size;
    const int64_t point_bytes = j->filter_point_stride * j->conv.item_size;
    bdl_panel_product p = {.rows = tiles,
                           .columns = bdl_round_up(s.filters, j->conv.panel_width),
                           .a.stride = j->pixel_points.stride,
                           .runs = 1,
                           .run = s.terms,
                           .step = 1,
                           .run_offsets = &s.first_term,
                           .panel_stride = s.terms * j->conv.panel_width,
                           .epilogue = {.out_stride = j->strip, .addend_stride = j->strip}};
    for (int64_t point = 0; point < points; point++) {
        p.a.data = own->pixels + point * j->pixel_points.point_stride * j->conv.item_size;
        p.panels = filters + point * point_bytes;
        p.epilogue.out = own->sums + point * j->sum_points.point_stride * j->conv.item_size;
        p.epilogue.addend = s.first_term ? p.epilogue.out : NULL;
        p.prefetch = winograd_prefetch(j, &next, point);
        if (j->shared) {
            const char *first = j->shared + next_slice(j, number) * j->slice_bytes;
            p.prefetch = (bdl_prefetch){point + 1 < points ? (char *)p.panels + point_bytes : first, s.panels,
                                        p.panel_stride};
        }
        j->conv.multiply(&p);
    }
}

static void multiply_by_winograd(const job *j, worker_memory *own, int64_t strip, bdl_range lines,
                                 const bdl_epilogue *whole) {
    const bdl_axis *down = &j->conv.task.down, *across = &j->conv.task.across;
    for (int64_t index = 0; index < j->slices; index++)
        multiply_at_points(j, own, strip * j->slices + index, (lines.end - lines.begin) * j->conv.tiles);
    bdl_winograd_transform t = {j->conv.tile_size, (int)down->kernel, j->sum_points, j->conv.tiles,
                                slice_at(j, strip * j->slices).filters};
    t.points.data = own->sums;
    bdl_epilogue epilogue = *whole;
    for (int64_t line = lines.begin; line < lines.end; line++) {
        const int64_t height =
            bdl_smaller(down->count - line % j->conv.lines * j->conv.tile_outputs, j->conv.tile_outputs);
        j->conv.transform_sums(&t, &epilogue, height, across->count);
        t.points.data = (char *)t.points.data + j->conv.tiles * j->strip * j->conv.item_size;
        epilogue.out =
            (char *)epilogue.out + height * across->count * epilogue.out_stride * j->conv.item_size;
        if (epilogue.addend)
            epilogue.addend =
                (char *)epilogue.addend + height * across->count * epilogue.addend_stride * j->conv.item_size;
    }
}

/* Transposes a strip's channels-last results into a contiguous y. */
static void write_back_strip(const job *j, const char *results, bdl_range pixels, int64_t channel,
                             int64_t channels) {
    const int64_t area = j->conv.task.down.count * j->conv.task.across.count;
    for (int64_t at = pixels.begin, count; at < pixels.end;
         at += count, results += count * j->strip * j->conv.item_size) {
        const int64_t sample = at / area, pixel = at - sample * area;
        count = bdl_smaller(area - pixel, pixels.end - at);
        char *to = (char *)j->conv.task.y.data +
                   ((sample * j->conv.groups * j->conv.filters + channel) * area + pixel) * j->conv.item_size;
        j->conv.transpose(channels, count, to, area, results, j->strip, false);
    }
}

static void forward_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    const bdl_convolution *task = &j->conv.task;
    worker_memory *own = bdl_nhwc_worker_of(j, worker);
    for (int64_t item = begin; item < end; item++) {
        const int64_t block = item / j->strips, group = block / j->blocks;
        const int64_t strip = group * j->strips + item % j->strips;
        const bdl_range lines = lines_of(j, block);
        const bdl_range pixels = {pixels_before(j, lines.begin), pixels_before(j, lines.end)};
        if (own->prepared_block != block) {
            block_preparation *prepare = j->conv.tile_size ? transform_tiles : find_windows;
            prepare(j, own, lines, group);
        }
        own->prepared_block = block;

        const int64_t filter = item % j->strips * j->strip;
        const int64_t channel = group * j->conv.filters + filter;
        bdl_epilogue epilogue = {.out = own->results,
                                 .bias = task->bias ? task->bias + channel * j->conv.item_size : NULL,
                                 .out_stride = j->strip,
                                 .addend_stride = j->addend_stride,
                                 .rectifies = task->rectifies};
        if (j->conv.y_stride) {
            epilogue.out =
                (char *)task->y.data + (pixels.begin * j->conv.y_stride + channel) * j->conv.item_size;
            epilogue.out_stride = j->conv.y_stride;
        }
        if (j->addend_stride)
            epilogue.addend =
                (char *)task->addend.data + (pixels.begin * j->addend_stride + channel) * j->conv.item_size;
        if (j->conv.tile_size) multiply_by_winograd(j, own, strip, lines, &epilogue);
        else multiply_directly(j, own, strip, pixels.end - pixels.begin, &epilogue);
        if (!j->conv.y_stride)
            write_back_strip(j, own->results, pixels, channel,
                             bdl_smaller(j->conv.filters - filter, j->strip));
    }
}

bdl_status bdl_nhwc_forward(bdl_call *call, bdl_convolution task) {
    job j;
    BDL_TRY(bdl_plan_nhwc_forward(call, &j, task));
    const int64_t strips = j.conv.groups * j.strips;
    if (j.shared) bdl_parallel(call, strips * j.slices, j.sharing_nanoseconds, prepare_shared, &j);
    bdl_parallel(call, strips * j.blocks, j.nanoseconds, forward_blocks, &j);
    bdl_write_back(call, &j.conv.given_y, &j.conv.task.y);
    return BDL_OK;
}
