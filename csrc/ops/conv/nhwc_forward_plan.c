#include "ops/conv/nhwc_forward.h"
#include "ops/product.h"

enum {
    STRIP_BYTES = BDL_STRIP_PANELS * BDL_PANEL_BYTES,
    SLICE_DEPTH = 512,              /* terms of a direct product */
    SLICE_PLANES = 64,              /* of a product at the points */
    FEW_FILTERS_BYTES = 3000 << 10, /* transformed filters that are quicker to read than to make again */
    MOST_SHARED_BYTES = 32 << 20,
};

typedef bdl_filtering job;
typedef bdl_filtering_memory worker_memory;

/* Filters that are packed here come in slices of planes, since those lie together in the weight. */
static void cut_depth(job *j) {
    const bool by_planes = j->s.side || (!j->is_packed && j->s.taps * j->s.planes > SLICE_DEPTH);
    const bool joins_taps = !by_planes && j->pitch == j->s.planes;
    j->run = joins_taps ? j->s.task.across.kernel * j->s.planes : j->s.planes;
    j->runs = j->s.taps * j->s.planes / j->run;
    if (by_planes) {
        const int64_t most = j->s.side ? SLICE_PLANES : SLICE_DEPTH / j->s.taps;
        j->slice_runs = j->runs;
        j->slice_run = bdl_smaller(bdl_round_up(bdl_even_part(j->s.planes, most), 16), j->s.planes);
    } else {
        j->slice_run = bdl_even_part(j->run, SLICE_DEPTH);
        j->slice_runs = bdl_even_part(j->runs, SLICE_DEPTH / j->run);
    }
    j->slices = bdl_divide_up(j->runs, j->slice_runs) * bdl_divide_up(j->run, j->slice_run);
    j->filter_point_stride = (BDL_STRIP_PANELS * j->slice_run + 1) * j->s.line;
    j->slice_bytes = j->s.side ? j->s.side * j->s.side * j->filter_point_stride * j->s.size
                               : j->slice_runs * j->slice_run * STRIP_BYTES;
}

static int64_t filter_bytes(const job *j) { return j->strips * j->slices * j->slice_bytes; }

/* In pixels or squares. A block is larger where each must prepare the filters. */
static int64_t largest_block(const job *j) {
    enum { BLOCK_BYTES = 256 << 10 };
    if (j->s.side) return filter_bytes(j) <= FEW_FILTERS_BYTES ? 30 : 100;
    if (j->is_packed) return 128;
    const int64_t staged =
        bdl_smaller(j->s.task.down.stride * j->s.task.across.stride, j->stages ? 4 : j->s.taps);
    return bdl_larger(bdl_smaller(BLOCK_BYTES / (staged * j->s.planes * j->s.size), 512), 196);
}

static int64_t fewest_blocks(const job *j) {
    const int64_t lines = j->s.samples * j->s.lines;
    return bdl_smaller(bdl_divide_up(lines * j->s.squares, largest_block(j)), lines);
}

/* Workers share out whichever is larger, the pixels or the filters, and each reads all of the other. */
static void cut_lines(job *j, int workers) {
    const int64_t lines = j->s.samples * j->s.lines, all = lines * j->s.squares;
    j->blocks = fewest_blocks(j);
    const bool has_few_filters = j->strips % workers && j->strips < 4 * workers;
    if (j->blocks > 1 || has_few_filters || all > j->s.filters * (j->s.side ? 1 : j->s.taps))
        j->blocks = bdl_round_up(j->blocks, workers);
    j->blocks = bdl_smaller(j->blocks, lines);
}

static bdl_points points_of(const job *j, int64_t rows, int64_t columns) {
    const int64_t stride = bdl_round_up(columns, j->s.line);
    return (bdl_points){NULL, bdl_odd_lines(&j->s, rows * stride), stride};
}

/* The most that a block of so many lines stages at once. */
static int64_t staged_rows(const job *j, int64_t lines) {
    const int64_t in_sample = bdl_staged_rows(&j->s, bdl_smaller(lines, j->s.lines));
    if (j->s.side) return in_sample;
    const int64_t segments = bdl_smaller(lines, lines / j->s.lines + 2);
    return bdl_smaller(segments * in_sample,
                       lines * j->s.task.down.stride + segments * j->s.task.down.kernel);
}

