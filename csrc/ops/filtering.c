/* The output is cut into blocks of lines, and the filters into strips. A worker prepares a block's pixels once,
 * and multiplies them by each of its strips, a slice of the depth at a time.
 *
 * The algorithm and the slices depend on the shapes alone. Blocks don't affect a sum, so threads may. */
#include <stdlib.h>

#include "ops/product.h"
#include "ops/squares.h"
#include "ops/windows.h"

#define TUNE(name, value) (getenv(#name) ? atol(getenv(#name)) : value)
#define SLICE_DEPTH TUNE(SLICE_DEPTH, 512)
#define SLICE_PLANES TUNE(SLICE_PLANES, 64)
#define BLOCK_BYTES (TUNE(BLOCK_KB, 256) << 10)
#define FEWEST_PIXELS TUNE(FEWEST_PIXELS, 196)
#define MOST_PIXELS TUNE(MOST_PIXELS, 512)
#define SQUARES TUNE(SQUARES, 30)
#define MOST_SQUARES TUNE(MOST_SQUARES, 64)
#define SHARED_BYTES (TUNE(SHARED_KB, 3000) << 10)

enum { STRIP_BYTES = BDL_STRIP_PANELS * BDL_PANEL_BYTES };

typedef struct {
    int64_t held; /* the block that is prepared here */
    int64_t *row_offsets;
    char *staged, *pixels, *sums, *results, *packed, *filters;
    const char *rows;
} bench;

typedef struct {
    bdl_squares s;
    int64_t addend_stride;
    int64_t blocks, strips, strip;
    bool is_packed, stages;
    int64_t pitch, line_pitch; /* elements between pixels, and rows */
    int64_t runs, run, slice_runs, slice_run, slices, *run_offsets;
    bdl_points pixel_points, sum_points;
    int64_t filter_point_stride;
    int64_t slice_bytes; /* of prepared filters */
    char *shared;        /* all of them, or NULL if each worker prepares them as it goes */
    char *benches;
} job;

static bench *bench_of(const job *j, int worker) { return (bench *)(j->benches + worker * bdl_aligned_size(sizeof(bench))); }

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
    return (line / j->s.lines * j->s.task.down.count + line % j->s.lines * j->s.outputs) * j->s.task.across.count;
}

/* Notes where each pixel's window starts. */
static void find_windows(const job *j, bench *b, bdl_range lines, int64_t group) {
    const bdl_axis *down = &j->s.task.down, *across = &j->s.task.across;
    int64_t *offset = b->row_offsets, staged = 0;
    b->rows = j->stages ? b->staged : bdl_pixels_of(&j->s.task.x, j->s.x_stride, 0, group * j->s.planes).data;
    for (bdl_segment s = {.first_plane = group * j->s.planes, .planes = j->s.planes}; next_segment(j, &lines, &s);) {
        int64_t start = (s.sample * down->size + s.first * down->stride) * j->line_pitch;
        if (j->stages) {
            bdl_stage_segment(&j->s, b->staged + (start = staged) * j->s.size, &s, j->pitch);
            staged += bdl_staged_rows(&j->s, s.count) * j->line_pitch;
        }
        for (int64_t y = 0; y < s.count; y++, start += down->stride * j->line_pitch)
            for (int64_t x = 0; x < across->count; x++) *offset++ = start + x * across->stride * j->pitch;
    }
}

static void transform_squares(const job *j, bench *b, bdl_range lines, int64_t group) {
    bdl_points points = {b->pixels, j->pixel_points.point_stride, j->pixel_points.stride};
    for (bdl_segment s = {.first_plane = group * j->s.planes, .planes = j->s.planes}; next_segment(j, &lines, &s);)
        bdl_transform_segment(&j->s, &points, b->staged, &s);
}

/* ---- Filters ---- */

/* Slices are numbered through all strips, and strips through all groups. */
typedef struct {
    int64_t group, first_filter, filters, panels, first_run, runs, first_term, terms;
} slice;

