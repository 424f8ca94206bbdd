/* The fused ops of Add, Power, CDivTable and GaussianSampler. */
#include "kernels/modules.h"

#include <inttypes.h>

#include "kernels/arithmetic.h"
#include "ops/random.h"

/* ---- Add ---- */

/* Gives the bias a shape that broadcasts to x. */
static bdl_status fit_bias(bdl_call *call, bdl_view *bias, const bdl_view *x) {
    const int64_t size = bdl_count(bias);
    int64_t row = 1;
    for (int d = 1; d < x->ndim; d++) row *= x->shape[d];
    int skipped = size == 1 ? x->ndim : x->ndim > 0 && size == row ? 1 : 0;
    if (size != 1 && skipped == 0 && size != bdl_count(x))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "expected %" PRId64 " elements, or a batch of rows with that many, but got shape %s",
                        size, bdl_shape_text(x).text);
    if (bdl_reshape(bias, bias, x->ndim - skipped, x->shape + skipped)) return BDL_OK;
    return bdl_fail(call, BDL_ERROR_VALUE, "a bias of shape %s must be contiguous",
                    bdl_shape_text(bias).text);
}

static bdl_status run_add_bias(bdl_call *call) {
    bdl_view *x = &call->view[1], *bias = &call->view[2];
    BDL_TRY(fit_bias(call, bias, x));
    bdl_broadcast(bias, bias, x->ndim, x->shape);
    return bdl_run_map(call);
}

static bdl_status add_bias_gradient(bdl_call *call, const bdl_view *copy, bdl_view *grad_bias,
                                    const bdl_view *gradient) {
    bdl_summation plan;
    BDL_TRY(fit_bias(call, grad_bias, gradient));
    BDL_TRY(bdl_plan_summation(call, &plan, grad_bias, gradient, NULL, copy));
    /* A frozen bias takes nothing, not even 0 * NaN. */
    if (call->scalar[0] != 0) bdl_run_summation(call, &plan, 1, call->scalar[0]);
    else if (copy) bdl_copy_view(call, copy, gradient);
    return BDL_OK;
}

static bdl_status run_add_bias_gradient(bdl_call *call) {
    return add_bias_gradient(call, NULL, &call->view[0], &call->view[1]);
}

static bdl_status run_add_bias_backward(bdl_call *call) {
    const bdl_view *grad_input = call->unwanted & 1 ? NULL : &call->view[0];
    const bdl_view *gradient = &call->view[2];
    if (grad_input && !bdl_same_shape(grad_input, gradient))
        return bdl_fail(call, BDL_ERROR_VALUE, "the gradients have the different shapes %s and %s",
                        bdl_shape_text(grad_input).text, bdl_shape_text(gradient).text);
    if (!(call->unwanted & 2)) return add_bias_gradient(call, grad_input, &call->view[1], gradient);
    if (grad_input) bdl_copy_view(call, grad_input, gradient);
    return BDL_OK;
}

/* ---- Power ---- */

static bdl_status run_power(bdl_call *call) {
    const int operands = 1 + call->op->inputs;
    const double p = call->scalar[0];
    if (call->unwanted) return BDL_OK;
    BDL_TRY(bdl_align(call, call->view, 1, operands));
    bdl_map(call, bdl_kernel_of(call), call->view, 1, operands, call->scalar,
            p == 1 || p == 2 || p == 3 ? 0 : call->op->cost);
    return BDL_OK;
}

/* ---- CDivTable ---- */

/* A broadcast operand's gradient goes to scratch at full size, and is then summed back. An unwanted one stays
 * there, since the kernel makes both. */
