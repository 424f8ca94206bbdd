/* The ops of the criteria and the regularisers. A loss is one element of either float type. */
#include "kernels/criterion.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ops/op.h"

static const bdl_op SQUARED_ERROR = BDL_SUM_OP(squared_error, 2, 0, 20);
static const bdl_op SQUARED_ERROR_BACKWARD = BDL_MAP_OP(squared_error_backward, 1, 2, 1, 0);
static const bdl_op ABSOLUTE_ERROR = BDL_SUM_OP(absolute_error, 2, 0, 20);
static const bdl_op ABSOLUTE_ERROR_BACKWARD = BDL_MAP_OP(absolute_error_backward, 1, 2, 1, 0);
static const bdl_op BCE = BDL_SUM_OP(bce, 3, 0, 600);
static const bdl_op BCE_BACKWARD = BDL_MAP_OP(bce_backward, 1, 3, 1, 200);
static const bdl_op KLD = BDL_SUM_OP(kld, 2, 0, 250);
static const bdl_op KLD_BACKWARD = BDL_MAP_OP(kld_backward, 2, 2, 1, 200);
static const bdl_op GAUSSIAN_NLL = BDL_SUM_OP(gaussian_nll, 3, 0, 250);
static const bdl_op GAUSSIAN_NLL_BACKWARD = BDL_MAP_OP(gaussian_nll_backward, 2, 3, 0, 200);
static const bdl_op REGULARIZE = BDL_MAP_OP(regularize, 1, 2, 2, 0);

/* ---- ClassNLL: (loss or grad_x; x, labels, class weights), with the scalars (averages, x is a log) ----
 *
 * It reads one element of each row, so it needs neither vectors nor threads. Labels may have any type. */

enum { OUT, X, LABELS, WEIGHTS };
enum { AVERAGES, IS_LOG };

#define PADDING (-1)
#define LEAST_PROBABILITY 1e-8

typedef struct {
    int64_t rows, classes;
    const double *label;
    bdl_view weights;
    double divisor;
} labelling;

static void write_element(const bdl_view *view, int64_t offset, double value) {
    if (view->dtype == BDL_FLOAT32) ((float *)view->data)[offset] = (float)value;
    else ((double *)view->data)[offset] = value;
}

static double weight_of(const labelling *batch, int64_t row) {
    return bdl_read_float(&batch->weights, ((int64_t)batch->label[row] - 1) * batch->weights.strides[0]);
}

/* The offset of a row's labelled element, in a view of x's shape. */
static int64_t labelled(const labelling *batch, const bdl_view *view, int64_t row) {
    return row * view->strides[0] + ((int64_t)batch->label[row] - 1) * view->strides[view->ndim - 1];
}

static double clipped(double probability) {
    if (probability < LEAST_PROBABILITY) return LEAST_PROBABILITY;
    return probability > 1 - LEAST_PROBABILITY ? 1 - LEAST_PROBABILITY : probability;
}

static bdl_status check_labels(const bdl_call *call, labelling *batch) {
    double total = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        const double label = batch->label[row];
        if (label == PADDING) continue;
        if (!(label >= 1 && label <= (double)batch->classes && label == floor(label)))
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "labels count from 1: expected a whole number from 1 to %" PRId64
                            ", or -1 to leave a sample out, but got %.9g at index %" PRId64,
                            batch->classes, label, row);
        total += weight_of(batch, row);
    }
    batch->divisor = call->scalar[AVERAGES] != 0 && total != 0 ? total : 1;
    return BDL_OK;
}

