/* take_along (taken; source, indices; axis), and its transpose, add_along (source; taken, indices; axis).
 *
 * The three have one number of dimensions. The indices broadcast to what is taken, and so does the source,
 * but for the axis. Indices count from 0, or if negative from the end. Each is checked as it is used, which
 * saves a pass, so a call that fails may have written part of its output. */
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/sizes.h"
#include "ops/gather.h"

enum { TAKEN, SOURCE, INDICES, OPERANDS };
enum { BLOCK = 2048, SCALAR_COST = 200 };

/* Some rows of the last two dimensions, or part of one row. Steps are in elements. */
typedef struct {
    void *taken, *source;
    const int64_t *index;
    int64_t rows, count, row_step[OPERANDS], step[OPERANDS], length, axis_step;
} patch;

/* False at an index that is out of range. */
typedef bool patch_function(const patch *part);

typedef struct {
    bdl_view view[OPERANDS]; /* in one shape; the source stays at index 0 of the axis */
    int64_t length, axis_step;
    patch_function *move;
    atomic_bool failed;
} indexing;

/* Makes a negative index count from the end. False if it is out of range. */
static inline bool wrap_index(int64_t *index, int64_t length) {
    if (__builtin_expect((uint64_t)*index < (uint64_t)length, 1)) return true;
    *index += length;
    return *index >= 0 && *index < length;
}

/* A call would take longer than a short copy, which is two moves that may overlap. */
static inline void copy_bytes(void *to, const void *from, size_t count) {
    enum { MOVE = 16 };
    if (count < MOVE || count > 2 * MOVE) {
        memcpy(to, from, count);
        return;
    }
    memcpy(to, from, MOVE);
    memcpy((char *)to + count - MOVE, (const char *)from + count - MOVE, MOVE);
}

/* `move` takes or adds a number of adjacent elements. Two usual rows have loops of their own: a slice with one
 * index, and adjacent indices into adjacent elements. */
#define PATCH_FUNCTION(name, type, move)                                                                     \
    static bool name(const patch *given) {                                                                   \
        const patch part = *given;                                                                           \
        const int64_t *step = part.step;                                                                     \
        if (step[TAKEN] == 1 && step[SOURCE] == 1 && step[INDICES] == 0)                                     \
            MOVE_EACH(type, move, 1, part.count, 0, 0, 0, part.axis_step)                                    \
        else if (step[TAKEN] == 1 && step[SOURCE] == 0 && step[INDICES] == 1 && part.axis_step == 1)         \
            MOVE_EACH(type, move, part.count, 1, 1, 0, 1, 1)                                                 \
        else MOVE_EACH(type, move, part.count, 1, step[TAKEN], step[SOURCE], step[INDICES], part.axis_step)  \
        return true;                                                                                         \
    }
#define MOVE_EACH(type, move, moves, width, taken_step, source_step, index_step, axis_step)                  \
    for (int64_t row = 0; row < part.rows; row++) {                                                          \
        type *taken = (type *)part.taken + row * part.row_step[TAKEN];                                       \
        type *source = (type *)part.source + row * part.row_step[SOURCE];                                    \
        const int64_t *indices = part.index + row * part.row_step[INDICES];                                  \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < moves; i++) {                                        \
            int64_t index = indices[i * index_step];                                                         \
            if (!wrap_index(&index, part.length)) return false;                                              \
            move(taken + i * taken_step, source + i * source_step + index * axis_step, width);               \
        }                                                                                                    \
    }
#define TAKE(to, from, count) copy_bytes(to, from, (size_t)(count) * sizeof *(to))
#define ADD(terms, sums, count)                                                                              \
    for (int64_t at = 0; at < (count); at++) (sums)[at] += (terms)[at]

PATCH_FUNCTION(take_32, int32_t, TAKE)
PATCH_FUNCTION(take_64, int64_t, TAKE)
PATCH_FUNCTION(add_32, float, ADD)
PATCH_FUNCTION(add_64, double, ADD)

/* Elements [position, end) of what is taken, in row-major order. */
static void move_elements(indexing *job, int64_t position, int64_t end) {
    const bdl_view *view = job->view;
    const int last = view->ndim - 1, size = bdl_item_size(view->dtype);
    const int64_t columns = view->shape[last];
    patch part = {.length = job->length, .axis_step = job->axis_step};
    for (int i = 0; i < OPERANDS; i++) {
        part.step[i] = view[i].strides[last];
        part.row_step[i] = last ? view[i].strides[last - 1] : 0;
    }
    int64_t at[BDL_MAX_DIMS], rest = position;
    for (int d = last; d >= 0; d--) at[d] = bdl_take_digit(&rest, view->shape[d]);

    for (; position < end; position += part.rows * part.count) {
        int64_t offset[OPERANDS] = {0};
        for (int d = 0; d <= last; d++)
            for (int i = 0; i < OPERANDS; i++) offset[i] += at[d] * view[i].strides[d];
        part.taken = (char *)view[TAKEN].data + offset[TAKEN] * size;
        part.source = (char *)view[SOURCE].data + offset[SOURCE] * size;
        part.index = (const int64_t *)view[INDICES].data + offset[INDICES];
        part.count = bdl_smaller(columns - at[last], end - position);
        part.rows = 1;
        if (last && part.count == columns) {
            part.rows = bdl_smaller(view->shape[last - 1] - at[last - 1], (end - position) / columns);
            at[last - 1] += part.rows - 1;
        }
        if (!job->move(&part)) {
            job->failed = true;
            return;
        }
        at[last] += part.count;
        for (int d = last; d > 0 && at[d] == view->shape[d]; d--) {
            at[d] = 0;
            at[d - 1]++;
        }
    }
}

