/* A convolution with vectors along the filters. */
#include "ops/conv/nhwc_forward.h"

typedef bdl_filtering job;
typedef bdl_filtering_memory worker_memory;

/* ---- Blocks ---- */

static bdl_range lines_of(const job *j, int64_t block) {
    const int64_t all = j->s.samples * j->s.lines, each = all / j->blocks, extra = all % j->blocks;
    block %= j->blocks;
    const int64_t begin = block * each + bdl_smaller(block, extra);
    return (bdl_range){begin, begin + each + (block < extra)};
}

/* Takes the part of the lines that lies in one sample. */
static bool next_segment(const job *j, bdl_range *lines, bdl_segment *s) {
    s->sample = lines->begin / j->s.lines, s->first = lines->begin - s->sample * j->s.lines;
    lines->begin += s->count = bdl_smaller(j->s.lines - s->first, lines->end - lines->begin);
    return s->count > 0;
}

/* How many pixels of the output come before a line. */
static int64_t pixels_before(const job *j, int64_t line) {
    return (line / j->s.lines * j->s.task.down.count + line % j->s.lines * j->s.outputs) *
           j->s.task.across.count;
}

/* Notes where each pixel's window starts. */
static void find_windows(const job *j, worker_memory *own, bdl_range lines, int64_t group) {
    const bdl_axis *down = &j->s.task.down, *across = &j->s.task.across;
    int64_t *offset = own->row_offsets, staged = 0;
    own->rows =
        j->stages ? own->staged : bdl_pixels_of(&j->s.task.x, j->s.x_stride, 0, group * j->s.planes).data;
    for (bdl_segment s = {.first_plane = group * j->s.planes, .planes = j->s.planes};
         next_segment(j, &lines, &s);) {
        int64_t start = (s.sample * down->size + s.first * down->stride) * j->line_pitch;
        if (j->stages) {
            bdl_stage_segment(&j->s, own->staged + (start = staged) * j->s.size, &s, j->pitch);
            staged += bdl_staged_rows(&j->s, s.count) * j->line_pitch;
        }
        for (int64_t y = 0; y < s.count; y++, start += down->stride * j->line_pitch)
            for (int64_t x = 0; x < across->count; x++) *offset++ = start + x * across->stride * j->pitch;
    }
}

static void transform_squares(const job *j, worker_memory *own, bdl_range lines, int64_t group) {
    bdl_points points = {own->pixels, j->pixel_points.point_stride, j->pixel_points.stride};
    for (bdl_segment s = {.first_plane = group * j->s.planes, .planes = j->s.planes};
         next_segment(j, &lines, &s);)
        bdl_transform_segment(&j->s, &points, own->staged, &s);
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
    s.filters = bdl_smaller(j->s.filters - s.first_filter, j->strip);
    s.panels = bdl_divide_up(s.filters, j->s.line);
    s.first_run = index / parts * j->slice_runs, s.runs = bdl_smaller(j->runs - s.first_run, j->slice_runs);
    s.first_term = index % parts * j->slice_run, s.terms = bdl_smaller(j->run - s.first_term, j->slice_run);
    return s;
}

typedef struct {
    const char *data;
    int64_t stride;
} panels;

static panels packed_slice(const job *j, const slice *s) {
    const int64_t depth = j->s.taps * j->s.planes;
    const int64_t panel = s->group * j->s.task.weight.shape[1] + s->first_filter / j->s.line;
    const int64_t line = panel * depth + s->first_run * j->run + s->first_term;
    return (panels){(char *)j->s.task.weight.data + line * BDL_PANEL_BYTES, depth * j->s.line};
}

/* Such a slice has some planes of every tap. */
static void prepare_slice(const job *j, worker_memory *own, char *to, const slice *s) {
    const bdl_view *weight = &j->s.task.weight;
    const int64_t planes = bdl_smaller(s->terms, j->s.planes), *stride = weight->strides;
    panels from = {j->s.side ? own->packed : to, j->s.taps * planes * j->s.line};
    if (j->is_packed) from = packed_slice(j, s);
    else {
        const int64_t first = s->group * stride[0] + s->first_filter * stride[1] + s->first_term * stride[2];
        j->s.pack((void *)from.data, from.stride,
                  &(bdl_filters){(char *)weight->data + first * j->s.size,
                                 {s->filters, planes, weight->shape[3], weight->shape[4]},
                                 {stride[1], stride[2], stride[3], stride[4]}});
    }
    if (!j->s.side) return;
    const bdl_points points = {to, j->filter_point_stride, planes * j->s.line};
    const int64_t tap = (j->is_packed ? j->s.planes : planes) * j->s.line, kernel = j->s.task.down.kernel;
    j->s.transform_filters(&(bdl_transform){j->s.side, (int)kernel, points, s->panels, planes},
                           &(bdl_kernels){from.data, from.stride, j->s.line, kernel * tap, tap});
}

