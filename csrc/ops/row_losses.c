/* The criteria that compare all of a sample's scores with each other, for x of shape (C,) or (N, C):
 *
 *   multi_margin         (loss; x, labels, class weights), with the scalars (margin, squared)
 *   multi_label_margin   (loss; x, a row of labels for each sample, which ends at its first 0)
 *   categorical_nll      (loss; x, one-hot target)
 *
 * Each gives the sum over the samples. Its gradient takes a factor as one more scalar. */
#include "kernels/row_losses.h"

#include <inttypes.h>
#include <math.h>

#include "ops/labels.h"

enum { SCORE_COST = 150, SHORTEST_ROW = 64 };

typedef struct rows_job rows_job;
typedef double row_formula(const rows_job *job, int64_t sample, bdl_scored_row *row, void *scratch);

struct rows_job {
    const bdl_call *call;
    row_formula *formula;
    bool is_gradient;
    bdl_labels labels;
    int64_t classes, row_bytes, scratch_bytes;
    void *scratch, *losses; /* a row for each worker, and a double for each sample */
};

static void run_some_rows(void *argument, int64_t begin, int64_t end, int worker) {
    const rows_job *job = argument;
    const bdl_call *call = job->call;
    for (int64_t sample = begin; sample < end; sample++) {
        bdl_scored_row row = {.x = (char *)call->view[BDL_SCORES].data + sample * job->row_bytes,
                              .classes = job->classes,
                              .factor = job->is_gradient ? call->scalar[call->op->scalars - 1] : 1};
        if (job->is_gradient) row.grad = (char *)call->view[BDL_RESULT].data + sample * job->row_bytes;
        ((double *)job->losses)[sample] =
            job->formula(job, sample, &row, (char *)job->scratch + worker * job->scratch_bytes);
    }
}

static bdl_status run_rows(bdl_call *call, rows_job *job) {
    bdl_view *x = &call->view[BDL_SCORES];
    job->call = call;
    job->classes = x->shape[x->ndim - 1];
    job->row_bytes = job->classes * bdl_item_size(call->dtype);
    job->scratch_bytes = (int64_t)bdl_aligned_size((size_t)job->row_bytes);
    BDL_TRY(bdl_pack(call, x));
    const int64_t samples = job->classes ? bdl_count(x) / job->classes : 0;
    const double time = bdl_estimate(call, bdl_count(x) + samples * SHORTEST_ROW, 2, SCORE_COST);
    BDL_TRY(bdl_scratch(call, samples ? bdl_workers(call, time) : 0, job->scratch_bytes, &job->scratch));
    BDL_TRY(bdl_scratch(call, samples, sizeof(double), &job->losses));
    if (samples) bdl_parallel(call, samples, time, run_some_rows, job);
    if (call->dry || job->is_gradient) return BDL_OK;
    double loss = 0;
    for (int64_t sample = 0; sample < samples; sample++) loss += ((double *)job->losses)[sample];
    bdl_write_result(call, 0, loss);
    return BDL_OK;
}

static bdl_status check_rows_of_targets(const bdl_call *call, bool is_gradient) {
    const bdl_view *x = &call->view[BDL_SCORES];
    const bdl_view *target = &call->view[BDL_LABELS];
    BDL_TRY(bdl_check_scores(call, is_gradient, 2));
    if (bdl_same_shape(x, target)) return BDL_OK;
    return bdl_fail(call, BDL_ERROR_VALUE, "the target must have the input's shape, %s, but has %s",
                    bdl_shape_text(x).text, bdl_shape_text(target).text);
}

static double one_label(const rows_job *job, int64_t sample, bdl_scored_row *row, void *scratch) {
    const double *scalar = job->call->scalar;
    row->factor *= bdl_label_weight(&job->labels, sample);
    return BDL_KERNEL(job->call, rival_hinges)(row, job->labels.label + sample, 1, scalar[0], scalar[1] != 0,
                                               scratch);
}

