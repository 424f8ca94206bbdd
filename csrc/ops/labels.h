/* What the criteria of class labels share. Their ops are (loss or grad_x; x, labels, class weights). */
#pragma once

#include "ops/op.h"

enum { BDL_RESULT, BDL_SCORES, BDL_LABELS, BDL_CLASS_WEIGHTS };

/* A batch's labels, for scores of shape (C,), (N, C) or (N, C, ...), whose further dimensions have
 * `positions` elements. */
typedef struct {
    int64_t count, classes, positions; /* a dry run has the count 0 */
    const double *label;
    double padding; /* the label that leaves a sample out, or NaN */
    bdl_view weights;
    double total_weight;
} bdl_labels;

/* Checks the scores, which have up to `most_dims` dimensions, and the result: one float, or their gradient.
 */
bdl_status bdl_check_scores(const bdl_call *call, bool is_gradient, int most_dims);

/* Reads and checks the weights, and one label for each sample and position. */
bdl_status bdl_read_labels(bdl_call *call, bdl_labels *batch, double padding);

/* Whether a label is a whole number from 1 to `classes`. NaN is not. */
static inline bool bdl_is_label(double label, int64_t classes) {
    return label >= 1 && label <= (double)classes && label == (double)(int64_t)label;
}

static inline double bdl_label_weight(const bdl_labels *batch, int64_t i) {
    return bdl_read_float(&batch->weights, ((int64_t)batch->label[i] - 1) * batch->weights.strides[0]);
}

static inline void bdl_write_result(const bdl_call *call, int64_t offset, double value) {
    bdl_write_float(&call->view[BDL_RESULT], offset, value);
}

#define BDL_LABEL_OP(id, input_count, scalar_count)                                                          \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = input_count, .scalars = scalar_count, .flags = BDL_ANY_TYPES,   \
        .run = run_##id                                                                                      \
    }
