/* The ops of the activations and of Dropout. */
#include "kernels/activation.h"

#include "kernels/softmax.h"
#include "ops/random.h"

static const bdl_op RELU = BDL_MAP_OP(relu, 1, 1, 0, 0);
static const bdl_op RELU_BACKWARD = BDL_MAP_OP(relu_backward, 1, 2, 0, 0);
static const bdl_op LEAKY_RELU = BDL_MAP_OP(leaky_relu, 1, 1, 1, 0);
static const bdl_op LEAKY_RELU_BACKWARD = BDL_MAP_OP(leaky_relu_backward, 1, 2, 1, 0);
static const bdl_op SIGMOID = BDL_MAP_OP(sigmoid, 1, 1, 0, 400);
static const bdl_op SIGMOID_BACKWARD = BDL_MAP_OP(sigmoid_backward, 1, 2, 0, 0);
static const bdl_op TANH_BACKWARD = BDL_MAP_OP(tanh_backward, 1, 2, 0, 0);
static const bdl_op HARD_SIGMOID = BDL_MAP_OP(hard_sigmoid, 1, 1, 0, 0);
static const bdl_op HARD_SIGMOID_BACKWARD = BDL_MAP_OP(hard_sigmoid_backward, 1, 2, 0, 0);
static const bdl_op SOFTSIGN = BDL_MAP_OP(softsign, 1, 1, 0, 200);
static const bdl_op SOFTSIGN_BACKWARD = BDL_MAP_OP(softsign_backward, 1, 2, 0, 400);
static const bdl_op SOFTPLUS = BDL_MAP_OP(softplus, 1, 1, 1, 900);
static const bdl_op SOFTPLUS_BACKWARD = BDL_MAP_OP(softplus_backward, 1, 2, 1, 400);
static const bdl_op ERF = BDL_MAP_OP(erf, 1, 1, 0, 600);
static const bdl_op ERF_BACKWARD = BDL_MAP_OP(erf_backward, 1, 2, 0, 300);
static const bdl_op SILU = BDL_MAP_OP(silu, 1, 1, 0, 450);
static const bdl_op SILU_BACKWARD = BDL_MAP_OP(silu_backward, 1, 2, 0, 500);
static const bdl_op HARD_SWISH = BDL_MAP_OP(hard_swish, 1, 1, 0, 0);
static const bdl_op HARD_SWISH_BACKWARD = BDL_MAP_OP(hard_swish_backward, 1, 2, 0, 0);
static const bdl_op GELU = BDL_MAP_OP(gelu, 1, 1, 0, 700);
static const bdl_op GELU_BACKWARD = BDL_MAP_OP(gelu_backward, 1, 2, 0, 1000);
static const bdl_op GELU_TANH = BDL_MAP_OP(gelu_tanh, 1, 1, 2, 500);
static const bdl_op GELU_TANH_BACKWARD = BDL_MAP_OP(gelu_tanh_backward, 1, 2, 2, 600);
static const bdl_op ABS = BDL_MAP_OP(abs, 1, 1, 0, 0);
static const bdl_op BEND = BDL_MAP_OP(bend, 1, 3, 0, 0);
static const bdl_op THRESHOLD = BDL_MAP_OP(threshold, 1, 2, 2, 0);
static const bdl_op CLAMP = BDL_MAP_OP(clamp, 1, 1, 2, 0);
static const bdl_op CLAMP_BACKWARD = BDL_MAP_OP(clamp_backward, 1, 2, 2, 0);
static const bdl_op HARD_SHRINK = BDL_MAP_OP(hard_shrink, 1, 2, 1, 0);
static const bdl_op SOFT_SHRINK = BDL_MAP_OP(soft_shrink, 1, 1, 1, 0);
static const bdl_op ELU = BDL_MAP_OP(elu, 1, 1, 1, 500);
static const bdl_op ELU_BACKWARD = BDL_MAP_OP(elu_backward, 1, 2, 1, 250);
static const bdl_op SRELU = BDL_MAP_OP(srelu, 1, 5, 0, 50);
static const bdl_op SRELU_BACKWARD = BDL_MAP_OP(srelu_backward, 5, 6, 0, 100);
static const bdl_op APPLY_NOISE = BDL_MAP_OP(apply_noise, 1, 2, 0, 0);

static bdl_status run_dropout(bdl_call *call) {
    return bdl_run_random_map(call, (bdl_law){BDL_BERNOULLI, call->scalar[0], 0});
}

static const bdl_op DROPOUT = {.name = "dropout",
                               .outputs = 2,
                               .inputs = 1,
                               .scalars = 2,
                               .flags = BDL_ELEMENTWISE | BDL_DRAWS,
                               .run = run_dropout,
                               .kernel = BDL_VARIANTS(dropout)};

/* ---- The ops of kernels/softmax.h, with the scalar (dimension, from 0) ---- */

enum { STRIP = 64, LINE_COST = 500, SHORTEST_LINE = 32 };

/* The views are (any, length, step). A block is a strip of up to STRIP neighbouring lines. */
typedef struct {
    bdl_line_kernel *kernel;
    char *data[3];
    int64_t length, step, strips, size;
} line_job;