static slice slice_at(const job *j, int64_t number) {
    const int64_t strip = number / j->slices, index = number % j->slices, parts = bdl_divide_up(j->run, j->slice_run);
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
    const int64_t depth = j->s.taps * j->s.planes, panel = s->group * j->s.task.weight.shape[1] + s->first_filter / j->s.line;
    const int64_t line = panel * depth + s->first_run * j->run + s->first_term;
    return (panels){(char *)j->s.task.weight.data + line * BDL_PANEL_BYTES, depth * j->s.line};
}

/* Such a slice has some planes of every tap. */
static void prepare_slice(const job *j, bench *b, char *to, const slice *s) {
    const bdl_view *weight = &j->s.task.weight;
    const int64_t planes = bdl_smaller(s->terms, j->s.planes), *stride = weight->strides;
    panels from = {j->s.side ? b->packed : to, j->s.taps * planes * j->s.line};
    if (j->is_packed) from = packed_slice(j, s);
    else {
        const int64_t first = s->group * stride[0] + s->first_filter * stride[1] + s->first_term * stride[2];
        j->s.pack((void *)from.data, from.stride, &(bdl_filters){(char *)weight->data + first * j->s.size,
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
        prepare_slice(j, bench_of(j, worker), j->shared + number * j->slice_bytes, &s);
    }
}

static const char *prepared(const job *j, bench *b, int64_t number, const slice *s) {
    if (j->shared) return j->shared + number * j->slice_bytes;
    prepare_slice(j, b, b->filters, s);
    return b->filters;
}

/* The slice that a worker is likely to need next. */
static int64_t following(const job *j, int64_t number) {
    const int64_t in_group = j->strips * j->slices;
    return (number + 1) % in_group ? number + 1 : number + 1 - in_group;
}

/* ---- Products ---- */

static void multiply_directly(const job *j, bench *b, int64_t strip, int64_t pixels, const bdl_finish *whole) {
    for (int64_t index = 0, number = strip * j->slices; index < j->slices; index++, number++) {
        const slice s = slice_at(j, number), next = slice_at(j, following(j, number));
        panels own, upcoming = {0};
        if (j->is_packed) {
            own = packed_slice(j, &s), upcoming = packed_slice(j, &next);
        } else {
            own = (panels){prepared(j, b, number, &s), s.runs * s.terms * j->s.line};
            if (j->shared)
                upcoming = (panels){j->shared + following(j, number) * j->slice_bytes, next.runs * next.terms * j->s.line};
        }
        bdl_finish finish = *whole;
        if (index > 0) finish.bias = NULL, finish.addend = finish.out, finish.addend_stride = finish.out_stride;
        finish.rectifies &= index == j->slices - 1;
        j->s.multiply(&(bdl_panel_product){.rows = pixels,
                                         .columns = s.filters,
                                         .a = {(char *)b->rows + s.first_term * j->s.size, 0, b->row_offsets},
                                         .runs = s.runs,
                                         .run = s.terms,
 .step = 1,
                                         .run_offsets = j->run_offsets + s.first_run,
                                         .panels = own.data,
                                         .panel_stride = own.stride,
                                         .finish = finish,
                                         .upcoming = upcoming.data,
                                         .upcoming_panels = upcoming.data ? next.panels : 0,
                                         .upcoming_stride = upcoming.stride});
    }
}

static void multiply_at_points(const job *j, bench *b, int64_t number, int64_t squares) {
    const slice s = slice_at(j, number), next = slice_at(j, following(j, number));
    const char *filters = prepared(j, b, number, &s);
    const panels stored = j->is_packed ? packed_slice(j, &next) : (panels){0};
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
        p.a.data = b->pixels + point * j->pixel_points.point_stride * j->s.size;
        p.panels = filters + point * point_bytes;
        p.finish.out = b->sums + point * j->sum_points.point_stride * j->s.size;
        p.finish.addend = s.first_term ? p.finish.out : NULL;
        p.upcoming_panels = 0;
        if (j->shared) {
            p.upcoming = point + 1 < points ? (char *)p.panels + point_bytes : j->shared + following(j, number) * j->slice_bytes;
            p.upcoming_panels = s.panels, p.upcoming_stride = p.panel_stride;
        } else if (stored.data) { /* each point takes its share of the next slice's taps */
            const int64_t each = bdl_divide_up(j->s.taps * BDL_STRIP_PANELS, points) > 1 ? BDL_STRIP_PANELS : 1;
            const int64_t tap = point * each / BDL_STRIP_PANELS, panel = point * each % BDL_STRIP_PANELS;
            if (tap < j->s.taps && panel < next.panels) {
                p.upcoming = stored.data + panel * stored.stride * j->s.size + tap * j->s.planes * BDL_PANEL_BYTES;
                p.upcoming_panels = bdl_smaller(each, next.panels), p.upcoming_stride = stored.stride;
            }
        }
        j->s.multiply(&p);
    }
}

static void multiply_squares(const job *j, bench *b, int64_t strip, bdl_range lines, const bdl_finish *whole) {
    const bdl_axis *down = &j->s.task.down, *across = &j->s.task.across;
    for (int64_t index = 0; index < j->slices; index++)
        multiply_at_points(j, b, strip * j->slices + index, (lines.end - lines.begin) * j->s.squares);
    bdl_transform t = {j->s.side, (int)down->kernel, j->sum_points, j->s.squares, slice_at(j, strip * j->slices).filters};
    t.points.data = b->sums;
    bdl_finish finish = *whole;
    for (int64_t line = lines.begin; line < lines.end; line++) {
        const int64_t height = bdl_smaller(down->count - line % j->s.lines * j->s.outputs, j->s.outputs);
        j->s.transform_sums(&t, &finish, height, across->count);
        t.points.data = (char *)t.points.data + j->s.squares * j->strip * j->s.size;
        finish.out = (char *)finish.out + height * across->count * finish.out_stride * j->s.size;
        if (finish.addend) finish.addend = (char *)finish.addend + height * across->count * finish.addend_stride * j->s.size;
    }
}

/* From channels-last results to a contiguous output. */
static void deliver_planes(const job *j, const char *results, bdl_range pixels, int64_t plane, int64_t planes) {
    const int64_t area = j->s.task.down.count * j->s.task.across.count;
    for (int64_t at = pixels.begin, count; at < pixels.end; at += count, results += count * j->strip * j->s.size) {
        const int64_t sample = at / area, pixel = at - sample * area;
        count = bdl_smaller(area - pixel, pixels.end - at);
        char *to = (char *)j->s.task.y.data + ((sample * j->s.groups * j->s.filters + plane) * area + pixel) * j->s.size;
        j->s.transpose(planes, count, to, area, results, j->strip, false);
    }
}

static void filter_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    const bdl_convolution *task = &j->s.task;
    bench *b = bench_of(j, worker);
    for (int64_t item = begin; item < end; item++) {
        const int64_t block = item / j->strips, group = block / j->blocks, strip = group * j->strips + item % j->strips;
        const bdl_range lines = lines_of(j, block), pixels = {pixels_before(j, lines.begin), pixels_before(j, lines.end)};
        if (b->held != block) (j->s.side ? transform_squares : find_windows)(j, b, lines, group);
        b->held = block;

        const int64_t filter = item % j->strips * j->strip, plane = group * j->s.filters + filter;
        bdl_finish finish = {b->results, NULL, task->bias ? task->bias + plane * j->s.size : NULL, j->strip, j->addend_stride, task->rectifies};
        if (j->s.y_stride) finish.out = (char *)task->y.data + (pixels.begin * j->s.y_stride + plane) * j->s.size, finish.out_stride = j->s.y_stride;
        if (j->addend_stride) finish.addend = (char *)task->addend.data + (pixels.begin * j->addend_stride + plane) * j->s.size;
        if (j->s.side) multiply_squares(j, b, strip, lines, &finish);
        else multiply_directly(j, b, strip, pixels.end - pixels.begin, &finish);
        if (!j->s.y_stride) deliver_planes(j, b->results, pixels, plane, bdl_smaller(j->s.filters - filter, j->strip));
    }
}

