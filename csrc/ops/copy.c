/* copy and fill, for every type. */
#include "kernels/copy.h"

#include "ops/map.h"
#include "ops/scalar_kernels.h"

enum {
    SMALLEST_SQUARE = 4,
    TRANSPOSE_COST = 200,
    CONVERT_COST = 150,
    SHORTEST_STRIDED_RUN = 32,
    STRIDED_COST = 70
};

static bdl_span_kernel *const COPY[BDL_ISA_COUNT][2] = BDL_VARIANTS(copy);
static bdl_span_kernel *const COPY_EVERY_OTHER[BDL_ISA_COUNT][2] = BDL_VARIANTS(copy_every_other);
static bdl_transpose_kernel *const TRANSPOSE[BDL_ISA_COUNT][2] = BDL_VARIANTS(transpose);

/* A copy whose source is adjacent along dimension `across`, and whose target along the last one. */
typedef struct {
    const bdl_walk *walk;
    bdl_transpose_kernel *kernel;
    int across;
    int64_t panel, band, panels, bands; /* a block's length along each, and how many blocks there are */
} transposition;

static void transpose_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const transposition *job = argument;
    const bdl_walk *walk = job->walk;
    const bdl_walk_operand *to = &walk->operand[0], *from = &walk->operand[1];
    const int last = walk->ndim - 1, across = job->across;
    for (int64_t block = begin; block < end; block++) {
        int64_t index[BDL_MAX_DIMS];
        int64_t rest = block / job->bands / job->panels;
        int64_t to_offset = 0;
        int64_t from_offset = 0;
        index[last] = block % job->bands * job->band;
        index[across] = block / job->bands % job->panels * job->panel;
        for (int d = last; d >= 0; d--) {
            if (d != last && d != across) {
                index[d] = rest % walk->shape[d];
                rest /= walk->shape[d];
            }
            to_offset += index[d] * to->stride[d];
            from_offset += index[d] * from->stride[d];
        }
        int64_t rows = walk->shape[across] - index[across];
        int64_t columns = walk->shape[last] - index[last];
        job->kernel(rows < job->panel ? rows : job->panel, columns < job->band ? columns : job->band,
                    to->data + to_offset, to->stride[across] / to->size, from->data + from_offset,
                    from->stride[last] / to->size, walk->stream);
    }
    if (walk->stream) bdl_finish_streaming();
}

/* Copies in square tiles if the walk is a transposition. */
static bool try_transposing(bdl_call *call, const bdl_walk *walk) {
    const int last = walk->ndim - 1, size = walk->operand[0].size;
    const int64_t step = walk->operand[1].stride[last];
    if (walk->operand[0].stride[last] != size || step == size || step == 0) return false;
    for (int d = 0; d < last && walk->shape[last] >= SMALLEST_SQUARE; d++) {
        if (walk->operand[1].stride[d] != size || walk->shape[d] < SMALLEST_SQUARE) continue;
        /* Memory is quickest read in a few long runs; the caches prefer squares. */
        int64_t panel = walk->stream ? 1024 : 128, band = walk->stream ? 16 : 128;
        transposition job = {walk,
                             TRANSPOSE[call->isa][size / 8],
                             d,
                             panel,
                             band,
                             (walk->shape[d] + panel - 1) / panel,
                             (walk->shape[last] + band - 1) / band};
        int64_t count = bdl_walk_count(walk);
        int64_t planes = count / walk->shape[d] / walk->shape[last];
        bdl_parallel(call, planes * job.panels * job.bands, bdl_estimate(call, count, 2, TRANSPOSE_COST),
                     transpose_blocks, &job);
        return true;
    }
    return false;
}