static bdl_status run_cdiv_backward(bdl_call *call) {
    const bdl_view *gradient = &call->view[4];
    bdl_view view[6] = {*gradient, call->view[0], call->view[1], call->view[2], call->view[3], *gradient};
    bdl_summation plan[2];
    bool summed[2];
    for (int i = 0; i < 2; i++) {
        const bdl_view *own = &call->view[i], *operand = &call->view[2 + i];
        const bool wanted = !(call->unwanted >> i & 1);
        if (wanted && !bdl_same_shape(own, operand))
            return bdl_fail(call, BDL_ERROR_VALUE, "the gradient of an operand of shape %s has shape %s",
                            bdl_shape_text(operand).text, bdl_shape_text(own).text);
        summed[i] = wanted && bdl_count(own) != bdl_count(gradient);
        if (summed[i] || !wanted)
            BDL_TRY(bdl_scratch_view(call, &view[1 + i], call->dtype, gradient->ndim, gradient->shape));
        if (summed[i]) BDL_TRY(bdl_plan_summation(call, &plan[i], own, &view[1 + i], NULL, NULL));
    }
    BDL_TRY(bdl_align(call, view, 3, 6)); /* the first view only lends its shape */
    bdl_map(call, bdl_kernel_of(call), view + 1, 2, 5, NULL, call->op->cost);
    for (int i = 0; i < 2; i++)
        if (summed[i]) bdl_run_summation(call, &plan[i], 0, 1);
    return BDL_OK;
}

/* ---- GaussianSampler ---- */

static bdl_status require_equal_counts(const bdl_call *call) {
    for (int i = 1; i < 4; i++)
        if (bdl_count(&call->view[i]) != bdl_count(call->view))
            return bdl_fail(call, BDL_ERROR_VALUE, "shapes %s and %s must have as many elements",
                            bdl_shape_text(call->view).text, bdl_shape_text(&call->view[i]).text);
    return BDL_OK;
}

static bdl_status run_gaussian_sampler(bdl_call *call) {
    BDL_TRY(require_equal_counts(call));
    return bdl_run_random_map(call, (bdl_law){BDL_NORMAL, 0, 1});
}

static bdl_status run_gaussian_sampler_backward(bdl_call *call) {
    for (int i = 0; i < 2; i++) {
        const bdl_view *like = &call->view[call->unwanted == 3 ? 3 : 1 - i];
        if (call->unwanted >> i & 1)
            BDL_TRY(bdl_scratch_view(call, &call->view[i], call->dtype, like->ndim, like->shape));
    }
    BDL_TRY(require_equal_counts(call));
    return bdl_run_map(call);
}

static const bdl_op ADD_BIAS = {.name = "add_bias",
                                .outputs = 1,
                                .inputs = 2,
                                .flags = BDL_ELEMENTWISE,
                                .run = run_add_bias,
                                .kernel = BDL_VARIANTS(add)};
static const bdl_op ADD_BIAS_GRADIENT = {
    .name = "add_bias_gradient", .outputs = 1, .inputs = 1, .scalars = 1, .run = run_add_bias_gradient};
static const bdl_op ADD_BIAS_BACKWARD = {.name = "add_bias_backward",
                                         .outputs = 2,
                                         .inputs = 1,
                                         .scalars = 1,
                                         .flags = BDL_ELEMENTWISE | BDL_OPTIONAL_OUTPUTS,
                                         .run = run_add_bias_backward};
static const bdl_op POWER = {.name = "power",
                             .outputs = 1,
                             .inputs = 1,
                             .scalars = 3,
                             .flags = BDL_ELEMENTWISE,
                             .run = run_power,
                             .kernel = BDL_VARIANTS(power),
                             .cost = 450};
static const bdl_op POWER_BACKWARD = {.name = "power_backward",
                                      .outputs = 1,
                                      .inputs = 2,
                                      .scalars = 3,
                                      .flags = BDL_ELEMENTWISE | BDL_OPTIONAL_OUTPUTS,
                                      .run = run_power,
                                      .kernel = BDL_VARIANTS(power_backward),
                                      .cost = 450};
static const bdl_op CPOW = BDL_MAP_OP(cpow, 1, 2, 0, 900);
static const bdl_op CDIV_BACKWARD = {.name = "cdiv_backward",
                                     .outputs = 2,
                                     .inputs = 3,
                                     .flags = BDL_ELEMENTWISE | BDL_OPTIONAL_OUTPUTS,
                                     .run = run_cdiv_backward,
                                     .kernel = BDL_VARIANTS(cdiv_backward),
                                     .cost = 400};
