/* The output is cut into blocks of lines, and the filters into strips. A worker prepares a block's pixels once,
 * and multiplies them by each of its strips, a slice of the depth at a time. A line is one row of the output or,
 * with Winograd's algorithm, one row of squares.
 *
 * The algorithm and the slices depend on the shapes alone. Blocks don't affect a sum, so threads may. */
#include "ops/filtering.h"

#include <stdlib.h>

#include "kernels/copy.h"
#include "kernels/staging.h"
#include "kernels/winograd.h"
#include "ops/product.h"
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
    bdl_filtering task;
    int64_t size, samples, groups, planes, filters, taps;
    int64_t x_stride, y_stride, addend_stride; /* between pixels; 0 for a contiguous image */
    int side, outputs;                         /* of a square; 0 and 1 without Winograd's algorithm */
    int64_t lines, squares;                    /* of a sample, and of a line */
    int64_t blocks, strips, strip;
    bool is_packed, stages;
    int64_t staged_line, pitch, line_pitch; /* pixels in a staged row; elements between pixels, and rows */
    int64_t runs, run, slice_runs, slice_run, slices, *run_offsets;
    bdl_points pixel_points, sum_points, filter_points;
    int64_t slice_bytes; /* of prepared filters */
    char *shared;        /* all of them, or NULL if each worker prepares them as it goes */
    char *benches;
    bdl_staging_kernel *stage;
    bdl_filter_kernel *pack;
    bdl_panel_kernel *multiply;
    bdl_transpose_kernel *transpose;
    bdl_pixel_transform *transform_pixels;
    bdl_filter_transform *transform_filters;
    bdl_sum_transform *transform_sums;
} job;

static bench *bench_of(const job *j, int worker) { return (bench *)(j->benches + worker * bdl_aligned_size(sizeof(bench))); }
static int64_t panel_line(const job *j) { return BDL_PANEL_BYTES / j->size; }

/* ---- Blocks ---- */

static bdl_range lines_of(const job *j, int64_t block) {
    const int64_t all = j->samples * j->lines, each = all / j->blocks, extra = all % j->blocks;
    block %= j->blocks;
    const int64_t begin = block * each + bdl_smaller(block, extra);
    return (bdl_range){begin, begin + each + (block < extra)};
}

/* The part of a block that lies in one sample. */
typedef struct {
    int64_t sample, first, count;
} segment;

static bool next_segment(const job *j, bdl_range *lines, segment *s) {
    s->sample = lines->begin / j->lines, s->first = lines->begin - s->sample * j->lines;
    lines->begin += s->count = bdl_smaller(j->lines - s->first, lines->end - lines->begin);
    return s->count > 0;
}

/* How many pixels of the output come before a line. */
static int64_t pixels_before(const job *j, int64_t line) {
    return (line / j->lines * j->task.down.count + line % j->lines * j->outputs) * j->task.across.count;
}

static char *first_plane(const job *j, int64_t sample, int64_t group) {
    const int64_t *stride = j->task.x.strides;
    return (char *)j->task.x.data + (sample * stride[0] + group * j->planes * stride[1]) * j->size;
}

static int64_t staged_rows(const job *j, int64_t lines) {
    return (lines * j->outputs - 1) * j->task.down.stride + j->task.down.kernel;
}

static void stage_segment(const job *j, char *to, const segment *s, int64_t group) {
    const bdl_axis *down = &j->task.down, *across = &j->task.across;
    char *from = first_plane(j, s->sample, group);
    j->stage(&(bdl_staging){.to = to,
                            .from = j->x_stride ? (bdl_pixels){from, j->x_stride, 1}
                                                : (bdl_pixels){from, 1, down->size * across->size},
                            .planes = j->planes,
                            .height = down->size,
                            .width = across->size,
                            .top = s->first * j->outputs * down->stride - down->before,
                            .rows = staged_rows(j, s->count),
                            .left = across->before,
                            .line = j->staged_line});
}

