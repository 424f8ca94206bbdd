/* Plans the NHWC convolution's forward: its slices, its blocks and its scratch. */
#include "ops/conv/nhwc_forward.h"
#include "ops/product.h"

enum {
    STRIP_BYTES = BDL_STRIP_PANELS * BDL_PANEL_BYTES,
    SLICE_DEPTH = 512,              /* the most terms in a slice of the direct algorithm */
    SLICE_CHANNELS = 64,            /* the most channels in a slice of Winograd's */
    FEW_FILTERS_BYTES = 3000 << 10, /* transformed filters that are quicker to read than to make again */
    MOST_SHARED_BYTES = 32 << 20,
};

typedef bdl_nhwc_forward_plan job;
typedef bdl_nhwc_worker worker_memory;

/* Cuts each sum into slices. Filters that must be packed are cut by channels, which lie together in the
 * weight. */
static void cut_depth(job *j) {
    const bool by_channels =
        j->conv.tile_size || (!j->is_packed && j->conv.taps * j->conv.channels > SLICE_DEPTH);
    const bool joins_taps = !by_channels && j->pitch == j->conv.channels;
    j->run = joins_taps ? j->conv.task.across.kernel * j->conv.channels : j->conv.channels;
    j->runs = j->conv.taps * j->conv.channels / j->run;
    if (by_channels) {
        const int64_t most = j->conv.tile_size ? SLICE_CHANNELS : SLICE_DEPTH / j->conv.taps;
        j->slice_runs = j->runs;
        j->slice_run = bdl_smaller(bdl_round_up(bdl_even_part(j->conv.channels, most), 16), j->conv.channels);
    } else {
        j->slice_run = bdl_even_part(j->run, SLICE_DEPTH);
        j->slice_runs = bdl_even_part(j->runs, SLICE_DEPTH / j->run);
    }
    j->slices = bdl_divide_up(j->runs, j->slice_runs) * bdl_divide_up(j->run, j->slice_run);
    j->filter_point_stride = (BDL_STRIP_PANELS * j->slice_run + 1) * j->conv.panel_width;
    j->slice_bytes = j->conv.tile_size
                         ? j->conv.tile_size * j->conv.tile_size * j->filter_point_stride * j->conv.item_size
                         : j->slice_runs * j->slice_run * STRIP_BYTES;
}

static int64_t filter_bytes(const job *j) { return j->strips * j->slices * j->slice_bytes; }

/* The most pixels, or Winograd tiles, in a block. It is larger where each block must prepare the filters. */
static int64_t largest_block(const job *j) {
    enum { BLOCK_BYTES = 256 << 10 };
    if (j->conv.tile_size) return filter_bytes(j) <= FEW_FILTERS_BYTES ? 30 : 100;
    if (j->is_packed) return 128;
    const int64_t staged =
        bdl_smaller(j->conv.task.down.stride * j->conv.task.across.stride, j->stages ? 4 : j->conv.taps);
    return bdl_larger(bdl_smaller(BLOCK_BYTES / (staged * j->conv.channels * j->conv.item_size), 512), 196);
}

static int64_t fewest_blocks(const job *j) {
    const int64_t lines = j->conv.samples * j->conv.lines;
    return bdl_smaller(bdl_divide_up(lines * j->conv.tiles, largest_block(j)), lines);
}

/* Cuts the lines into blocks. Workers share out whichever is larger, the pixels or the filters, and each
 * reads all of the other. */
static void cut_lines(job *j, int workers) {
    const int64_t lines = j->conv.samples * j->conv.lines;
    const int64_t all = lines * j->conv.tiles;
    j->blocks = fewest_blocks(j);
    const bool has_few_filters = j->strips % workers && j->strips < 4 * workers;
    if (j->blocks > 1 || has_few_filters || all > j->conv.filters * (j->conv.tile_size ? 1 : j->conv.taps))
        j->blocks = bdl_round_up(j->blocks, workers);
    j->blocks = bdl_smaller(j->blocks, lines);
}

static bdl_points points_of(const job *j, int64_t rows, int64_t columns) {
    const int64_t stride = bdl_round_up(columns, j->conv.panel_width);
    return (bdl_points){NULL, bdl_odd_cache_lines(&j->conv, rows * stride), stride};
}

/* The most rows of x that a block of so many lines stages at once. */
static int64_t staged_rows(const job *j, int64_t lines) {
    const int64_t in_sample = bdl_staged_rows(&j->conv, bdl_smaller(lines, j->conv.lines));
    if (j->conv.tile_size) return in_sample;
    const int64_t segments = bdl_smaller(lines, lines / j->conv.lines + 2);
    return bdl_smaller(segments * in_sample,
                       lines * j->conv.task.down.stride + segments * j->conv.task.down.kernel);
}