static const bdl_op GAUSSIAN_SAMPLER = {.name = "gaussian_sampler",
                                        .outputs = 2,
                                        .inputs = 2,
                                        .flags = BDL_ELEMENTWISE | BDL_DRAWS,
                                        .run = run_gaussian_sampler,
                                        .kernel = BDL_VARIANTS(gaussian_sampler),
                                        .cost = 200};
static const bdl_op GAUSSIAN_SAMPLER_BACKWARD = {.name = "gaussian_sampler_backward",
                                                 .outputs = 2,
                                                 .inputs = 2,
                                                 .flags = BDL_ELEMENTWISE | BDL_OPTIONAL_OUTPUTS,
                                                 .run = run_gaussian_sampler_backward,
                                                 .kernel = BDL_VARIANTS(gaussian_sampler_backward)};

const bdl_op *const bdl_module_ops[] = {&ADD_BIAS, &POWER, &CPOW, &GAUSSIAN_SAMPLER, NULL};
const bdl_op *const bdl_module_training_ops[] = {
    &ADD_BIAS_GRADIENT, &ADD_BIAS_BACKWARD,         &POWER_BACKWARD,
    &CDIV_BACKWARD,     &GAUSSIAN_SAMPLER_BACKWARD, NULL};

bdl_status bdl_add_forward(bdl_context *context, const bdl_view *output, const bdl_view *input,
                           const bdl_view *bias) {
    return BDL_INVOKE(context, &ADD_BIAS, NULL, NULL, output, input, bias);
}

bdl_status bdl_add_backward(bdl_context *context, const bdl_view *grad_input, const bdl_view *grad_bias,
                            const bdl_view *grad_output, double scale_b) {
    return BDL_INVOKE(context, &ADD_BIAS_BACKWARD, &scale_b, NULL, grad_input, grad_bias, grad_output);
}

bdl_status bdl_pow(bdl_context *context, const bdl_view *out, const bdl_view *x, double exponent) {
    return BDL_INVOKE(context, &POWER, BDL_SCALARS(exponent, 1, 0), NULL, out, x);
}

bdl_status bdl_power_forward(bdl_context *context, const bdl_view *output, const bdl_view *input,
                             double power, double scale, double shift) {
    return BDL_INVOKE(context, &POWER, BDL_SCALARS(power, scale, shift), NULL, output, input);
}

bdl_status bdl_power_backward(bdl_context *context, const bdl_view *grad_input, const bdl_view *input,
                              const bdl_view *grad_output, double power, double scale, double shift) {
    return BDL_INVOKE(context, &POWER_BACKWARD, BDL_SCALARS(power, scale, shift), NULL, grad_input, input,
                      grad_output);
}

bdl_status bdl_cdiv_table_backward(bdl_context *context, const bdl_view *grad_a, const bdl_view *grad_b,
                                   const bdl_view *a, const bdl_view *b, const bdl_view *grad_output) {
    return BDL_INVOKE(context, &CDIV_BACKWARD, NULL, NULL, grad_a, grad_b, a, b, grad_output);
}

bdl_status bdl_gaussian_sampler_forward(bdl_context *context, const bdl_view *output, const bdl_view *noise,
                                        const bdl_view *mean, const bdl_view *log_variance,
                                        bdl_generator *generator) {
    return BDL_INVOKE(context, &GAUSSIAN_SAMPLER, NULL, generator, output, noise, mean, log_variance);
}

bdl_status bdl_gaussian_sampler_backward(bdl_context *context, const bdl_view *grad_mean,
                                         const bdl_view *grad_log_variance, const bdl_view *noise,
                                         const bdl_view *grad_output) {
    return BDL_INVOKE(context, &GAUSSIAN_SAMPLER_BACKWARD, NULL, NULL, grad_mean, grad_log_variance, noise,
                      grad_output);
}