/* ---- Planning ---- */

/* Filters that are packed here come in slices of planes, since those lie together in the weight. */
static void cut_depth(job *j) {
    const bool by_planes = j->s.side || (!j->is_packed && j->s.taps * j->s.planes > SLICE_DEPTH);
    const bool joins_taps = !by_planes && j->pitch == j->s.planes;
    j->run = joins_taps ? j->s.task.across.kernel * j->s.planes : j->s.planes;
    j->runs = j->s.taps * j->s.planes / j->run;
    if (by_planes) {
        const int64_t most = j->s.side ? SLICE_PLANES : SLICE_DEPTH / j->s.taps;
        j->slice_runs = j->runs, j->slice_run = bdl_smaller(bdl_round_up(bdl_even_part(j->s.planes, most), 16), j->s.planes);
    } else {
        j->slice_run = bdl_even_part(j->run, SLICE_DEPTH), j->slice_runs = bdl_even_part(j->runs, SLICE_DEPTH / j->run);
    }
    j->slices = bdl_divide_up(j->runs, j->slice_runs) * bdl_divide_up(j->run, j->slice_run);
    j->filter_point_stride = (BDL_STRIP_PANELS * j->slice_run + 1) * j->s.line;
    j->slice_bytes = j->s.side ? j->s.side * j->s.side * j->filter_point_stride * j->s.size : j->slice_runs * j->slice_run * STRIP_BYTES;
}