/* Notes where each pixel's window starts. */
static void find_windows(const job *j, bench *b, bdl_range lines, int64_t group) {
    const bdl_axis *down = &j->task.down, *across = &j->task.across;
    int64_t *offset = b->row_offsets, staged = 0;
    b->rows = j->stages ? b->staged : first_plane(j, 0, group);
    for (segment s; next_segment(j, &lines, &s);) {
        int64_t start = (s.sample * down->size + s.first * down->stride) * j->line_pitch;
        if (j->stages) {
            stage_segment(j, b->staged + (start = staged) * j->size, &s, group);
            staged += staged_rows(j, s.count) * j->line_pitch;
        }
        for (int64_t y = 0; y < s.count; y++, start += down->stride * j->line_pitch)
            for (int64_t x = 0; x < across->count; x++) *offset++ = start + x * across->stride * j->pitch;
    }
}

static void transform_squares(const job *j, bench *b, bdl_range lines, int64_t group) {
    bdl_transform t = {j->side, (int)j->task.down.kernel, j->pixel_points, j->squares, j->planes};
    t.points.data = b->pixels;
    for (segment s; next_segment(j, &lines, &s);) {
        stage_segment(j, b->staged, &s, group);
        for (int64_t line = 0; line < s.count; line++) {
            j->transform_pixels(&t, b->staged + line * j->outputs * j->line_pitch * j->size, j->line_pitch);
            t.points.data = (char *)t.points.data + j->squares * t.points.stride * j->size;
        }
    }
}

/* ---- Filters ---- */

/* Slices are numbered through all strips, and strips through all groups. */
typedef struct {
    int64_t group, first_filter, filters, panels, first_run, runs, first_term, terms;
} slice;

static slice slice_at(const job *j, int64_t number) {
    const int64_t strip = number / j->slices, index = number % j->slices, parts = bdl_divide_up(j->run, j->slice_run);
    slice s = {.group = strip / j->strips, .first_filter = strip % j->strips * j->strip};
    s.filters = bdl_smaller(j->filters - s.first_filter, j->strip);
    s.panels = bdl_divide_up(s.filters, panel_line(j));
    s.first_run = index / parts * j->slice_runs, s.runs = bdl_smaller(j->runs - s.first_run, j->slice_runs);
    s.first_term = index % parts * j->slice_run, s.terms = bdl_smaller(j->run - s.first_term, j->slice_run);
    return s;
}

typedef struct {
    const char *data;
    int64_t stride;
} panels;

static panels packed_slice(const job *j, const slice *s) {
    const int64_t depth = j->taps * j->planes, panel = s->group * j->task.weight.shape[1] + s->first_filter / panel_line(j);
    const int64_t line = panel * depth + s->first_run * j->run + s->first_term;
    return (panels){(char *)j->task.weight.data + line * BDL_PANEL_BYTES, depth * panel_line(j)};
}