static void prepare_shared(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    for (int64_t number = begin; number < end; number++) {
        const slice s = slice_at(j, number);
        prepare_slice(j, bdl_memory_of(j, worker), j->shared + number * j->slice_bytes, &s);
    }
}

static const char *prepared(const job *j, worker_memory *own, int64_t number, const slice *s) {
    if (j->shared) return j->shared + number * j->slice_bytes;
    prepare_slice(j, own, own->filters, s);
    return own->filters;
}

/* The slice that a worker is likely to need next. */
static int64_t following(const job *j, int64_t number) {
    const int64_t in_group = j->strips * j->slices;
    return (number + 1) % in_group ? number + 1 : number + 1 - in_group;
}

/* What the direct product of this slice fetches meanwhile. */
static bdl_upcoming upcoming_after(const job *j, int64_t number, const slice *s) {
    const slice next = slice_at(j, following(j, number));
    if (j->is_packed)
        return (bdl_upcoming){packed_slice(j, &next).data, next.panels, packed_slice(j, &next).stride};
    if (j->shared)
        return (bdl_upcoming){j->shared + following(j, number) * j->slice_bytes, next.panels,
                              next.runs * next.terms * j->s.line};
    if (!j->has_plain_weight || s->first_filter + j->strip >= j->s.filters) return (bdl_upcoming){0};
    /* A strip's weights lie together, so each of its slices fetches a share of the next one's. */
    const int64_t filter = s->group * j->s.filters + s->first_filter + j->strip;
    const int64_t first = (filter * j->s.planes + s->first_term * j->strip) * j->s.taps;
    return (bdl_upcoming){(char *)j->s.task.weight.data + first * j->s.size, BDL_STRIP_PANELS,
                          s->runs * s->terms * j->s.line};
}

/* The product at each point fetches its share of a stored slice. */
static bdl_upcoming upcoming_taps(const job *j, const slice *next, int64_t point) {
    const int64_t each = j->s.taps * BDL_STRIP_PANELS > j->s.side * j->s.side ? BDL_STRIP_PANELS : 1;
    const int64_t tap = point * each / BDL_STRIP_PANELS, panel = point * each % BDL_STRIP_PANELS;
    if (!j->is_packed || tap >= j->s.taps || panel >= next->panels) return (bdl_upcoming){0};
    const panels stored = packed_slice(j, next);
    const char *data = stored.data + panel * stored.stride * j->s.size + tap * j->s.planes * BDL_PANEL_BYTES;
    return (bdl_upcoming){data, bdl_smaller(each, next->panels), stored.stride};
}

/* ---- Products ---- */

static void multiply_directly(const job *j, worker_memory *own, int64_t strip, int64_t pixels,
                              const bdl_finish *whole) {
    for (int64_t index = 0, number = strip * j->slices; index < j->slices; index++, number++) {
        const slice s = slice_at(j, number);
        const panels filters = j->is_packed
                                   ? packed_slice(j, &s)
                                   : (panels){prepared(j, own, number, &s), s.runs * s.terms * j->s.line};
        bdl_finish finish = *whole;
        if (index > 0)
            finish.bias = NULL, finish.addend = finish.out, finish.addend_stride = finish.out_stride;
        finish.rectifies &= index == j->slices - 1;
        j->s.multiply(
            &(bdl_panel_product){.rows = pixels,
                                 .columns = s.filters,
                                 .a = {(char *)own->rows + s.first_term * j->s.size, 0, own->row_offsets},
                                 .runs = s.runs,
                                 .run = s.terms,
                                 .step = 1,
                                 .run_offsets = j->run_offsets + s.first_run,
                                 .panels = filters.data,
                                 .panel_stride = filters.stride,
                                 .finish = finish,
                                 .upcoming = upcoming_after(j, number, &s)});
    }
}

static void multiply_at_points(const job *j, worker_memory *own, int64_t number, int64_t squares) {
    const slice s = slice_at(j, number), next = slice_at(j, following(j, number));
    const char *filters = prepared(j, own, number, &s);
    const int64_t points = j->s.side * j->s.side, point_bytes = j->filter_point_stride * j->s.size;
    bdl_panel_product p = {.rows = squares,
                           .columns = bdl_round_up(s.filters, j->s.line),
                           .a.stride = j->pixel_points.stride,
                           .runs = 1,
                           .run = s.terms,
                           .step = 1,
                           .run_offsets = &s.first_term,
                           .panel_stride = s.terms * j->s.line,
                           .finish = {.out_stride = j->strip, .addend_stride = j->strip}};
    for (int64_t point = 0; point < points; point++) {
        p.a.data = own->pixels + point * j->pixel_points.point_stride * j->s.size;
        p.panels = filters + point * point_bytes;
        p.finish.out = own->sums + point * j->sum_points.point_stride * j->s.size;
        p.finish.addend = s.first_term ? p.finish.out : NULL;
        p.upcoming = upcoming_taps(j, &next, point);
        if (j->shared) {
            const char *first = j->shared + following(j, number) * j->slice_bytes;
            p.upcoming = (bdl_upcoming){point + 1 < points ? (char *)p.panels + point_bytes : first, s.panels,
                                        p.panel_stride};
        }
        j->s.multiply(&p);
    }
}