static bdl_status multi_margin(bdl_call *call, bool is_gradient) {
    rows_job job = {.formula = one_label, .is_gradient = is_gradient};
    BDL_TRY(bdl_check_scores(call, is_gradient, 2));
    BDL_TRY(bdl_read_labels(call, &job.labels, NAN));
    return run_rows(call, &job);
}

static double listed_labels(const rows_job *job, int64_t sample, bdl_scored_row *row, void *scratch) {
    const double *label = job->labels.label + sample * job->classes;
    int64_t count = 0;
    while (count < job->classes && label[count] != 0) count++;
    return BDL_KERNEL(job->call, rival_hinges)(row, label, count, 1, false, scratch);
}

static bdl_status multi_label_margin(bdl_call *call, bool is_gradient) {
    rows_job job = {.formula = listed_labels, .is_gradient = is_gradient};
    BDL_TRY(check_rows_of_targets(call, is_gradient));
    BDL_TRY(bdl_widen(call, &call->view[BDL_LABELS], &job.labels.label));
    const bdl_view *x = &call->view[BDL_SCORES];
    const int64_t classes = x->shape[x->ndim - 1];
    const int64_t count = call->dry ? 0 : bdl_count(x);
    for (int64_t i = 0; i < count; i++)
        if (job.labels.label[i] != 0 && !bdl_is_label(job.labels.label[i], classes))
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "labels count from 1: expected a whole number from 1 to %" PRId64
                            ", or 0 to end a sample's list, but got %.9g in row %" PRId64,
                            classes, job.labels.label[i], i / classes);
    return run_rows(call, &job);
}

static double one_hot(const rows_job *job, int64_t sample, bdl_scored_row *row, void *scratch) {
    (void)scratch;
    const char *target = job->call->view[BDL_LABELS].data;
    return BDL_KERNEL(job->call, categorical_nll)(row, target + sample * job->row_bytes);
}

static bdl_status categorical_nll(bdl_call *call, bool is_gradient) {
    rows_job job = {.formula = one_hot, .is_gradient = is_gradient};
    BDL_TRY(check_rows_of_targets(call, is_gradient));
    BDL_TRY(bdl_require_floats(call, BDL_LABELS, 1));
    BDL_TRY(bdl_pack(call, &call->view[BDL_LABELS]));
    return run_rows(call, &job);
}

static bdl_status run_multi_margin(bdl_call *call) { return multi_margin(call, false); }
static bdl_status run_multi_margin_backward(bdl_call *call) { return multi_margin(call, true); }
static bdl_status run_multi_label_margin(bdl_call *call) { return multi_label_margin(call, false); }
static bdl_status run_multi_label_margin_backward(bdl_call *call) { return multi_label_margin(call, true); }
static bdl_status run_categorical_nll(bdl_call *call) { return categorical_nll(call, false); }
static bdl_status run_categorical_nll_backward(bdl_call *call) { return categorical_nll(call, true); }

static const bdl_op MULTI_MARGIN = BDL_LABEL_OP(multi_margin, 3, 2);
static const bdl_op MULTI_MARGIN_BACKWARD = BDL_LABEL_OP(multi_margin_backward, 3, 3);
static const bdl_op MULTI_LABEL_MARGIN = BDL_LABEL_OP(multi_label_margin, 2, 0);
static const bdl_op MULTI_LABEL_MARGIN_BACKWARD = BDL_LABEL_OP(multi_label_margin_backward, 2, 1);
static const bdl_op CATEGORICAL_NLL = BDL_LABEL_OP(categorical_nll, 2, 0);
static const bdl_op CATEGORICAL_NLL_BACKWARD = BDL_LABEL_OP(categorical_nll_backward, 2, 1);

const bdl_op *const bdl_row_loss_ops[] = {&MULTI_MARGIN,
                                          &MULTI_MARGIN_BACKWARD,
                                          &MULTI_LABEL_MARGIN,
                                          &MULTI_LABEL_MARGIN_BACKWARD,
                                          &CATEGORICAL_NLL,
                                          &CATEGORICAL_NLL_BACKWARD,
                                          NULL};
