/* The checks that every op shares, and the services of a running call. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/isa.h"
#include "ops/op.h"
#include "ops/twister.h"

bdl_status bdl_fail(const bdl_call *call, bdl_status status, const char *format, ...) {
    char cause[BDL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return bdl_report(call->context, status, "%s: %s", call->name, cause);
}

bdl_status bdl_scratch(bdl_call *call, int64_t count, int64_t size, void **memory) {
    int64_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes < 0 || bytes > BDL_MAX_SIZE)
        return bdl_fail(call, BDL_ERROR_MEMORY, "the scratch memory that it needs is too large");
    size_t rounded = bdl_aligned_size(bytes ? (size_t)bytes : 1);
    if (call->dry) {
        *memory = (void *)(BDL_ALIGNMENT + call->context->scratch.used); /* never read */
        call->context->scratch.used += rounded;
    } else if (!(*memory = bdl_take_scratch(call->context, rounded))) {
        return bdl_fail(call, BDL_ERROR_MEMORY, "could not get %zu bytes of scratch memory", rounded);
    }
    return BDL_OK;
}

bdl_status bdl_scratch_view(bdl_call *call, bdl_view *view, int dtype, int ndim, const int64_t *shape) {
    bdl_view scratch = bdl_contiguous(NULL, (bdl_dtype)dtype, ndim, shape);
    BDL_TRY(bdl_scratch(call, bdl_count(&scratch), bdl_item_size(dtype), &scratch.data));
    *view = scratch;
    return BDL_OK;
}

int bdl_workers(bdl_call *call, double nanoseconds) {
    if (!bdl_is_worth_threads(nanoseconds)) return 1;
    if (!call->workers) call->workers = bdl_get_num_threads(call->context);
    return call->workers;
}

void bdl_parallel(bdl_call *call, int64_t blocks, double nanoseconds, bdl_body *body, void *argument) {
    if (call->dry) return;
    const int workers = bdl_workers(call, nanoseconds);
    call->dry = !bdl_split(call->context, workers, blocks, nanoseconds, body, argument);
}

double bdl_estimate(const bdl_call *call, int64_t count, int operands, int cost) {
    enum { OPERAND_COST = 70 }; /* moving 1024 float32 elements to or from the second-level cache */
    int narrowness = BDL_ISA_COUNT == 1 ? 4 : 4 >> call->isa;
    return (double)count * (bdl_item_size(call->dtype) / 4096.0) *
           (operands * OPERAND_COST + cost * narrowness);
}

static bdl_status require_one_type(const bdl_call *call, int first, int count) {
    for (int i = first; i < first + count; i++)
        if (call->view[i].dtype != call->dtype)
            return bdl_fail(call, BDL_ERROR_TYPE, "operands must have one type, but got %s and %s",
                            bdl_dtype_name(call->view[i].dtype), bdl_dtype_name(call->dtype));
    return BDL_OK;
}

bdl_status bdl_require_floats(const bdl_call *call, int first, int count) {
    BDL_TRY(require_one_type(call, first, count));
    if (bdl_is_float(call->dtype)) return BDL_OK;
    return bdl_fail(call, BDL_ERROR_TYPE, "needs float32 or float64, not %s", bdl_dtype_name(call->dtype));
}

static bdl_text operand_name(const bdl_call *call, int index) {
    bdl_text name;
    const char *rest = call->parameters;
    for (int i = 0; rest && i < index; i++) rest = strchr(rest, ' ') + 1;
    if (rest) snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(rest, ","), rest);
    else snprintf(name.text, sizeof name.text, "operand %d", index);
    return name;
}

static bdl_status check_outputs(const bdl_call *call) {
    for (int i = 0; i < call->op->outputs; i++) {
        if (bdl_overlaps_itself(&call->view[i]))
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "cannot write to a view that overlaps itself, as an expanded one does");
        for (int j = 0; j < i; j++)
            if (bdl_may_overlap(&call->view[i], &call->view[j]))
                return bdl_fail(call, BDL_ERROR_VALUE, "%s and %s overlap, and both are written",
                                operand_name(call, j).text, operand_name(call, i).text);
    }
    return BDL_OK;
}

static bdl_status copy_overlapping_inputs(bdl_call *call) {
    const bdl_op *op = call->op;
    for (bdl_view *input = call->view + op->outputs; input < call->view + op->outputs + op->inputs; input++) {
        for (const bdl_view *output = call->view; output < call->view + op->outputs; output++) {
            if (op->flags & BDL_ELEMENTWISE && bdl_same_elements(input, output)) break;
            if (!bdl_may_overlap(input, output)) continue;
            BDL_TRY(bdl_duplicate(call, input));
            break;
        }
    }
    return BDL_OK;
}

