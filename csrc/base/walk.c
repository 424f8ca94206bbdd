#include "base/walk.h"

#include <string.h>

#include "base/context.h"
#include "base/view.h"
#include "kernels/sizes.h"

void bdl_finish_streaming(void) {
#if defined(__x86_64__)
    __builtin_ia32_sfence();
#endif
}

static uint64_t distance(const bdl_view *view, int d) {
    int64_t stride = view->strides[d];
    return stride == 0 ? UINT64_MAX : (uint64_t)(stride < 0 ? -stride : stride);
}

void bdl_memory_order(const bdl_view *view, int *order) {
    for (int d = 0; d < view->ndim; d++) {
        int at = d;
        for (; at > 0 && distance(view, order[at - 1]) < distance(view, d); at--) order[at] = order[at - 1];
        order[at] = d;
    }
}

static bool continues_last_dimension(const bdl_walk *walk, const bdl_view *view, int d) {
    for (int i = 0; i < walk->operands; i++) {
        const bdl_walk_operand *operand = &walk->operand[i];
        if (operand->stride[walk->ndim - 1] != view[i].strides[d] * operand->size * view->shape[d])
            return false;
    }
    return true;
}

static void prepend_dimension(bdl_walk *walk) {
    walk->shape[1] = walk->shape[0];
    walk->shape[0] = 1;
    for (int i = 0; i < walk->operands; i++) {
        bdl_walk_operand *operand = &walk->operand[i];
        operand->stride[1] = operand->stride[0];
        operand->stride[0] = walk->ndim == 0 ? operand->size : 0;
    }
    walk->ndim++;
}

void bdl_plan_walk(bdl_walk *walk, const bdl_view *view, int outputs, int operands, int leader) {
    walk->outputs = outputs;
    walk->operands = operands;
    walk->ndim = 0;
    walk->shape[0] = 1;
    walk->scalar = NULL;
    walk->prefetch = walk->stream = false;
    walk->producer = NULL;
    for (int i = 0; i < operands; i++) {
        walk->operand[i].data = view[i].data;
        walk->operand[i].size = bdl_item_size(view[i].dtype);
        walk->operand[i].stride[0] = 0;
    }
    int order[BDL_MAX_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (leader != BDL_ROW_MAJOR) bdl_memory_order(&view[leader], order);
    for (int at = 0; at < view->ndim; at++) {
        int d = order[at];
        if (view->shape[d] == 1) continue;
        if (walk->ndim == 0 || !continues_last_dimension(walk, view, d)) walk->shape[walk->ndim++] = 1;
        walk->shape[walk->ndim - 1] *= view->shape[d];
        for (int i = 0; i < operands; i++)
            walk->operand[i].stride[walk->ndim - 1] = view[i].strides[d] * walk->operand[i].size;
    }
    while (walk->ndim < 2) prepend_dimension(walk);
}

/* Constant sizes and steps let the compiler use plain moves, and vectorise every other element. */
static inline void move_run(char *restrict to, int64_t to_step, const char *restrict from, int64_t from_step,
                            int64_t count, size_t size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, size);
}

static void gather(char *tile, const char *from, int64_t step, int64_t count, int size) {
    if (size == 4 && step == 8) move_run(tile, 4, from, 8, count, 4);
    else if (size == 4) move_run(tile, 4, from, step, count, 4);
    else if (size == 8) move_run(tile, 8, from, step, count, 8);
    else move_run(tile, 1, from, step, count, 1);
}

static void scatter(char *to, int64_t step, const char *tile, int64_t count, int size) {
    if (size == 4) move_run(to, step, tile, 4, count, 4);
    else move_run(to, step, tile, 8, count, 8);
}

/* Runs the kernel with the operands in `tiled` copied to tiles and back. */
static void run_through_tiles(const bdl_walk *walk, const bdl_span *span, unsigned tiled, int64_t position) {
    _Alignas(BDL_ALIGNMENT) char tile[BDL_MAX_OPERANDS][BDL_TILE_ROOM];
    const int last = walk->ndim - 1;
    bdl_span packed = *span;
    for (int i = 0; i < walk->operands; i++) {
        if (!(tiled >> i & 1)) continue;
        const bdl_walk_operand *operand = &walk->operand[i];
        packed.data[i] = tile[i];
        packed.row_stride[i] = span->count * operand->size;
        if (i < walk->outputs) packed.stream = false;
        for (int64_t row = 0; i >= walk->outputs && row < span->rows; row++)
            gather(tile[i] + row * packed.row_stride[i], span->data[i] + row * span->row_stride[i],
                   operand->stride[last], span->count, operand->size);
    }
    if (walk->producer) {
        int i = walk->operands;
        packed.data[i] = walk->producer(walk->producer_argument, position, span->rows * span->count, tile[i]);
        packed.row_stride[i] = span->count * walk->operand[0].size;
    }
    walk->kernel(&packed);
    for (int i = 0; i < walk->outputs; i++)
        for (int64_t row = 0; tiled >> i & 1 && row < span->rows; row++)
            scatter(span->data[i] + row * span->row_stride[i], walk->operand[i].stride[last],
                    tile[i] + row * packed.row_stride[i], span->count, walk->operand[i].size);
}

void bdl_run_walk(const bdl_walk *walk, int64_t begin, int64_t end, double *total) {
    const int last = walk->ndim - 1;
    const int64_t columns = walk->shape[last];
    bdl_span span;
    span.repeated = 0;
    span.prefetch = walk->prefetch;
    span.stream = walk->stream;
    span.scalar = walk->scalar;
    span.total = total;
    unsigned tiled = 0;
    bool wide = false;
    for (int i = 0; i < walk->operands; i++) {
        const bdl_walk_operand *operand = &walk->operand[i];
        if (operand->stride[last] == 0) span.repeated |= 1u << i;
        else if (operand->stride[last] != operand->size) tiled |= 1u << i;
        span.row_stride[i] = operand->stride[last - 1];
        wide |= operand->size == 8;
    }
    const bool direct = !tiled && !walk->producer;
    const int64_t most = direct ? INT64_MAX : wide ? BDL_TILE_BYTES / 8 : BDL_TILE_BYTES / 4;

    int64_t index[BDL_MAX_DIMS] = {0};
    for (int64_t d = last, rest = begin; rest > 0; rest /= walk->shape[d--]) index[d] = rest % walk->shape[d];
    for (int64_t position = begin; position < end; position += span.rows * span.count) {
        int64_t wanted = bdl_smaller(end - position, most);
        span.count = bdl_smaller(columns - index[last], wanted);
        span.rows = 1;
        if (span.count == columns && wanted > columns)
            span.rows = bdl_smaller(walk->shape[last - 1] - index[last - 1], wanted / columns);
        for (int i = 0; i < walk->operands; i++) {
            span.data[i] = walk->operand[i].data;
            for (int d = 0; d <= last; d++) span.data[i] += index[d] * walk->operand[i].stride[d];
        }
        if (direct) walk->kernel(&span);
        else run_through_tiles(walk, &span, tiled, position);

        index[last - 1] += span.rows - 1;
        index[last] += span.count;
        for (int d = last; d > 0 && index[d] == walk->shape[d]; d--) {
            index[d] = 0;
            index[d - 1]++;
        }
    }
    if (walk->stream) bdl_finish_streaming();
}
