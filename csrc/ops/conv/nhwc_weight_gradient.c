/* A weight's gradient, with vectors along the filters. It is a convolution of x in which y's gradient is the
 * kernel, so that y goes into panels, and the pixels are the terms of each sum.
 *
 * A worker takes a block of planes and filters, and adds up its products a chunk of lines at a time: one for
 * each tap or, with Winograd's algorithm, for each point. A weight of few blocks gets several partial sums,
 * each from its own chunks. All cuts depend on the shapes alone. */
#include "kernels/arithmetic.h"
#include "ops/product.h"
#include "ops/conv/nhwc.h"

typedef struct {
    bdl_squares s;
    double scale;
    int64_t planes, filters, plane_blocks, filter_blocks; /* of a block, and how many those make */
    int64_t samples, lines, bands, chunks;                /* of a chunk; chunks in a sample, and in all */
    int64_t partials, depth;                              /* the most terms in a chunk */
    int64_t pitch, sum_stride; /* between x's pixels or squares, and between sums */
    bdl_points pixel_points, panel_points, sum_points;
    char *partial_sums;
    char *scratch;
    int64_t offsets, staged, pixels, panels, sums, results, transposed,
        scratch_bytes; /* a worker's parts of it */
    bdl_span_kernel *add_scaled;
} job;

/* A block, in one chunk. */
typedef struct {
    char *scratch;
    bdl_segment x; /* in the chunk's first sample */
    int64_t samples, first_filter, filters;
    bool is_first;
} assignment;

static bdl_points placed(bdl_points points, char *data) { return points.data = data, points; }

static void add_product(const job *j, const assignment *p, bdl_panel_product product, char *sums, int64_t stride) {
    product.rows = p->x.planes, product.columns = p->filters, product.a.stride = 1;
    product.panel_stride = j->panel_points.stride;
    product.finish = (bdl_finish){sums, p->is_first ? NULL : sums, NULL, stride, stride, false};
    j->s.multiply(&product);
}

static void correlate_taps(const job *j, const assignment *p) {
    const bdl_squares *s = &j->s;
    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    const int64_t row = s->staged_line * j->pitch, image = bdl_staged_rows(s, p->x.count) * row;
    const int64_t step = across->count > 1 ? across->stride * j->pitch : down->stride * row;
    const int64_t pixels = p->x.count * across->count;
    const int64_t runs = across->count * step == down->stride * row ? 1 : p->x.count;
    int64_t *offsets = (int64_t *)(p->scratch + j->offsets);
    bdl_segment x = p->x;
    for (int64_t i = 0; i < p->samples; i++, x.sample++) {
        bdl_stage_segment(s, p->scratch + j->staged + i * image * s->size, &x, j->pitch);
        for (int64_t run = 0; run < runs; run++)
            offsets[i * runs + run] = i * image + run * down->stride * row;
        const bdl_pixels y = bdl_pixels_of(&s->task.y, s->y_stride, x.sample, p->first_filter);
        s->pack(p->scratch + j->panels + i * pixels * BDL_PANEL_BYTES, j->panel_points.stride,
                &(bdl_filters){(char *)y.data + x.first * across->count * y.pixel_stride * s->size,
                               {p->filters, pixels, 1, 1},
                               {y.plane_stride, y.pixel_stride}});
    }
    bdl_panel_product product = {.runs = p->samples * runs,
                                 .run = pixels / runs,
                                 .step = step,
                                 .run_offsets = offsets,
                                 .panels = p->scratch + j->panels};
    for (int64_t tap = 0; tap < s->taps; tap++) {
        product.a.data =
            p->scratch + j->staged + (tap / across->kernel * row + tap % across->kernel * j->pitch) * s->size;
        add_product(j, p, product, p->scratch + j->results + tap * j->sum_stride * s->size,
                    s->taps * j->sum_stride);
    }
}

/* Makes each square of y a term of the panels at `points`, whose `data` then moves past those. */
static void transform_y(const job *j, const assignment *p, bdl_points *points, int64_t sample) {
    const bdl_squares *s = &j->s;
    const int64_t pitch = bdl_round_up(p->filters, s->line), row = s->squares * s->outputs * pitch;
    char *staged = p->scratch + j->staged;
    s->stage(&(bdl_staging){.to = staged,
                            .from = bdl_pixels_of(&s->task.y, s->y_stride, sample, p->first_filter),
                            .planes = p->filters,
                            .height = s->task.down.count,
                            .width = s->task.across.count,
                            .top = p->x.first * s->outputs,
                            .rows = p->x.count * s->outputs,
                            .line = s->squares * s->outputs,
                            .pitch = pitch});
    for (int64_t line = 0; line < p->x.count; line++, staged += s->outputs * row * s->size) {
        s->transform_filters(&(bdl_transform){s->side, s->outputs, *points, pitch / s->line, s->squares},
                             &(bdl_kernels){staged, s->line, s->outputs * pitch, row, pitch});
        points->data = (char *)points->data + s->squares * BDL_PANEL_BYTES;
    }
}

