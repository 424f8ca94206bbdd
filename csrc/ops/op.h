/* The private interface to operations: the one route that Python, the typed C functions and exported models
 * all take. An op's name, operands and scalars are permanent, since exported files hold them.
 *
 * bdl_invoke checks the views, their types and their overlap. An op's `run` then checks shapes and scalars,
 * takes all its scratch, and only then starts writing. It touches elements nowhere but in a bdl_parallel
 * body, which makes a dry run free: it validates and measures scratch without memory behind the views.
 * A cancelled call turns dry in a bdl_parallel, so look at `dry` again before trusting what one wrote. */
#pragma once

#include "base/context.h"
#include "base/split.h"
#include "base/view.h"
#include "kernels/kernel.h"

#define BDL_MAX_SCALARS 16

typedef struct bdl_op bdl_op;

typedef struct {
    bdl_context *context;
    const bdl_op *op;
    const char *name, *parameters;   /* for messages: the op's and NULL, or a typed function's */
    bdl_view view[BDL_MAX_OPERANDS]; /* outputs, then inputs; an op may rewrite these copies */
    const double *scalar;
    bdl_generator *generator;
    int dtype; /* of the first input, or else of the first output */
    int isa;
    int workers; /* the team's size, fixed when first needed */
    unsigned unwanted; /* bit i: output i was NULL, and its view is empty */
    bool dry;
} bdl_call;

enum {
    BDL_ELEMENTWISE = 1, /* an input may be the very same view as an output, without being copied */
    BDL_ANY_TYPES = 2,   /* `run` checks the types itself */
    BDL_DRAWS = 4,       /* takes a generator */
    BDL_READS_UINT8 = 8,
    BDL_OPTIONAL_OUTPUTS = 16,
};

struct bdl_op {
    const char *name;
    int outputs, inputs, scalars;
    unsigned flags;
    bdl_status (*run)(bdl_call *call);

    /* For ops that run one span kernel: */
    bdl_span_kernel *kernel[BDL_ISA_COUNT][2];
    bdl_span_kernel *const *integer_kernel; /* int32 and int64, if the op takes them */
    int cost; /* its arithmetic, in nanoseconds for 1024 float32 elements with AVX-512 */
};

/* An op that is the MAP_KERNEL of the same name, or the SUM_KERNEL (see bdl_total). */
#define BDL_MAP_OP(id, output_count, input_count, scalar_count, nanoseconds)                                 \
    {                                                                                                        \
        .name = #id, .outputs = output_count, .inputs = input_count, .scalars = scalar_count,                \
        .flags = BDL_ELEMENTWISE, .run = bdl_run_map, .kernel = BDL_VARIANTS(id), .cost = nanoseconds        \
    }
#define BDL_SUM_OP(id, input_count, scalar_count, nanoseconds)                                               \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = input_count, .scalars = scalar_count, .flags = BDL_ANY_TYPES,   \
        .run = bdl_run_sum, .kernel = BDL_VARIANTS(id), .cost = nanoseconds                                  \
    }