/* Workers share out whichever is larger, the pixels or the filters, and each reads all of the other. */
static void cut_lines(job *j, int workers) {
    const int64_t lines = j->s.samples * j->s.lines, all = lines * j->s.squares;
    const int64_t pixel_bytes = j->s.planes * j->s.size * bdl_smaller(j->s.task.down.stride * j->s.task.across.stride, j->stages ? 4 : j->s.taps);
    int64_t most = bdl_larger(bdl_smaller(BLOCK_BYTES / pixel_bytes, MOST_PIXELS), FEWEST_PIXELS);
    if (j->s.side) most = j->strips * j->slices * j->slice_bytes <= SHARED_BYTES ? SQUARES : MOST_SQUARES;
    j->blocks = bdl_divide_up(all, most);
    const bool has_few_filters = j->strips % workers && j->strips < 4 * workers;
    if (j->blocks > 1 || has_few_filters || all > j->s.filters * (j->s.side ? 1 : j->s.taps)) j->blocks = bdl_round_up(j->blocks, workers);
    j->blocks = bdl_smaller(j->blocks, lines);
}

static bdl_points points_of(const job *j, int64_t rows, int64_t columns) {
    const int64_t stride = bdl_round_up(columns, j->s.line);
    return (bdl_points){NULL, bdl_odd_lines(&j->s, rows * stride), stride};
}