/* A dry run gets no rows to read. */
static bdl_status read_labels(bdl_call *call, labelling *batch) {
    const bdl_view *x = &call->view[X], *labels = &call->view[LABELS], *weights = &call->view[WEIGHTS];
    BDL_TRY(bdl_require_floats(call, X, 1));
    BDL_TRY(bdl_require_floats(call, WEIGHTS, 1));
    if (x->ndim != 1 && x->ndim != 2)
        return bdl_fail(call, BDL_ERROR_VALUE, "expected shape (C,) or (N, C), but got %s",
                        bdl_shape_text(x).text);
    const int64_t rows = x->ndim == 2 ? x->shape[0] : 1;
    *batch = (labelling){.rows = call->dry ? 0 : rows, .classes = x->shape[x->ndim - 1]};
    if (bdl_count(labels) != rows)
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "expected one label for each of %" PRId64 " samples, but got shape %s", rows,
                        bdl_shape_text(labels).text);
    if (weights->ndim > 1 || (weights->ndim == 1 && weights->shape[0] != batch->classes))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "expected one weight for each of %" PRId64 " classes, but got shape %s",
                        batch->classes, bdl_shape_text(weights).text);
    bdl_broadcast(&batch->weights, weights, 1, &batch->classes);
    bdl_view wide;
    BDL_TRY(bdl_scratch_view(call, &wide, BDL_FLOAT64, labels->ndim, labels->shape));
    bdl_copy_view(call, &wide, labels);
    batch->label = wide.data;
    return check_labels(call, batch);
}

static bdl_status run_class_nll(bdl_call *call) {
    const bdl_view *out = &call->view[OUT], *x = &call->view[X];
    if (!bdl_is_float(out->dtype) || bdl_count(out) != 1)
        return bdl_fail(call, BDL_ERROR_VALUE, "the loss must be one float");
    labelling batch;
    BDL_TRY(read_labels(call, &batch));
    double loss = 0;
    for (int64_t row = 0; row < batch.rows; row++) {
        if (batch.label[row] == PADDING || weight_of(&batch, row) == 0) continue;
        const double score = bdl_read_float(x, labelled(&batch, x, row));
        loss -= weight_of(&batch, row) * (call->scalar[IS_LOG] != 0 ? score : log(clipped(score)));
    }
    if (!call->dry) write_element(out, 0, loss / batch.divisor);
    return BDL_OK;
}

static bdl_status run_class_nll_backward(bdl_call *call) {
    const bdl_view *out = &call->view[OUT], *x = &call->view[X];
    BDL_TRY(bdl_require_floats(call, OUT, 1));
    if (!bdl_same_shape(out, x) || !bdl_is_contiguous(out))
        return bdl_fail(call, BDL_ERROR_VALUE, "the gradient must be contiguous, and of shape %s",
                        bdl_shape_text(x).text);
    labelling batch;
    BDL_TRY(read_labels(call, &batch));
    if (call->dry || bdl_count(out) == 0) return BDL_OK;
    memset(out->data, 0, (size_t)(bdl_count(out) * bdl_item_size(out->dtype)));
    for (int64_t row = 0; row < batch.rows; row++) {
        if (batch.label[row] == PADDING) continue;
        double slope = -weight_of(&batch, row) / batch.divisor;
        if (call->scalar[IS_LOG] == 0) slope /= clipped(bdl_read_float(x, labelled(&batch, x, row)));
        write_element(out, labelled(&batch, out, row), slope);
    }
    return BDL_OK;
}

#define LABEL_OP(id)                                                                                         \
    {.name = #id, .outputs = 1, .inputs = 3, .scalars = 2, .flags = BDL_ANY_TYPES, .run = run_##id}

static const bdl_op CLASS_NLL = LABEL_OP(class_nll);
static const bdl_op CLASS_NLL_BACKWARD = LABEL_OP(class_nll_backward);

const bdl_op *const bdl_criterion_ops[] = {&SQUARED_ERROR,
                                           &SQUARED_ERROR_BACKWARD,
                                           &ABSOLUTE_ERROR,
                                           &ABSOLUTE_ERROR_BACKWARD,
                                           &BCE,
                                           &BCE_BACKWARD,
                                           &KLD,
                                           &KLD_BACKWARD,
                                           &GAUSSIAN_NLL,
                                           &GAUSSIAN_NLL_BACKWARD,
                                           &REGULARIZE,
                                           &CLASS_NLL,
                                           &CLASS_NLL_BACKWARD,
                                           NULL};