static void multiply_squares(const job *j, worker_memory *own, int64_t strip, bdl_range lines,
                             const bdl_finish *whole) {
    const bdl_axis *down = &j->s.task.down, *across = &j->s.task.across;
    for (int64_t index = 0; index < j->slices; index++)
        multiply_at_points(j, own, strip * j->slices + index, (lines.end - lines.begin) * j->s.squares);
    bdl_transform t = {j->s.side, (int)down->kernel, j->sum_points, j->s.squares,
                       slice_at(j, strip * j->slices).filters};
    t.points.data = own->sums;
    bdl_finish finish = *whole;
    for (int64_t line = lines.begin; line < lines.end; line++) {
        const int64_t height = bdl_smaller(down->count - line % j->s.lines * j->s.outputs, j->s.outputs);
        j->s.transform_sums(&t, &finish, height, across->count);
        t.points.data = (char *)t.points.data + j->s.squares * j->strip * j->s.size;
        finish.out = (char *)finish.out + height * across->count * finish.out_stride * j->s.size;
        if (finish.addend)
            finish.addend = (char *)finish.addend + height * across->count * finish.addend_stride * j->s.size;
    }
}

/* From channels-last results to a contiguous output. */
static void deliver_planes(const job *j, const char *results, bdl_range pixels, int64_t plane,
                           int64_t planes) {
    const int64_t area = j->s.task.down.count * j->s.task.across.count;
    for (int64_t at = pixels.begin, count; at < pixels.end;
         at += count, results += count * j->strip * j->s.size) {
        const int64_t sample = at / area, pixel = at - sample * area;
        count = bdl_smaller(area - pixel, pixels.end - at);
        char *to = (char *)j->s.task.y.data +
                   ((sample * j->s.groups * j->s.filters + plane) * area + pixel) * j->s.size;
        j->s.transpose(planes, count, to, area, results, j->strip, false);
    }
}

static void filter_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    const bdl_convolution *task = &j->s.task;
    worker_memory *own = bdl_memory_of(j, worker);
    for (int64_t item = begin; item < end; item++) {
        const int64_t block = item / j->strips, group = block / j->blocks;
        const int64_t strip = group * j->strips + item % j->strips;
        const bdl_range lines = lines_of(j, block);
        const bdl_range pixels = {pixels_before(j, lines.begin), pixels_before(j, lines.end)};
        if (own->held != block) (j->s.side ? transform_squares : find_windows)(j, own, lines, group);
        own->held = block;

        const int64_t filter = item % j->strips * j->strip, plane = group * j->s.filters + filter;
        bdl_finish finish = {.out = own->results,
                             .bias = task->bias ? task->bias + plane * j->s.size : NULL,
                             .out_stride = j->strip,
                             .addend_stride = j->addend_stride,
                             .rectifies = task->rectifies};
        if (j->s.y_stride) {
            finish.out = (char *)task->y.data + (pixels.begin * j->s.y_stride + plane) * j->s.size;
            finish.out_stride = j->s.y_stride;
        }
        if (j->addend_stride)
            finish.addend = (char *)task->addend.data + (pixels.begin * j->addend_stride + plane) * j->s.size;
        if (j->s.side) multiply_squares(j, own, strip, lines, &finish);
        else multiply_directly(j, own, strip, pixels.end - pixels.begin, &finish);
        if (!j->s.y_stride)
            deliver_planes(j, own->results, pixels, plane, bdl_smaller(j->s.filters - filter, j->strip));
    }
}

bdl_status bdl_filter(bdl_call *call, bdl_convolution task) {
    job j;
    BDL_TRY(bdl_plan_filtering(call, &j, task));
    const int64_t strips = j.s.groups * j.strips;
    if (j.shared) bdl_parallel(call, strips * j.slices, j.sharing_nanoseconds, prepare_shared, &j);
    bdl_parallel(call, strips * j.blocks, j.nanoseconds, filter_blocks, &j);
    bdl_deliver(call, &j.s.given_y, &j.s.task.y);
    return BDL_OK;
}