/* Such a slice has some planes of every tap. */
static void prepare_slice(const job *j, bench *b, char *to, const slice *s) {
    const bdl_view *weight = &j->task.weight;
    const int64_t planes = bdl_smaller(s->terms, j->planes), *stride = weight->strides;
    panels from = {j->side ? b->packed : to, j->taps * planes * panel_line(j)};
    if (j->is_packed) from = packed_slice(j, s);
    else {
        const int64_t first = s->group * stride[0] + s->first_filter * stride[1] + s->first_term * stride[2];
        j->pack((void *)from.data, &(bdl_filters){(char *)weight->data + first * j->size,
                                                  {s->filters, planes, weight->shape[3], weight->shape[4]},
                                                  {stride[1], stride[2], stride[3], stride[4]}});
    }
    if (!j->side) return;
    const bdl_points points = {to, j->filter_points.point_stride, planes * panel_line(j)};
    j->transform_filters(&(bdl_transform){j->side, (int)j->task.down.kernel, points, s->panels, planes}, from.data,
                         from.stride, (j->is_packed ? j->planes : planes) * panel_line(j));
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
            own = (panels){prepared(j, b, number, &s), s.runs * s.terms * panel_line(j)};
            if (j->shared)
                upcoming = (panels){j->shared + following(j, number) * j->slice_bytes, next.runs * next.terms * panel_line(j)};
        }
        bdl_finish finish = *whole;
        if (index > 0) finish.bias = NULL, finish.addend = finish.out, finish.addend_stride = finish.out_stride;
        finish.rectifies &= index == j->slices - 1;
        j->multiply(&(bdl_panel_product){.rows = pixels,
                                         .columns = s.filters,
                                         .a = {(char *)b->rows + s.first_term * j->size, 0, b->row_offsets},
                                         .runs = s.runs,
                                         .run = s.terms,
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
    const int64_t points = j->side * j->side, point_bytes = j->filter_points.point_stride * j->size;
    bdl_panel_product p = {.rows = squares,
                           .columns = bdl_round_up(s.filters, panel_line(j)),
                           .a.stride = j->pixel_points.stride,
                           .runs = 1,
                           .run = s.terms,
                           .run_offsets = &s.first_term,
                           .panel_stride = s.terms * panel_line(j),
                           .finish = {.out_stride = j->strip, .addend_stride = j->strip}};
    for (int64_t point = 0; point < points; point++) {
        p.a.data = b->pixels + point * j->pixel_points.point_stride * j->size;
        p.panels = filters + point * point_bytes;
        p.finish.out = b->sums + point * j->sum_points.point_stride * j->size;
        p.finish.addend = s.first_term ? p.finish.out : NULL;
        p.upcoming_panels = 0;
        if (j->shared) {
            p.upcoming = point + 1 < points ? (char *)p.panels + point_bytes : j->shared + following(j, number) * j->slice_bytes;
            p.upcoming_panels = s.panels, p.upcoming_stride = p.panel_stride;
        } else if (stored.data) { /* each point takes its share of the next slice's taps */
            const int64_t each = bdl_divide_up(j->taps * BDL_STRIP_PANELS, points) > 1 ? BDL_STRIP_PANELS : 1;
            const int64_t tap = point * each / BDL_STRIP_PANELS, panel = point * each % BDL_STRIP_PANELS;
            if (tap < j->taps && panel < next.panels) {
                p.upcoming = stored.data + panel * stored.stride * j->size + tap * j->planes * BDL_PANEL_BYTES;
                p.upcoming_panels = bdl_smaller(each, next.panels), p.upcoming_stride = stored.stride;
            }
        }
        j->multiply(&p);
    }
}

static void multiply_squares(const job *j, bench *b, int64_t strip, bdl_range lines, const bdl_finish *whole) {
    const bdl_axis *down = &j->task.down, *across = &j->task.across;
    for (int64_t index = 0; index < j->slices; index++)
        multiply_at_points(j, b, strip * j->slices + index, (lines.end - lines.begin) * j->squares);
    bdl_transform t = {j->side, (int)down->kernel, j->sum_points, j->squares, slice_at(j, strip * j->slices).filters};
    t.points.data = b->sums;
    bdl_finish finish = *whole;
    for (int64_t line = lines.begin; line < lines.end; line++) {
        const int64_t height = bdl_smaller(down->count - line % j->lines * j->outputs, j->outputs);
        j->transform_sums(&t, &finish, height, across->count);
        t.points.data = (char *)t.points.data + j->squares * j->strip * j->size;
        finish.out = (char *)finish.out + height * across->count * finish.out_stride * j->size;
        if (finish.addend) finish.addend = (char *)finish.addend + height * across->count * finish.addend_stride * j->size;
    }
}

/* From channels-last results to a contiguous output. */
static void deliver_planes(const job *j, const char *results, bdl_range pixels, int64_t plane, int64_t planes) {
    const int64_t area = j->task.down.count * j->task.across.count;
    for (int64_t at = pixels.begin, count; at < pixels.end; at += count, results += count * j->strip * j->size) {
        const int64_t sample = at / area, pixel = at - sample * area;
        count = bdl_smaller(area - pixel, pixels.end - at);
        char *to = (char *)j->task.y.data + ((sample * j->groups * j->filters + plane) * area + pixel) * j->size;
        j->transpose(planes, count, to, area, results, j->strip, false);
    }
}

static void filter_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    const bdl_filtering *task = &j->task;
    bench *b = bench_of(j, worker);
    for (int64_t item = begin; item < end; item++) {
        const int64_t block = item / j->strips, group = block / j->blocks, strip = group * j->strips + item % j->strips;
        const bdl_range lines = lines_of(j, block), pixels = {pixels_before(j, lines.begin), pixels_before(j, lines.end)};
        if (b->held != block) (j->side ? transform_squares : find_windows)(j, b, lines, group);
        b->held = block;

        const int64_t filter = item % j->strips * j->strip, plane = group * j->filters + filter;
        bdl_finish finish = {b->results, NULL, task->bias ? task->bias + plane * j->size : NULL, j->strip, j->addend_stride, task->rectifies};
        if (j->y_stride) finish.out = (char *)task->y.data + (pixels.begin * j->y_stride + plane) * j->size, finish.out_stride = j->y_stride;
        if (j->addend_stride) finish.addend = (char *)task->addend.data + (pixels.begin * j->addend_stride + plane) * j->size;
        if (j->side) multiply_squares(j, b, strip, lines, &finish);
        else multiply_directly(j, b, strip, pixels.end - pixels.begin, &finish);
        if (!j->y_stride) deliver_planes(j, b->results, pixels, plane, bdl_smaller(j->filters - filter, j->strip));
    }
}