void bdl_copy_view(bdl_call *call, const bdl_view *to, const bdl_view *from) {
    if (bdl_count(to) == 0) return;
    bdl_span_kernel *convert = bdl_convert[to->dtype][from->dtype];
    bdl_walk walk;
    bdl_plan_map(&walk, convert ? convert : COPY[call->isa][bdl_item_size(to->dtype) / 8],
                 (bdl_view[]){*to, *from}, 1, 2, NULL, 0);
    bdl_walk_operand *source = &walk.operand[1];
    const int last = walk.ndim - 1, size = source->size;
    if (!convert && walk.operand[0].stride[last] == size && source->stride[last] == 2 * size &&
        walk.shape[last] >= SHORTEST_STRIDED_RUN) {
        source->size = 2 * size; /* so that the walk takes the source for adjacent, and doesn't gather it */
        walk.kernel = COPY_EVERY_OTHER[call->isa][size / 8];
        bdl_run_planned_map(call, &walk, STRIDED_COST);
    } else if (convert || !try_transposing(call, &walk))
        bdl_run_planned_map(call, &walk, convert ? CONVERT_COST : 0);
}

bdl_status bdl_duplicate(bdl_call *call, bdl_view *view) {
    bdl_view copy;
    const int dtype = view->dtype == BDL_UINT8 ? BDL_INT32 : view->dtype;
    BDL_TRY(bdl_scratch_view(call, &copy, dtype, view->ndim, view->shape));
    bdl_copy_view(call, &copy, view);
    *view = copy;
    return BDL_OK;
}

bdl_status bdl_widen(bdl_call *call, const bdl_view *view, const double **elements) {
    bdl_view wide;
    BDL_TRY(bdl_scratch_view(call, &wide, BDL_FLOAT64, view->ndim, view->shape));
    bdl_copy_view(call, &wide, view);
    *elements = wide.data;
    return BDL_OK;
}

bdl_status bdl_pack(bdl_call *call, bdl_view *view) {
    return bdl_is_contiguous(view) ? BDL_OK : bdl_duplicate(call, view);
}

static bdl_status run_copy(bdl_call *call) {
    bdl_view *to = &call->view[0], *from = &call->view[1];
    if (from->dtype == BDL_UINT8) call->dtype = to->dtype; /* the writing decides how long it takes */
    /* Two pointer types must not alias in a conversion. */
    if (to->data == from->data && to->dtype != from->dtype) BDL_TRY(bdl_duplicate(call, from));
    /* A contiguous target takes any shape, where a strided source would need a second copy. */
    if (!bdl_same_shape(to, from) && bdl_count(to) == bdl_count(from))
        bdl_reshape(to, to, from->ndim, from->shape);
    BDL_TRY(bdl_align(call, call->view, 1, 2));
    bdl_copy_view(call, to, from);
    return BDL_OK;
}

static bdl_status run_fill(bdl_call *call) {
    union {
        double wide;
        float narrow;
        int32_t small_integer;
        int64_t integer;
    } value = {call->scalar[0]};
    if (call->dtype != BDL_FLOAT64)
        bdl_convert[call->dtype][BDL_FLOAT64](
            &(bdl_span){.rows = 1, .count = 1, .data = {(char *)&value, (char *)call->scalar}});
    bdl_view repeated = {.data = &value, .dtype = call->dtype};
    bdl_broadcast(&repeated, &repeated, call->view->ndim, call->view->shape);
    bdl_copy_view(call, call->view, &repeated);
    return BDL_OK;
}

static const bdl_op COPY_OP = {.name = "copy",
                               .outputs = 1,
                               .inputs = 1,
                               .flags = BDL_ELEMENTWISE | BDL_ANY_TYPES | BDL_READS_UINT8,
                               .run = run_copy};
static const bdl_op FILL = {
    .name = "fill", .outputs = 1, .scalars = 1, .flags = BDL_ANY_TYPES, .run = run_fill};

const bdl_op *const bdl_copy_ops[] = {&COPY_OP, &FILL, NULL};

bdl_status bdl_copy(bdl_context *context, const bdl_view *out, const bdl_view *x) {
    return BDL_INVOKE(context, &COPY_OP, NULL, NULL, out, x);
}

bdl_status bdl_fill(bdl_context *context, const bdl_view *out, double value) {
    return BDL_INVOKE(context, &FILL, &value, NULL, out);
}
