/* Strided iteration: cuts views of one shape into the spans of adjacent elements that kernels take.
 * An operand whose elements aren't adjacent passes through a small tile. */
#pragma once

#include "bigdl_lite.h"
#include "kernels/kernel.h"

enum { BDL_TILE_BYTES = 2048, BDL_TILE_ROOM = BDL_TILE_BYTES + 1024 };

/* Makes `count` elements from a row-major position on, within BDL_TILE_ROOM bytes of `tile`, and returns
 * where the first one is. */
typedef void *bdl_producer(void *argument, int64_t position, int64_t count, void *tile);

typedef struct {
    char *data;
    int size;                     /* of an element */
    int64_t stride[BDL_MAX_DIMS]; /* bytes */
} bdl_walk_operand;

/* A walk over views of one shape. It has at least two dimensions, and as few as the strides allow. */
typedef struct {
    int outputs, operands, ndim;
    int64_t shape[BDL_MAX_DIMS];
    bdl_walk_operand operand[BDL_MAX_OPERANDS];
    bdl_span_kernel *kernel;
    const double *scalar;
    bool prefetch, stream;
    bdl_producer *producer; /* if set, it makes one more input */
    void *producer_argument;
} bdl_walk;

#define BDL_ROW_MAJOR (-1)

/* Plans a walk over views of one shape, with at least one element, in the memory order of view[leader] or in
 * BDL_ROW_MAJOR order. The caller then sets the kernel and what it needs. */
void bdl_plan_walk(bdl_walk *walk, const bdl_view *view, int outputs, int operands, int leader);

/* Runs the kernel on elements [begin, end) of the walk's order. `total` is for reductions. */
void bdl_run_walk(const bdl_walk *walk, int64_t begin, int64_t end, double *total);

static inline int64_t bdl_walk_count(const bdl_walk *walk) {
    int64_t count = 1;
    for (int d = 0; d < walk->ndim; d++) count *= walk->shape[d];
    return count;
}

/* The view's dimensions from the largest stride to the smallest. Those of stride 0 come first. */
void bdl_memory_order(const bdl_view *view, int *order);

/* Orders this thread's streaming stores before whatever follows. */
void bdl_finish_streaming(void);