/* ---- Planning ---- */

/* In multiply-adds. A transform costs about this many for each value that it writes or reads. */
static double work_with(const job *j, int side) {
    const double PIXEL_COST = TUNE(PIXEL_COST, 7), FILTER_COST = TUNE(FILTER_COST, 7);
    const bdl_axis *down = &j->task.down, *across = &j->task.across;
    const double planes = (double)j->planes, filters = (double)bdl_round_up(j->filters, panel_line(j));
    if (!side) return (double)j->samples * (double)(down->count * across->count) * (double)j->taps * planes * filters;
    const int64_t outputs = side - down->kernel + 1;
    const int64_t squares = j->samples * bdl_divide_up(down->count, outputs) * bdl_divide_up(across->count, outputs);
    const double rounds = (double)bdl_divide_up(squares, MOST_SQUARES);
    return side * side * ((double)squares * (planes * filters + PIXEL_COST * (planes + filters)) + rounds * FILTER_COST * planes * filters);
}

static void choose_algorithm(job *j) {
    enum { FEWEST_PLANES = 16 };
    const bdl_axis *down = &j->task.down, *across = &j->task.across;
    const bool may = j->task.reassociates && down->stride == 1 && across->stride == 1 && down->kernel == across->kernel && j->planes >= FEWEST_PLANES;
    for (int side = 4; may && side <= 6; side += 2)
        if ((down->kernel == 3 || (down->kernel == 5 && side == 6)) && work_with(j, side) < work_with(j, j->side)) j->side = side;
    j->outputs = j->side ? j->side - (int)down->kernel + 1 : 1;
    j->lines = bdl_divide_up(down->count, j->outputs);
    j->squares = bdl_divide_up(across->count, j->outputs);

    j->stages = j->side || !j->x_stride || down->before || down->after || across->before || across->after;
    j->staged_line = bdl_larger((j->squares * j->outputs - 1) * across->stride + across->kernel, across->before + across->size);
    j->pitch = j->stages ? j->planes : j->x_stride;
    j->line_pitch = (j->stages ? j->staged_line : across->size) * j->pitch;
}

/* Filters that are packed here come in slices of planes, since those lie together in the weight. */
static void cut_depth(job *j) {
    const bool by_planes = j->side || (!j->is_packed && j->taps * j->planes > SLICE_DEPTH);
    const bool joins_taps = !by_planes && j->pitch == j->planes;
    j->run = joins_taps ? j->task.across.kernel * j->planes : j->planes;
    j->runs = j->taps * j->planes / j->run;
    if (by_planes) {
        const int64_t most = j->side ? SLICE_PLANES : SLICE_DEPTH / j->taps;
        j->slice_runs = j->runs, j->slice_run = bdl_smaller(bdl_round_up(bdl_even_part(j->planes, most), 16), j->planes);
    } else {
        j->slice_run = bdl_even_part(j->run, SLICE_DEPTH), j->slice_runs = bdl_even_part(j->runs, SLICE_DEPTH / j->run);
    }
    j->slices = bdl_divide_up(j->runs, j->slice_runs) * bdl_divide_up(j->run, j->slice_run);
    j->filter_points.point_stride = (BDL_STRIP_PANELS * j->slice_run + 1) * panel_line(j);
    j->slice_bytes = j->side ? j->side * j->side * j->filter_points.point_stride * j->size : j->slice_runs * j->slice_run * STRIP_BYTES;
}