/* Bounds the strides of dimensions of size 1. They may be anything, but kernels form addresses a few steps
 * along them. */
static void clamp_unused_strides(bdl_view *view) {
    enum { FARTHEST = 1 << 20 };
    for (int d = 0; d < view->ndim; d++)
        if (view->shape[d] <= 1 && (view->strides[d] > FARTHEST || view->strides[d] < -FARTHEST))
            view->strides[d] = FARTHEST;
}

/* Not inlined, since its buffer would keep take_view from being inlined. */
__attribute__((noinline)) static bdl_status refuse_operand(const bdl_call *call, int index, bdl_status status,
                                                           const char *fault) {
    return bdl_fail(call, status, "%s %s", operand_name(call, index).text, fault);
}

static inline bdl_status take_view(bdl_call *call, int i, const bdl_view *view) {
    const char *fault = bdl_view_fault(view);
    if (fault) return refuse_operand(call, i, BDL_ERROR_VALUE, fault);
    if (view->dtype == BDL_UINT8 && (i < call->op->outputs || !(call->op->flags & BDL_READS_UINT8)))
        return refuse_operand(call, i, BDL_ERROR_TYPE,
                              "is uint8, which only bdl_copy and bdl_model_run read");
    call->view[i] = *view;
    clamp_unused_strides(&call->view[i]);
    return BDL_OK;
}

static bdl_status check_and_run(bdl_call *call, const bdl_view *const *view) {
    const bdl_op *op = call->op;
    const int operands = op->outputs + op->inputs;
    call->isa = bdl_isa_index();
    if (call->isa < 0) return bdl_report_bad_isa(call->context);
    for (int i = 0; i < operands; i++) {
        if (!view[i] && i < op->outputs && op->flags & BDL_OPTIONAL_OUTPUTS) call->unwanted |= 1u << i;
        else BDL_TRY(take_view(call, i, view[i]));
    }
    call->dtype = call->view[op->inputs ? op->outputs : 0].dtype;
    for (int i = 0; call->unwanted >> i; i++)
        if (call->unwanted >> i & 1) call->view[i] = bdl_vector(NULL, (bdl_dtype)call->dtype, 0);
    if (op->integer_kernel) BDL_TRY(require_one_type(call, 0, operands));
    else if (!(op->flags & BDL_ANY_TYPES)) BDL_TRY(bdl_require_floats(call, 0, operands));
    if (op->flags & BDL_DRAWS && !call->dry && !bdl_is_seeded(call->generator))
        return bdl_fail(call, BDL_ERROR_VALUE, "needs a generator that bdl_seed has set up");
    BDL_TRY(check_outputs(call));
    BDL_TRY(copy_overlapping_inputs(call));
    return op->run(call);
}

/* Sets a call's fields one by one, since zeroing the views would take a tenth of a tiny call's time. */
static void begin_call(bdl_call *call, bdl_context *context, const bdl_op *op, const double *scalar,
                       bdl_generator *generator, bool dry) {
    call->context = bdl_resolve(context);
    call->op = op;
    call->name = op->name;
    call->parameters = NULL;
    call->unwanted = 0;
    call->scalar = scalar;
    call->generator = generator;
    call->workers = 0;
    call->dry = dry;
}

static bdl_status run_for_real(bdl_call *call, const bdl_view *const *view) {
    bdl_status status = check_and_run(call, view);
    bdl_release_scratch(call->context);
    return call->dry ? BDL_ERROR_CANCELLED : status;
}

bdl_status bdl_invoke(bdl_context *context, const bdl_op *op, const bdl_view *const *view,
                      const double *scalar, bdl_generator *generator) {
    bdl_call call;
    begin_call(&call, context, op, scalar, generator, false);
    return run_for_real(&call, view);
}

bdl_status bdl_invoke_as(bdl_context *context, const bdl_op *op, const bdl_view *const *view,
                         const double *scalar, bdl_generator *generator, const char *function,
                         const char *parameters) {
    bdl_call call;
    begin_call(&call, context, op, scalar, generator, false);
    call.name = function + strlen("bdl_");
    call.parameters = parameters;
    return run_for_real(&call, view);
}

bdl_status bdl_dry_run(bdl_context *context, const bdl_op *op, const bdl_view *const *view,
                       const double *scalar, size_t *scratch_bytes) {
    bdl_call call;
    begin_call(&call, context, op, scalar, NULL, true);
    bdl_status status = check_and_run(&call, view);
    *scratch_bytes = call.context->scratch.used;
    bdl_release_scratch(call.context);
    return status;
}