/* A worker's share doesn't depend on their number, so that fewer threads never need more. */
static bdl_status take_scratch(bdl_call *call, job *j, int workers) {
    const int64_t lines = bdl_divide_up(j->s.samples * j->s.lines, fewest_blocks(j)),
                  squares = lines * j->s.squares;
    const int64_t rows = staged_rows(j, lines), points = j->s.side * j->s.side;
    const int64_t pixels = lines * j->s.outputs * j->s.task.across.count;
    const int64_t slices = j->s.groups * j->strips * j->slices;
    const bool prepares = j->s.side || !j->is_packed;
    j->pixel_points = points_of(j, squares, j->s.planes);
    j->sum_points = points_of(j, squares, j->strip);
    if (prepares && fewest_blocks(j) > 1 &&
        filter_bytes(j) <= (j->s.side ? FEW_FILTERS_BYTES : MOST_SHARED_BYTES / j->s.groups))
        BDL_TRY(bdl_scratch(call, slices, j->slice_bytes, (void **)&j->shared));
    if (j->blocks <= workers) j->shared = NULL;
    BDL_TRY(bdl_scratch(call, j->runs, sizeof(int64_t), (void **)&j->run_offsets));
    BDL_TRY(
        bdl_scratch(call, workers, (int64_t)bdl_aligned_size(sizeof(worker_memory)), (void **)&j->memories));
    for (int worker = 0; worker < workers; worker++) {
        worker_memory own = {.held = -1};
        BDL_TRY(bdl_scratch(call, j->s.side ? 0 : pixels, sizeof(int64_t), (void **)&own.row_offsets));
        BDL_TRY(bdl_scratch(call, j->stages ? rows * j->line_pitch + j->s.line : 0, j->s.size,
                            (void **)&own.staged));
        BDL_TRY(bdl_scratch(call, points, j->pixel_points.point_stride * j->s.size, (void **)&own.pixels));
        BDL_TRY(bdl_scratch(call, points, j->sum_points.point_stride * j->s.size, (void **)&own.sums));
        BDL_TRY(bdl_scratch(call, j->s.y_stride ? 0 : pixels, STRIP_BYTES, (void **)&own.results));
        BDL_TRY(bdl_scratch(call, j->s.side && !j->is_packed ? j->s.taps * j->slice_run : 0, STRIP_BYTES,
                            (void **)&own.packed));
        BDL_TRY(bdl_scratch(call, prepares, j->slice_bytes, (void **)&own.filters));
        if (!call->dry) *bdl_memory_of(j, worker) = own;
    }
    const int64_t in_row = j->runs / j->s.task.down.kernel;
    for (int64_t run = 0; !call->dry && run < j->runs; run++)
        j->run_offsets[run] = run / in_row * j->line_pitch + run % in_row * j->pitch;
    return BDL_OK;
}

bdl_status bdl_plan_filtering(bdl_call *call, job *j, bdl_convolution task) {
    enum { READING_COST = 8 }; /* of a weight, in multiply-adds */
    *j = (job){.is_packed = task.weight.ndim == 6, .has_plain_weight = bdl_is_contiguous(&task.weight)};
    bdl_squares *s = &j->s;
    if (task.addend.ndim) BDL_TRY(bdl_make_channels_last(call, &task.addend, true));
    j->addend_stride = task.addend.ndim ? bdl_pixel_stride(&task.addend) : 0;
    BDL_TRY(bdl_plan_squares(call, s, &task, false));
    const bdl_axis *down = &s->task.down, *across = &s->task.across;
    j->strip = STRIP_BYTES / s->size, j->strips = bdl_divide_up(s->filters, j->strip);
    j->stages = s->side || !s->x_stride || down->before || down->after || across->before || across->after;
    j->pitch = j->stages ? s->planes : s->x_stride;
    j->line_pitch = (j->stages ? s->staged_line : across->size) * j->pitch;
    cut_depth(j);

    const double reading = bdl_product_time(call, (double)bdl_count(&task.weight) * READING_COST);
    j->nanoseconds = bdl_product_time(call, s->work) + reading;
    const int workers = bdl_workers(call, j->nanoseconds);
    j->sharing_nanoseconds = workers > 1 ? reading * (s->side ? 4 : 2) : 0;
    cut_lines(j, workers);
    return take_scratch(call, j, workers);
}