/* Takes the scratch. A worker's part doesn't depend on the thread count, so fewer threads never need more. */
static bdl_status take_scratch(bdl_call *call, job *j, int workers) {
    const int64_t lines = bdl_divide_up(j->conv.samples * j->conv.lines, fewest_blocks(j));
    const int64_t tiles = lines * j->conv.tiles;
    const int64_t rows = staged_rows(j, lines);
    const int64_t points = j->conv.tile_size * j->conv.tile_size;
    const int64_t pixels = lines * j->conv.tile_outputs * j->conv.task.across.count;
    const int64_t slices = j->conv.groups * j->strips * j->slices;
    const bool prepares = j->conv.tile_size || !j->is_packed;
    j->pixel_points = points_of(j, tiles, j->conv.channels);
    j->sum_points = points_of(j, tiles, j->strip);
    if (prepares && fewest_blocks(j) > 1 &&
        filter_bytes(j) <= (j->conv.tile_size ? FEW_FILTERS_BYTES : MOST_SHARED_BYTES / j->conv.groups))
        BDL_TRY(bdl_scratch(call, slices, j->slice_bytes, (void **)&j->shared));
    if (j->blocks <= workers) j->shared = NULL;
    BDL_TRY(bdl_scratch(call, j->runs, sizeof(int64_t), (void **)&j->run_offsets));
    BDL_TRY(
        bdl_scratch(call, workers, (int64_t)bdl_aligned_size(sizeof(worker_memory)), (void **)&j->workers));
    for (int worker = 0; worker < workers; worker++) {
        worker_memory own = {.prepared_block = -1};
        BDL_TRY(
            bdl_scratch(call, j->conv.tile_size ? 0 : pixels, sizeof(int64_t), (void **)&own.row_offsets));
        BDL_TRY(bdl_scratch(call, j->stages ? rows * j->row_pitch + j->conv.panel_width : 0,
                            j->conv.item_size, (void **)&own.staged));
        BDL_TRY(bdl_scratch(call, points, j->pixel_points.point_stride * j->conv.item_size,
                            (void **)&own.pixels));
        BDL_TRY(
            bdl_scratch(call, points, j->sum_points.point_stride * j->conv.item_size, (void **)&own.sums));
        BDL_TRY(bdl_scratch(call, j->conv.y_stride ? 0 : pixels, STRIP_BYTES, (void **)&own.results));
        BDL_TRY(bdl_scratch(call, j->conv.tile_size && !j->is_packed ? j->conv.taps * j->slice_run : 0,
                            STRIP_BYTES, (void **)&own.packed));
        BDL_TRY(bdl_scratch(call, prepares, j->slice_bytes, (void **)&own.filters));
        if (!call->dry) *bdl_nhwc_worker_of(j, worker) = own;
    }
    const int64_t in_row = j->runs / j->conv.task.down.kernel;
    for (int64_t run = 0; !call->dry && run < j->runs; run++)
        j->run_offsets[run] = run / in_row * j->row_pitch + run % in_row * j->pitch;
    return BDL_OK;
}

bdl_status bdl_plan_nhwc_forward(bdl_call *call, job *j, bdl_convolution task) {
    enum { READING_COST = 8 }; /* of a weight, in multiply-adds */
    *j = (job){.is_packed = task.weight.ndim == 6, .is_weight_contiguous = bdl_is_contiguous(&task.weight)};
    bdl_nhwc *conv = &j->conv;
    if (task.addend.ndim) BDL_TRY(bdl_make_channels_last(call, &task.addend, true));
    j->addend_stride = task.addend.ndim ? bdl_pixel_stride(&task.addend) : 0;
    BDL_TRY(bdl_plan_nhwc(call, conv, &task, false));
    const bdl_axis *down = &conv->task.down, *across = &conv->task.across;
    j->strip = STRIP_BYTES / conv->item_size;
    j->strips = bdl_divide_up(conv->filters, j->strip);
    j->stages =
        conv->tile_size || !conv->x_stride || down->before || down->after || across->before || across->after;
    j->pitch = j->stages ? conv->channels : conv->x_stride;
    j->row_pitch = (j->stages ? conv->staged_width : across->size) * j->pitch;
    cut_depth(j);

    const double reading = bdl_product_time(call, (double)bdl_count(&task.weight) * READING_COST);
    j->nanoseconds = bdl_product_time(call, conv->work) + reading;
    const int workers = bdl_workers(call, j->nanoseconds);
    j->sharing_nanoseconds = workers > 1 ? reading * (conv->tile_size ? 4 : 2) : 0;
    cut_lines(j, workers);
    return take_scratch(call, j, workers);
}