static void correlate_points(const job *j, const assignment *p) {
    const bdl_squares *s = &j->s;
    bdl_points pixels = placed(j->pixel_points, p->scratch + j->pixels),
               panels = placed(j->panel_points, p->scratch + j->panels);
    for (bdl_segment x = p->x; x.sample < p->x.sample + p->samples; x.sample++) {
        bdl_transform_segment(s, &pixels, p->scratch + j->staged, &x);
        transform_y(j, p, &panels, x.sample);
    }
    bdl_panel_product product = {.runs = 1,
                                 .run = p->samples * p->x.count * s->squares,
                                 .step = j->pitch,
                                 .run_offsets = &(int64_t){0}};
    for (int64_t point = 0; point < s->side * s->side; point++) {
        product.a.data = p->scratch + j->pixels + point * pixels.point_stride * s->size;
        product.panels = p->scratch + j->panels + point * panels.point_stride * s->size;
        add_product(j, p, product, p->scratch + j->sums + point * j->sum_points.point_stride * s->size,
                    j->sum_stride);
    }
}

static void combine_points(const job *j, const assignment *p) {
    const bdl_squares *s = &j->s;
    for (int64_t plane = 0, row = j->sum_stride * s->size; plane < p->x.planes; plane++)
        s->transform_sums(&(bdl_transform){s->side, s->outputs,
                                           placed(j->sum_points, p->scratch + j->sums + plane * row), 1,
                                           p->filters},
                          &(bdl_finish){.out = p->scratch + j->results + plane * s->taps * row,
                                        .out_stride = j->sum_stride},
                          s->task.down.kernel, s->task.down.kernel);
}

/* The results have a row for each plane and tap, and the weight one for each filter. */
static void deliver(const job *j, const assignment *p, int64_t partial) {
    const bdl_squares *s = &j->s;
    const int64_t terms = p->x.planes * s->taps, depth = s->planes * s->taps;
    char *weight = j->partials > 1 ? j->partial_sums + partial * s->groups * s->filters * depth * s->size
                                   : s->task.weight.data;
    for (int64_t filter = 0; filter < p->filters; filter += s->line) {
        const int64_t filters = bdl_smaller(p->filters - filter, s->line);
        char *to =
            weight + ((p->first_filter + filter) * depth + p->x.first_plane % s->planes * s->taps) * s->size;
        char *from = p->scratch + j->results + filter * s->size, *rows = p->scratch + j->transposed;
        s->transpose(filters, terms, j->partials > 1 ? to : rows, j->partials > 1 ? depth : terms, from,
                     j->sum_stride, false);
        if (j->partials == 1)
            j->add_scaled(&(bdl_span){filters,
                                      terms,
                                      {to, to, rows},
                                      {depth * s->size, depth * s->size, terms * s->size},
                                      .scalar = &j->scale});
    }
}

static void correlate_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const job *j = argument;
    const bdl_squares *s = &j->s;
    for (int64_t item = begin; item < end; item++) {
        int64_t partial = item;
        const int64_t plane = bdl_take_digit(&partial, j->plane_blocks) * j->planes;
        const int64_t filter = bdl_take_digit(&partial, j->filter_blocks) * j->filters;
        const int64_t group = bdl_take_digit(&partial, s->groups);
        assignment p = {.scratch = j->scratch + worker * j->scratch_bytes,
                   .x = {.first_plane = group * s->planes + plane,
                         .planes = bdl_smaller(s->planes - plane, j->planes)},
                   .first_filter = group * s->filters + filter,
                   .filters = bdl_smaller(s->filters - filter, j->filters),
                   .is_first = true};
        for (int64_t chunk = j->chunks * partial / j->partials;
             chunk < j->chunks * (partial + 1) / j->partials; chunk++) {
            p.x.sample = chunk / j->bands * j->samples,
            p.samples = bdl_smaller(s->samples - p.x.sample, j->samples);
            p.x.first = chunk % j->bands * j->lines, p.x.count = bdl_smaller(s->lines - p.x.first, j->lines);
            (s->side ? correlate_points : correlate_taps)(j, &p);
            p.is_first = false;
        }
        if (s->side) combine_points(j, &p);
        deliver(j, &p, partial);
    }
}