/* Workers share out whichever is larger, the pixels or the filters, and each reads all of the other. */
static void cut_lines(job *j, int workers) {
    const int64_t lines = j->samples * j->lines, all = lines * j->squares;
    const int64_t pixel_bytes = j->planes * j->size * bdl_smaller(j->task.down.stride * j->task.across.stride, j->stages ? 4 : j->taps);
    int64_t most = bdl_larger(bdl_smaller(BLOCK_BYTES / pixel_bytes, MOST_PIXELS), FEWEST_PIXELS);
    if (j->side) most = j->strips * j->slices * j->slice_bytes <= SHARED_BYTES ? SQUARES : MOST_SQUARES;
    j->blocks = bdl_divide_up(all, most);
    const bool has_few_filters = j->strips % workers && j->strips < 4 * workers;
    if (j->blocks > 1 || has_few_filters || all > j->filters * (j->side ? 1 : j->taps)) j->blocks = bdl_round_up(j->blocks, workers);
    j->blocks = bdl_smaller(j->blocks, lines);
}

/* An odd number of cache lines, which spreads the points over the cache's sets. */
static bdl_points points_of(const job *j, int64_t rows, int64_t columns) {
    const int64_t stride = bdl_round_up(columns, panel_line(j));
    return (bdl_points){NULL, rows * stride | panel_line(j), stride};
}

static bdl_status take_benches(bdl_call *call, job *j, int workers) {
    const int64_t lines = bdl_divide_up(j->samples * j->lines, j->blocks), squares = lines * j->squares;
    const int64_t segments = j->side ? 1 : bdl_smaller(lines, lines / j->lines + 2), points = j->side * j->side;
    const int64_t rows = j->side ? staged_rows(j, bdl_smaller(lines, j->lines)) : lines * j->task.down.stride + segments * j->task.down.kernel;
    const int64_t pixels = lines * j->outputs * j->task.across.count, slices = j->groups * j->strips * j->slices;
    const bool prepares = j->side || !j->is_packed;
    j->pixel_points = points_of(j, squares, j->planes);
    j->sum_points = points_of(j, squares, j->strip);
    if (prepares && j->blocks > workers && (!j->side || j->strips * j->slices * j->slice_bytes <= SHARED_BYTES))
        BDL_TRY(bdl_scratch(call, slices, j->slice_bytes, (void **)&j->shared));
    BDL_TRY(bdl_scratch(call, j->runs, sizeof(int64_t), (void **)&j->run_offsets));
    BDL_TRY(bdl_scratch(call, workers, (int64_t)bdl_aligned_size(sizeof(bench)), (void **)&j->benches));
    for (int worker = 0; worker < workers; worker++) {
        bench b = {.held = -1};
        BDL_TRY(bdl_scratch(call, j->side ? 0 : pixels, sizeof(int64_t), (void **)&b.row_offsets));
        BDL_TRY(bdl_scratch(call, j->stages ? rows * j->line_pitch + panel_line(j) : 0, j->size, (void **)&b.staged));
        BDL_TRY(bdl_scratch(call, points, j->pixel_points.point_stride * j->size, (void **)&b.pixels));
        BDL_TRY(bdl_scratch(call, points, j->sum_points.point_stride * j->size, (void **)&b.sums));
        BDL_TRY(bdl_scratch(call, j->y_stride ? 0 : pixels, STRIP_BYTES, (void **)&b.results));
        BDL_TRY(bdl_scratch(call, j->side && !j->is_packed ? j->taps * j->slice_run : 0, STRIP_BYTES, (void **)&b.packed));
        BDL_TRY(bdl_scratch(call, prepares && !j->shared, j->slice_bytes, (void **)&b.filters));
        if (!call->dry) *bench_of(j, worker) = b;
    }
    const int64_t in_row = j->runs / j->task.down.kernel;
    for (int64_t run = 0; !call->dry && run < j->runs; run++)
        j->run_offsets[run] = run / in_row * j->line_pitch + run % in_row * j->pitch;
    return BDL_OK;
}

