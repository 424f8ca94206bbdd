/* Reading class labels, and the negative log-likelihood of them. That takes one score for each label, so it
 * needs neither vectors nor threads. */
#include "ops/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bdl_status bdl_check_scores(const bdl_call *call, bool is_gradient, int most_dims) {
    const bdl_view *out = &call->view[BDL_RESULT], *x = &call->view[BDL_SCORES];
    BDL_TRY(bdl_require_floats(call, BDL_SCORES, 1));
    if (x->ndim < 1 || x->ndim > most_dims)
        return bdl_fail(call, BDL_ERROR_VALUE, "expected shape (C,) or (N, C%s), but got %s",
                        most_dims > 2 ? ", ..." : "", bdl_shape_text(x).text);
    if (!is_gradient && (!bdl_is_float(out->dtype) || bdl_count(out) != 1))
        return bdl_fail(call, BDL_ERROR_VALUE, "the loss must be one float");
    if (is_gradient && (!bdl_same_shape(out, x) || !bdl_is_contiguous(out)))
        return bdl_fail(call, BDL_ERROR_VALUE, "the gradient must be contiguous, and of shape %s",
                        bdl_shape_text(x).text);
    return is_gradient ? bdl_require_floats(call, BDL_RESULT, 1) : BDL_OK;
}

static bdl_status refuse_label(const bdl_call *call, const bdl_labels *batch, int64_t i) {
    char or_padding[64] = "";
    if (!isnan(batch->padding))
        snprintf(or_padding, sizeof or_padding, ", or %.9g to leave a sample out", batch->padding);
    return bdl_fail(call, BDL_ERROR_VALUE,
                    "labels count from 1: expected a whole number from 1 to %" PRId64
                    "%s, but got %.9g at index %" PRId64,
                    batch->classes, or_padding, batch->label[i], i);
}

bdl_status bdl_read_labels(bdl_call *call, bdl_labels *batch, double padding) {
    const bdl_view *x = &call->view[BDL_SCORES];
    const bdl_view *labels = &call->view[BDL_LABELS];
    const bdl_view *weights = &call->view[BDL_CLASS_WEIGHTS];
    BDL_TRY(bdl_require_floats(call, BDL_CLASS_WEIGHTS, 1));
    *batch = (bdl_labels){.classes = x->shape[x->ndim > 1], .positions = 1, .padding = padding};
    for (int d = 2; d < x->ndim; d++) batch->positions *= x->shape[d];
    const int64_t count = (x->ndim > 1 ? x->shape[0] : 1) * batch->positions;
    if (bdl_count(labels) != count)
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "expected one label for each of %" PRId64 " %s, but got shape %s", count,
                        x->ndim > 2 ? "positions" : "samples", bdl_shape_text(labels).text);
    if (weights->ndim > 1 || (weights->ndim == 1 && weights->shape[0] != batch->classes))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "expected one weight for each of %" PRId64 " classes, but got shape %s",
                        batch->classes, bdl_shape_text(weights).text);
    bdl_broadcast(&batch->weights, weights, 1, &batch->classes);
    BDL_TRY(bdl_widen(call, &call->view[BDL_LABELS], &batch->label));
    batch->count = call->dry ? 0 : count;
    double total = 0;
    for (int64_t i = 0; i < batch->count; i++) {
        if (batch->label[i] == padding) continue;
        if (!bdl_is_label(batch->label[i], batch->classes)) return refuse_label(call, batch, i);
        total += bdl_label_weight(batch, i);
    }
    batch->total_weight = total;
    return BDL_OK;
}

#define LEAST_PROBABILITY 1e-8

typedef struct {
    int most_dims;
    double padding, divisor; /* 0 stands for the labels' total weight */
    bool is_log;
} nll_options;

/* The offset of a label's score, in a view of x's shape that is contiguous if it has positions. */
static int64_t score_offset(const bdl_labels *batch, const bdl_view *view, int64_t sample, int64_t position) {
    const int64_t place = (int64_t)batch->label[sample * batch->positions + position] - 1;
    return sample * view->strides[0] + place * view->strides[view->ndim > 1] + position;
}

static double clipped(double probability) {
    if (probability < LEAST_PROBABILITY) return LEAST_PROBABILITY;
    return probability > 1 - LEAST_PROBABILITY ? 1 - LEAST_PROBABILITY : probability;
}

static bdl_status run_nll(bdl_call *call, bool is_gradient, nll_options options) {
    bdl_view *out = &call->view[BDL_RESULT], *x = &call->view[BDL_SCORES];
    bdl_labels batch;
    BDL_TRY(bdl_check_scores(call, is_gradient, options.most_dims));
    BDL_TRY(bdl_read_labels(call, &batch, options.padding));
    if (batch.positions > 1) BDL_TRY(bdl_pack(call, x));
    if (call->dry || bdl_count(out) == 0) return BDL_OK;
    const double divisor = options.divisor != 0      ? options.divisor
                           : batch.total_weight != 0 ? batch.total_weight
                                                     : 1;
    if (is_gradient) memset(out->data, 0, (size_t)(bdl_count(out) * bdl_item_size(out->dtype)));
    double loss = 0;
    for (int64_t sample = 0, i = 0; i < batch.count; sample++)
        for (int64_t position = 0; position < batch.positions; position++, i++) {
            const double weight = batch.label[i] == batch.padding ? 0 : bdl_label_weight(&batch, i);
            if (weight == 0) continue;
            const double score = bdl_read_float(x, score_offset(&batch, x, sample, position));
            if (is_gradient)
                bdl_write_result(call, score_offset(&batch, out, sample, position),
                                 -weight / divisor / (options.is_log ? 1 : clipped(score)));
            else loss -= weight * (options.is_log ? score : log(clipped(score)));
        }
    if (!is_gradient) bdl_write_result(call, 0, loss / divisor);
    return BDL_OK;
}

/* The options of class_nll, from its scalars (averages, x is a log). */
static nll_options class_options(const double *scalar) {
    return (nll_options){.most_dims = 2, .padding = -1, .divisor = scalar[0] == 0, .is_log = scalar[1] != 0};
}

/* The options of spatial_nll, from its scalars (padding, divisor). */
static nll_options spatial_options(const double *scalar) {
    return (nll_options){
        .most_dims = BDL_MAX_DIMS, .padding = scalar[0], .divisor = scalar[1], .is_log = true};
}

static bdl_status run_class_nll(bdl_call *call) { return run_nll(call, false, class_options(call->scalar)); }
static bdl_status run_class_nll_backward(bdl_call *call) {
    return run_nll(call, true, class_options(call->scalar));
}
static bdl_status run_spatial_nll(bdl_call *call) {
    return run_nll(call, false, spatial_options(call->scalar));
}
static bdl_status run_spatial_nll_backward(bdl_call *call) {
    return run_nll(call, true, spatial_options(call->scalar));
}

static const bdl_op CLASS_NLL = BDL_LABEL_OP(class_nll, 3, 2);
static const bdl_op CLASS_NLL_BACKWARD = BDL_LABEL_OP(class_nll_backward, 3, 2);
static const bdl_op SPATIAL_NLL = BDL_LABEL_OP(spatial_nll, 3, 2);
static const bdl_op SPATIAL_NLL_BACKWARD = BDL_LABEL_OP(spatial_nll_backward, 3, 2);

const bdl_op *const bdl_label_ops[] = {&CLASS_NLL, &CLASS_NLL_BACKWARD, &SPATIAL_NLL, &SPATIAL_NLL_BACKWARD,
                                       NULL};