static void normalize_strips(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const line_job *job = argument;
    int64_t plane = begin / job->strips, line = begin % job->strips * STRIP;
    for (int64_t block = begin; block < end; block++) {
        int64_t offset = (plane * job->length * job->step + line) * job->size;
        job->kernel(job->data[0] + offset, job->data[1] + offset, job->data[2] + offset, job->length,
                    job->step, job->step - line < STRIP ? job->step - line : STRIP);
        if ((line += STRIP) >= job->step) line = 0, plane++;
    }
}

static bdl_status run_lines(bdl_call *call, bdl_line_kernel *kernel) {
    bdl_view *view = call->view;
    const int inputs = call->op->inputs;
    const double dimension = call->scalar[0];
    if (!bdl_is_choice(dimension, view->ndim))
        return bdl_fail(call, BDL_ERROR_VALUE, "shape %s has no dimension %g", bdl_shape_text(view).text,
                        dimension);
    if (!bdl_is_contiguous(view)) return bdl_fail(call, BDL_ERROR_VALUE, "the output must be contiguous");
    for (int i = 1; i <= inputs; i++) {
        if (!bdl_same_shape(view, &view[i]))
            return bdl_fail(call, BDL_ERROR_VALUE, "shapes %s and %s must be the same",
                            bdl_shape_text(view).text, bdl_shape_text(&view[i]).text);
        BDL_TRY(bdl_pack(call, &view[i]));
    }
    const int64_t count = bdl_count(view);
    if (count == 0) return BDL_OK;

    line_job job = {.kernel = kernel,
                    .data = {view[0].data, view[1].data, view[inputs].data},
                    .length = view->shape[(int)dimension],
                    .step = 1,
                    .size = bdl_item_size(call->dtype)};
    for (int d = (int)dimension + 1; d < view->ndim; d++) job.step *= view->shape[d];
    job.strips = (job.step + STRIP - 1) / STRIP;
    const int64_t blocks = count / job.length / job.step * job.strips;
    bdl_parallel(call, blocks, bdl_estimate(call, count + blocks * SHORTEST_LINE, 1 + inputs, LINE_COST),
                 normalize_strips, &job);
    return BDL_OK;
}

static bdl_status run_softmax(bdl_call *call) { return run_lines(call, BDL_KERNEL(call, softmax)); }
static bdl_status run_log_softmax(bdl_call *call) { return run_lines(call, BDL_KERNEL(call, log_softmax)); }

static bdl_status run_softmax_backward(bdl_call *call) {
    return run_lines(call, BDL_KERNEL(call, softmax_backward));
}

static bdl_status run_log_softmax_backward(bdl_call *call) {
    return run_lines(call, BDL_KERNEL(call, log_softmax_backward));
}

static bdl_status run_layer_norm(bdl_call *call) { return run_lines(call, BDL_KERNEL(call, layer_norm)); }

static bdl_status run_layer_norm_backward(bdl_call *call) {
    return run_lines(call, BDL_KERNEL(call, layer_norm_backward));
}

#define LINE_OP(id, input_count)                                                                             \
    { .name = #id, .outputs = 1, .inputs = input_count, .scalars = 1, .run = run_##id }

static const bdl_op SOFTMAX = LINE_OP(softmax, 1);
static const bdl_op SOFTMAX_BACKWARD = LINE_OP(softmax_backward, 2);
static const bdl_op LOG_SOFTMAX = LINE_OP(log_softmax, 1);
static const bdl_op LOG_SOFTMAX_BACKWARD = LINE_OP(log_softmax_backward, 2);
static const bdl_op LAYER_NORM = LINE_OP(layer_norm, 1);
static const bdl_op LAYER_NORM_BACKWARD = LINE_OP(layer_norm_backward, 2);

const bdl_op *const bdl_activation_ops[] = {&RELU,     &LEAKY_RELU, &SIGMOID,    &HARD_SIGMOID, &SOFTSIGN,
                                            &SOFTPLUS, &DROPOUT,    &SOFTMAX,    &LOG_SOFTMAX,  &ABS,
                                            &BEND,     &THRESHOLD,  &CLAMP,      &HARD_SHRINK,  &SOFT_SHRINK,
                                            &ELU,      &SRELU,      &LAYER_NORM, &ERF,          &SILU,
                                            &GELU,     &GELU_TANH,  &HARD_SWISH, NULL};
const bdl_op *const bdl_activation_training_ops[] = {
    &RELU_BACKWARD,     &LEAKY_RELU_BACKWARD, &SIGMOID_BACKWARD, &TANH_BACKWARD,       &HARD_SIGMOID_BACKWARD,
    &SOFTSIGN_BACKWARD, &SOFTPLUS_BACKWARD,   &APPLY_NOISE,      &SOFTMAX_BACKWARD,    &LOG_SOFTMAX_BACKWARD,
    &CLAMP_BACKWARD,    &ELU_BACKWARD,        &SRELU_BACKWARD,   &LAYER_NORM_BACKWARD, &ERF_BACKWARD,
    &SILU_BACKWARD,     &GELU_BACKWARD,       &GELU_TANH_BACKWARD, &HARD_SWISH_BACKWARD, NULL};