static bdl_status take_benches(bdl_call *call, job *j, int workers) {
    const int64_t lines = bdl_divide_up(j->s.samples * j->s.lines, j->blocks), squares = lines * j->s.squares;
    const int64_t segments = j->s.side ? 1 : bdl_smaller(lines, lines / j->s.lines + 2), points = j->s.side * j->s.side;
    const int64_t rows = j->s.side ? bdl_staged_rows(&j->s, bdl_smaller(lines, j->s.lines)) : lines * j->s.task.down.stride + segments * j->s.task.down.kernel;
    const int64_t pixels = lines * j->s.outputs * j->s.task.across.count, slices = j->s.groups * j->strips * j->slices;
    const bool prepares = j->s.side || !j->is_packed;
    j->pixel_points = points_of(j, squares, j->s.planes);
    j->sum_points = points_of(j, squares, j->strip);
    if (prepares && j->blocks > workers && (!j->s.side || j->strips * j->slices * j->slice_bytes <= SHARED_BYTES))
        BDL_TRY(bdl_scratch(call, slices, j->slice_bytes, (void **)&j->shared));
    BDL_TRY(bdl_scratch(call, j->runs, sizeof(int64_t), (void **)&j->run_offsets));
    BDL_TRY(bdl_scratch(call, workers, (int64_t)bdl_aligned_size(sizeof(bench)), (void **)&j->benches));
    for (int worker = 0; worker < workers; worker++) {
        bench b = {.held = -1};
        BDL_TRY(bdl_scratch(call, j->s.side ? 0 : pixels, sizeof(int64_t), (void **)&b.row_offsets));
        BDL_TRY(bdl_scratch(call, j->stages ? rows * j->line_pitch + j->s.line : 0, j->s.size, (void **)&b.staged));
        BDL_TRY(bdl_scratch(call, points, j->pixel_points.point_stride * j->s.size, (void **)&b.pixels));
        BDL_TRY(bdl_scratch(call, points, j->sum_points.point_stride * j->s.size, (void **)&b.sums));
        BDL_TRY(bdl_scratch(call, j->s.y_stride ? 0 : pixels, STRIP_BYTES, (void **)&b.results));
        BDL_TRY(bdl_scratch(call, j->s.side && !j->is_packed ? j->s.taps * j->slice_run : 0, STRIP_BYTES, (void **)&b.packed));
        BDL_TRY(bdl_scratch(call, prepares && !j->shared, j->slice_bytes, (void **)&b.filters));
        if (!call->dry) *bench_of(j, worker) = b;
    }
    const int64_t in_row = j->runs / j->s.task.down.kernel;
    for (int64_t run = 0; !call->dry && run < j->runs; run++)
        j->run_offsets[run] = run / in_row * j->line_pitch + run % in_row * j->pitch;
    return BDL_OK;
}

bdl_status bdl_filter(bdl_call *call, bdl_convolution task) {
    enum { READING_COST = 8 }; /* of a weight, in multiply-adds */
    job j = {.is_packed = task.weight.ndim == 6};
    bdl_squares *s = &j.s;
    if (task.addend.ndim) BDL_TRY(bdl_make_channels_last(call, &task.addend, true));
    j.addend_stride = task.addend.ndim ? bdl_pixel_stride(&task.addend) : 0;
    BDL_TRY(bdl_plan_squares(call, s, &task, false));
    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    j.strip = STRIP_BYTES / s->size, j.strips = bdl_divide_up(s->filters, j.strip);
    j.stages = s->side || !s->x_stride || down->before || down->after || across->before || across->after;
    j.pitch = j.stages ? s->planes : s->x_stride;
    j.line_pitch = (j.stages ? s->staged_line : across->size) * j.pitch;
    cut_depth(&j);
    const double reading = (double)bdl_count(&task.weight) * READING_COST, nanoseconds = bdl_product_time(call, s->work + reading);
    const int workers = bdl_workers(call, nanoseconds);
    cut_lines(&j, workers);
    BDL_TRY(take_benches(call, &j, workers));
    const int64_t strips = s->groups * j.strips;
    const double preparing = bdl_product_time(call, reading * (s->side ? 4 : 2));
    if (j.shared) bdl_parallel(call, strips * j.slices, workers > 1 ? preparing : 0, prepare_shared, &j);
    bdl_parallel(call, strips * j.blocks, nanoseconds, filter_blocks, &j);
    bdl_deliver(call, &s->given_y, &s->task.y);
    return BDL_OK;
}