static void take_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    indexing *job = argument;
    move_elements(job, begin * BLOCK, bdl_smaller(end * BLOCK, bdl_count(job->view)));
}

/* Sums are one block, since indices may repeat. */
static void add_all(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    indexing *job = argument;
    if (begin < end) move_elements(job, 0, bdl_count(job->view));
}

/* Names the first index that is no whole number within the axis. */
static bdl_status check_indices(bdl_call *call, const bdl_view *indices, int64_t length) {
    const double *index;
    const int64_t count = bdl_count(indices);
    BDL_TRY(bdl_widen(call, indices, &index));
    for (int64_t i = 0; !call->dry && i < count; i++) {
        if (!bdl_is_index(index[i] < 0 ? -1 - index[i] : index[i], 0, length, BDL_FLOAT64))
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "an axis of size %" PRId64 " has no index %.15g, which is at position %" PRId64,
                            length, index[i], i);
        BDL_TRY(bdl_check_index(call, index[i] < 0 ? -index[i] : index[i], 0, length + 1, indices->dtype, i));
    }
    return BDL_OK;
}

static bdl_status as_int64(bdl_call *call, bdl_view *indices, int64_t length) {
    if (indices->dtype == BDL_INT64) return BDL_OK;
    if (bdl_is_float(indices->dtype)) BDL_TRY(check_indices(call, indices, length));
    bdl_view whole;
    BDL_TRY(bdl_scratch_view(call, &whole, BDL_INT64, indices->ndim, indices->shape));
    bdl_copy_view(call, &whole, indices);
    *indices = whole;
    return BDL_OK;
}

static bdl_status run_along(bdl_call *call, bool takes) {
    const bdl_view *taken = &call->view[takes ? 0 : 1], *source = &call->view[takes ? 1 : 0];
    bdl_view *indices = &call->view[2];
    if (!takes || taken->dtype != source->dtype) BDL_TRY(bdl_require_floats(call, 0, 2));
    if (!bdl_is_choice(call->scalar[0], source->ndim))
        return bdl_fail(call, BDL_ERROR_VALUE, "shape %s has no axis %g", bdl_shape_text(source).text,
                        call->scalar[0]);
    const int axis = (int)call->scalar[0];
    indexing job = {.view = {*taken, *source}};
    job.length = source->shape[axis];
    job.axis_step = source->strides[axis];
    bdl_view *view = job.view;
    view[SOURCE].shape[axis] = 1;
    BDL_TRY(as_int64(call, indices, job.length));
    if (source->ndim != taken->ndim || indices->ndim != taken->ndim ||
        !bdl_broadcast(&view[SOURCE], &view[SOURCE], taken->ndim, taken->shape) ||
        !bdl_broadcast(&view[INDICES], indices, taken->ndim, taken->shape))
        return bdl_fail(call, BDL_ERROR_VALUE, "indices of shape %s don't lead from %s to %s along axis %d",
                        bdl_shape_text(indices).text, bdl_shape_text(source).text, bdl_shape_text(taken).text,
                        axis);
    const int64_t count = bdl_count(taken);
    if (count == 0) return BDL_OK;
    if (job.length == 0) return bdl_fail(call, BDL_ERROR_VALUE, "an axis of size 0 has no index");

    while (view->ndim > 1 && view->shape[view->ndim - 1] == 1) /* for longer rows */
        for (int i = 0; i < OPERANDS; i++) view[i].ndim--;
    const bool is_wide = bdl_item_size(call->dtype) == 8;
    const int cost = view[INDICES].strides[view->ndim - 1] ? SCALAR_COST : 0;
    job.move = takes ? (is_wide ? take_64 : take_32) : (is_wide ? add_64 : add_32);
    const double nanoseconds = bdl_estimate(call, count, 2, cost);
    if (takes) bdl_parallel(call, bdl_divide_up(count, BLOCK), nanoseconds, take_blocks, &job);
    else bdl_parallel(call, 1, 0, add_all, &job);
    if (!job.failed) return BDL_OK;
    BDL_TRY(check_indices(call, indices, job.length));
    return bdl_fail(call, BDL_ERROR_VALUE, "another thread changed the indices");
}

static bdl_status run_take_along(bdl_call *call) { return run_along(call, true); }
static bdl_status run_add_along(bdl_call *call) { return run_along(call, false); }

static const bdl_op TAKE_ALONG = BDL_INDEX_OP(take_along, 2, 1);
static const bdl_op ADD_ALONG = BDL_INDEX_OP(add_along, 2, 1);

const bdl_op *const bdl_along_axis_ops[] = {&TAKE_ALONG, NULL};
const bdl_op *const bdl_along_axis_training_ops[] = {&ADD_ALONG, NULL};