static void cut(job *j) {
    enum { ENOUGH_ITEMS = 16, PIXELS_IN_PARTIAL = 1024 };
    const bdl_squares *s = &j->s;
    /* What a block touches in one chunk should stay in the second-level cache. */
    const int64_t most_terms = s->side ? 48 : 288, most_planes = s->taps > 1 ? 64 : 128;
    const int64_t most_filters = s->taps > 1 ? 128 : 256;
    j->planes = bdl_smaller(bdl_round_up(bdl_even_part(s->planes, most_planes), s->line), s->planes);
    j->filters = bdl_smaller(
        bdl_round_up(bdl_even_part(s->filters, most_filters), BDL_STRIP_PANELS * s->line), s->filters);
    j->plane_blocks = bdl_divide_up(s->planes, j->planes);
    j->filter_blocks = bdl_divide_up(s->filters, j->filters);

    j->lines = bdl_even_part(s->lines, most_terms / s->squares), j->bands = bdl_divide_up(s->lines, j->lines);
    j->samples = bdl_even_part(s->samples, most_terms / (s->lines * s->squares));
    j->chunks = bdl_divide_up(s->samples, j->samples) * j->bands;
    j->depth = j->samples * j->lines * s->squares;

    const int64_t blocks = s->groups * j->plane_blocks * j->filter_blocks;
    const int64_t affordable = s->samples * s->lines * s->squares * s->outputs / PIXELS_IN_PARTIAL;
    j->partials = bdl_smaller(bdl_smaller(ENOUGH_ITEMS / blocks, bdl_larger(affordable, blocks > 1 ? 1 : 2)),
                              j->chunks);
    j->partials = bdl_larger(j->partials & ~1, 1);
}

/* Gives the offset of a further part of a worker's scratch. */
static int64_t reserve(job *j, int64_t elements) {
    const int64_t offset = j->scratch_bytes;
    j->scratch_bytes += bdl_odd_lines(&j->s, elements + j->s.line) * j->s.size;
    return offset;
}

static void lay_out_scratch(job *j) {
    const bdl_squares *s = &j->s;
    const int64_t points = s->side * s->side, filters = bdl_round_up(j->filters, s->line);
    j->pitch = bdl_odd_lines(s, j->planes), j->sum_stride = bdl_odd_lines(s, j->filters);
    j->pixel_points = (bdl_points){NULL, bdl_odd_lines(s, j->depth * j->pitch), j->pitch};
    j->panel_points.stride = bdl_odd_lines(s, j->depth * s->line);
    j->panel_points.point_stride = bdl_odd_lines(s, filters / s->line * j->panel_points.stride);
    j->sum_points = (bdl_points){NULL, bdl_odd_lines(s, j->planes * j->sum_stride), j->sum_stride};
    const int64_t image = bdl_staged_rows(s, j->lines) * s->staged_line;
    j->offsets = reserve(j, 2 * j->samples * j->lines);
    j->staged = reserve(j, s->side ? image * bdl_larger(j->planes, filters) : j->samples * image * j->pitch);
    j->pixels = reserve(j, points * j->pixel_points.point_stride);
    j->panels = reserve(j, bdl_larger(points, 1) * j->panel_points.point_stride);
    j->sums = reserve(j, points * j->sum_points.point_stride);
    j->results = reserve(j, s->taps * j->planes * j->sum_stride);
    j->transposed = reserve(j, s->taps * j->planes * s->line);
}

bdl_status bdl_correlate(bdl_call *call, bdl_convolution task, double scale) {
    const bdl_view gradient = task.weight;
    job j = {.scale = scale, .add_scaled = BDL_KERNEL(call, add_scaled)};
    BDL_TRY(bdl_pack(call, &task.weight));
    BDL_TRY(bdl_plan_squares(call, &j.s, &task, true));
    cut(&j);
    lay_out_scratch(&j);
    const double nanoseconds = bdl_product_time(call, j.s.work);
    BDL_TRY(bdl_scratch(call, bdl_workers(call, nanoseconds), j.scratch_bytes, (void **)&j.scratch));

    bdl_view partials,
        flat = bdl_contiguous(task.weight.data, task.weight.dtype, 1, (int64_t[]){bdl_count(&gradient)});
    bdl_summation total;
    if (j.partials > 1) {
        BDL_TRY(bdl_scratch_view(call, &partials, call->dtype, 2, (int64_t[]){j.partials, flat.shape[0]}));
        BDL_TRY(bdl_plan_summation(call, &total, &flat, &partials, NULL, NULL));
        j.partial_sums = partials.data;
    }
    bdl_parallel(call, j.partials * j.s.groups * j.plane_blocks * j.filter_blocks, nanoseconds,
                 correlate_blocks, &j);
    if (j.partials > 1) bdl_run_summation(call, &total, 1, scale);
    bdl_deliver(call, &gradient, &task.weight);
    return BDL_OK;
}