int64_t bdl_pixel_stride(const bdl_view *image) {
    const int64_t *n = image->shape, *step = image->strides;
    bdl_view pixels = {image->data, image->dtype, 3, {n[0], n[2], n[3]}, {step[0], step[2], step[3]}};
    if ((n[1] > 1 && step[1] != 1) || !bdl_reshape(&pixels, &pixels, 1, (int64_t[]){n[0] * n[2] * n[3]})) return 0;
    return pixels.shape[0] == 1 ? n[1] : pixels.strides[0] >= n[1] ? pixels.strides[0] : 0;
}

bdl_status bdl_make_channels_last(bdl_call *call, bdl_view *image, bool keeps) {
    if (bdl_pixel_stride(image)) return BDL_OK;
    const int64_t *n = image->shape;
    bdl_view last = {NULL, image->dtype, 4, {n[0], n[1], n[2], n[3]}, {n[1] * n[2] * n[3], 1, n[1] * n[3], n[1]}};
    BDL_TRY(bdl_scratch(call, bdl_count(image), bdl_item_size(image->dtype), &last.data));
    if (keeps) bdl_copy_view(call, &last, image);
    *image = last;
    return BDL_OK;
}

static bdl_status read_layouts(bdl_call *call, job *j) {
    bdl_filtering *task = &j->task;
    if (!bdl_is_contiguous(&task->x)) BDL_TRY(bdl_make_channels_last(call, &task->x, true));
    if (!bdl_is_contiguous(&task->y)) BDL_TRY(bdl_make_channels_last(call, &task->y, false));
    if (task->addend.ndim) BDL_TRY(bdl_make_channels_last(call, &task->addend, true));
    j->x_stride = bdl_pixel_stride(&task->x), j->y_stride = bdl_pixel_stride(&task->y);
    j->addend_stride = task->addend.ndim ? bdl_pixel_stride(&task->addend) : 0;
    return BDL_OK;
}

bdl_status bdl_filter(bdl_call *call, const bdl_filtering *task) {
    const bdl_axis *down = &task->down, *across = &task->across;
    job j = {.task = *task,
             .size = bdl_item_size(call->dtype),
             .samples = task->x.shape[0],
             .groups = task->weight.shape[0],
             .planes = task->x.shape[1] / task->weight.shape[0],
             .filters = task->y.shape[1] / task->weight.shape[0],
             .taps = down->kernel * across->kernel,
             .is_packed = task->weight.ndim == 6,
             .stage = BDL_KERNEL(call, stage),
             .pack = BDL_KERNEL(call, pack_filters),
             .multiply = BDL_KERNEL(call, multiply_panels),
             .transpose = BDL_KERNEL(call, transpose),
             .transform_pixels = BDL_KERNEL(call, transform_pixels),
             .transform_filters = BDL_KERNEL(call, transform_filters),
             .transform_sums = BDL_KERNEL(call, transform_sums)};
    /* Sizes that pass this can't overflow below. */
    const double height = (double)(down->before + down->size + down->after + down->stride + 6);
    const double width = (double)(across->before + across->size + across->after + across->stride + 6);
    if ((double)j.samples * height * width * (double)(j.planes + j.filters) > (double)(BDL_MAX_SIZE >> 10))
        return bdl_fail(call, BDL_ERROR_MEMORY, "the scratch memory that it needs is too large");
    j.strip = STRIP_BYTES / j.size, j.strips = bdl_divide_up(j.filters, j.strip);
    BDL_TRY(read_layouts(call, &j));
    choose_algorithm(&j);
    cut_depth(&j);
    const double reading = (double)bdl_count(&task->weight) * 8;
    const double nanoseconds = bdl_product_time(call, (double)j.groups * work_with(&j, j.side) + reading);
    const int workers = bdl_workers(call, nanoseconds);
    cut_lines(&j, workers);
    BDL_TRY(take_benches(call, &j, workers));
    const int64_t strips = j.groups * j.strips;
    if (j.shared) bdl_parallel(call, strips * j.slices, bdl_product_time(call, reading * (j.side ? 4 : 2)) * (workers > 1), prepare_shared, &j);
    bdl_parallel(call, strips * j.blocks, nanoseconds, filter_blocks, &j);
    bdl_deliver(call, &task->y, &j.task.y);
    return BDL_OK;
}