/* The copy of a kernel for this call's instruction set and element width. */
#define BDL_KERNEL(call, name)                                                                               \
    ((__typeof__(&bdl_##name##_baseline_32)[BDL_ISA_COUNT][2])BDL_VARIANTS(                                  \
        name))[(call)->isa][bdl_item_size((call)->dtype) / 8]

#define BDL_TRY(expression)                                                                                  \
    do {                                                                                                     \
        bdl_status status_ = (expression);                                                                   \
        if (status_ != BDL_OK) return status_;                                                               \
    } while (0)

#define BDL_VIEWS(...) ((const bdl_view *const[]){__VA_ARGS__})
#define BDL_SCALARS(...) ((const double[]){__VA_ARGS__})

/* ---- Calling (call.c, registry.c) ---- */

BDL_API const bdl_op *bdl_find_op(const char *name);         /* NULL if there is none */
BDL_API const bdl_op *bdl_find_forward_op(const char *name); /* among those that an exported file may hold */

BDL_API bdl_status bdl_invoke(bdl_context *context, const bdl_op *op, const bdl_view *const *view,
                              const double *scalar, bdl_generator *generator);

/* The body of a typed function. Its messages name that function, and the parameters that follow. */
#define BDL_INVOKE(context, op, scalar, generator, ...)                                                      \
    bdl_invoke_as(context, op, BDL_VIEWS(__VA_ARGS__), scalar, generator, __func__, #__VA_ARGS__)
bdl_status bdl_invoke_as(bdl_context *context, const bdl_op *op, const bdl_view *const *view,
                         const double *scalar, bdl_generator *generator, const char *function,
                         const char *parameters);

/* Checks a call, and tells the scratch that it needs with the context's thread count. Reads no element. */
BDL_API bdl_status bdl_dry_run(bdl_context *context, const bdl_op *op, const bdl_view *const *view,
                               const double *scalar, size_t *scratch_bytes);

/* ---- For an op's `run` (call.c) ---- */

/* Sets the message to "op: ..." and returns `status`. */
bdl_status bdl_fail(const bdl_call *call, bdl_status status, const char *format, ...) BDL_PRINTS(3, 4);

/* For an op with BDL_ANY_TYPES: views [first, first + count) have the call's type, a float. */
bdl_status bdl_require_floats(const bdl_call *call, int first, int count);

/* Whether a scalar is a whole number from 0 to count - 1. */
static inline bool bdl_is_choice(double scalar, int count) {
    return scalar >= 0 && scalar < count && scalar == (int)scalar;
}

/* Aligned, uninitialised memory for `count` elements of `size` bytes, until the call ends. */
bdl_status bdl_scratch(bdl_call *call, int64_t count, int64_t size, void **memory);

/* A contiguous view of scratch memory. */
bdl_status bdl_scratch_view(bdl_call *call, bdl_view *view, int dtype, int ndim, const int64_t *shape);

/* How many workers bdl_parallel may use for work that takes one thread about this long. */
int bdl_workers(bdl_call *call, double nanoseconds);
void bdl_parallel(bdl_call *call, int64_t blocks, double nanoseconds, bdl_body *body, void *argument);

/* One thread's time for `count` elements of `operands` operands, at a `cost` as in bdl_op. */
double bdl_estimate(const bdl_call *call, int64_t count, int operands, int cost);

/* ---- Elementwise work (map.c, copy.c) ---- */

bdl_span_kernel *bdl_kernel_of(const bdl_call *call);

/* Gives all the views the first one's shape: by pairing equal counts in row-major order, or else, for inputs,
 * by broadcasting. It may take scratch, and never writes to an output. */
bdl_status bdl_align(bdl_call *call, bdl_view *view, int outputs, int operands);

/* Runs a MAP_KERNEL over aligned views. */
void bdl_map(bdl_call *call, bdl_span_kernel *kernel, const bdl_view *view, int outputs, int operands,
             const double *scalar, int cost);

/* Aligns the call's views and maps the op's kernel over them. */
bdl_status bdl_run_map(bdl_call *call);

/* Whether to prefetch operands, and to use streaming stores, in a pass that moves this many bytes. */
bool bdl_should_prefetch(double bytes);
bool bdl_should_stream(double bytes);

/* Copies between views of one shape that don't overlap, converting the type. */
void bdl_copy_view(bdl_call *call, const bdl_view *to, const bdl_view *from);

/* Points the view at a contiguous copy in scratch, where uint8 becomes int32; bdl_pack does so only if it
 * isn't contiguous. */
bdl_status bdl_duplicate(bdl_call *call, bdl_view *view);
bdl_status bdl_pack(bdl_call *call, bdl_view *view);

/* The elements of a view of any type, as doubles in row-major order, in scratch. */
bdl_status bdl_widen(bdl_call *call, const bdl_view *view, const double **elements);

/* ---- Reductions (reduce.c, sums.c) ---- */

/* Sums a SUM_KERNEL over aligned inputs. */
double bdl_total(bdl_call *call, bdl_span_kernel *kernel, const bdl_view *view, int inputs,
                 const double *scalar, int cost);

/* Aligns the call's inputs and puts their total in its output, one element of either float type. */
bdl_status bdl_run_sum(bdl_call *call);

/* out = beta * out + alpha * (x * weight, summed over the dimensions along which out broadcasts to x).
 * `weight` (or NULL) has x's shape. `copy` (or NULL) has too, and receives x in the same pass.
 * Planning checks and takes scratch; running can't fail. */
typedef struct {
    bdl_view out, view[4]; /* copy, sums, x, weight */
    bool copies, partial;
    int split;
    int64_t blocks, kept;
} bdl_summation;
bdl_status bdl_plan_summation(bdl_call *call, bdl_summation *plan, const bdl_view *out, const bdl_view *x,
                              const bdl_view *weight, const bdl_view *copy);
void bdl_run_summation(bdl_call *call, const bdl_summation *plan, double beta, double alpha);
