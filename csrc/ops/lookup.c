/* Ops that choose whole rows: LookupTable's, by indices of any type that count from 1, and Masking's. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/arithmetic.h"
#include "ops/gather.h"

typedef struct {
    const bdl_call *call;
    char *table, *rows; /* (size, width) and (count, width) */
    int64_t size, width, count, row_bytes;
    const double *index;
    double zero_index; /* gives zeros, and may be 0; there is none if it is negative */
    double max_norm, norm_type;
} lookup;

/* `rows` may be NULL. The first scalar is the zero index. */
static bdl_status open_lookup(bdl_call *call, lookup *job, bdl_view *table, const bdl_view *indices,
                              bdl_view *rows) {
    call->dtype = table->dtype;
    BDL_TRY(bdl_require_floats(call, (int)(table - call->view), 1));
    if (table->ndim != 2 || table->shape[1] == 0 || !bdl_is_contiguous(call->view))
        return bdl_fail(call, BDL_ERROR_VALUE, "needs a matrix of weights, and a contiguous output");
    *job = (lookup){call,
                    .size = table->shape[0],
                    .width = table->shape[1],
                    .count = bdl_count(indices),
                    .row_bytes = table->shape[1] * bdl_item_size(call->dtype),
                    .zero_index = call->scalar[0]};
    if (rows) {
        BDL_TRY(bdl_require_floats(call, (int)(rows - call->view), 1));
        if (rows->ndim == 0 || rows->shape[rows->ndim - 1] != job->width ||
            bdl_count(rows) / job->width != job->count)
            return bdl_fail(call, BDL_ERROR_VALUE,
                            "shape %s is not a row of %" PRId64 " for each index of %s",
                            bdl_shape_text(rows).text, job->width, bdl_shape_text(indices).text);
        BDL_TRY(bdl_pack(call, rows));
        job->rows = rows->data;
    }
    BDL_TRY(bdl_pack(call, table));
    job->table = table->data;
    BDL_TRY(bdl_widen(call, indices, &job->index));
    for (int64_t i = 0; !call->dry && i < job->count; i++)
        if (job->index[i] != 0 || job->zero_index != 0)
            BDL_TRY(bdl_check_index(call, job->index[i], 1, job->size, indices->dtype, i));
    return BDL_OK;
}

static char *table_row(const lookup *job, double index) {
    return job->table + ((int64_t)index - 1) * job->row_bytes;
}

static void limit_norm(const lookup *job, char *row) {
    if (!(job->max_norm < DBL_MAX)) return;
    const double p = job->norm_type;
    double sum = 0;
    for (int64_t i = 0; i < job->width; i++) {
        const double size = fabs(bdl_read_float(&(bdl_view){.data = row, .dtype = job->call->dtype}, i));
        sum += p == 2 ? size * size : pow(size, p);
    }
    const double norm = pow(sum, 1 / p);
    const double factor_and_shift[] = {job->max_norm / (norm + 1e-7), -0.0};
    if (norm > job->max_norm) {
        bdl_span_kernel *rescale = BDL_KERNEL(job->call, affine);
        rescale(&(bdl_span){.rows = 1, .count = job->width, .data = {row, row}, .scalar = factor_and_shift});
    }
}

/* Counts how often each index occurs. Only the counts of those that occur are set. */
static bdl_status count_uses(bdl_call *call, const lookup *job, int64_t **uses) {
    BDL_TRY(bdl_scratch(call, job->size + 1, sizeof **uses, (void **)uses));
    if (call->dry) return BDL_OK;
    for (int64_t i = 0; i < job->count; i++) (*uses)[(int64_t)job->index[i]] = 0;
    for (int64_t i = 0; i < job->count; i++) (*uses)[(int64_t)job->index[i]]++;
    return BDL_OK;
}

static void gather_rows(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const lookup *job = argument;
    for (int64_t i = begin; i < end; i++) {
        char *row = job->rows + i * job->row_bytes;
        if (job->index[i] == job->zero_index) memset(row, 0, (size_t)job->row_bytes);
        else limit_norm(job, memcpy(row, table_row(job, job->index[i]), (size_t)job->row_bytes));
    }
}

/* (rows; table, indices; zero index, largest norm, the norm's p) */
static bdl_status run_lookup(bdl_call *call) {
    lookup job;
    BDL_TRY(open_lookup(call, &job, &call->view[1], &call->view[2], &call->view[0]));
    job.max_norm = call->scalar[1];
    job.norm_type = call->scalar[2];
    bdl_parallel(call, job.count, bdl_estimate(call, job.count * job.width, 2, 0), gather_rows, &job);
    return BDL_OK;
}

/* (table; indices; the same scalars): does to the table's own rows what `lookup` does to its copies. */
static bdl_status run_lookup_limit(bdl_call *call) {
    lookup job;
    int64_t *uses;
    BDL_TRY(open_lookup(call, &job, &call->view[0], &call->view[1], NULL));
    BDL_TRY(count_uses(call, &job, &uses));
    job.max_norm = call->scalar[1];
    job.norm_type = call->scalar[2];
    if (call->dry) return BDL_OK;
    if (job.zero_index >= 1 && job.zero_index <= (double)job.size)
        memset(table_row(&job, job.zero_index), 0, (size_t)job.row_bytes);
    for (int64_t i = 0; i < job.count; i++)
        if (job.index[i] > 0 && --uses[(int64_t)job.index[i]] == 0)
            limit_norm(&job, table_row(&job, job.index[i]));
    return BDL_OK;
}

/* (grad_table; indices, grad_rows; zero index, the index to skip, scale, whether to divide by an index's
 * uses) */
static bdl_status run_lookup_backward(bdl_call *call) {
    lookup job;
    int64_t *uses = NULL;
    BDL_TRY(open_lookup(call, &job, &call->view[0], &call->view[1], &call->view[2]));
    if (call->scalar[3] != 0) BDL_TRY(count_uses(call, &job, &uses));
    for (int64_t i = 0; !call->dry && i < job.count; i++) {
        if (job.index[i] == call->scalar[1] || job.index[i] == job.zero_index) continue;
        const double scale = call->scalar[2] / (uses ? (double)uses[(int64_t)job.index[i]] : 1);
        char *sum = table_row(&job, job.index[i]);
        bdl_span_kernel *add_scaled = BDL_KERNEL(call, add_scaled);
        add_scaled(&(bdl_span){.rows = 1,
                               .count = job.width,
                               .data = {sum, sum, job.rows + i * job.row_bytes},
                               .scalar = &scale});
    }
    return BDL_OK;
}

static double number_at(const bdl_view *x, int64_t i) {
    if (bdl_is_float(x->dtype)) return bdl_read_float(x, i);
    return x->dtype == BDL_INT32 ? ((const int32_t *)x->data)[i] : (double)((const int64_t *)x->data)[i];
}

static void mask_some_steps(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const bdl_call *call = argument;
    const bdl_view *out = &call->view[0];
    const bdl_view *values = &call->view[1];
    const bdl_view *x = &call->view[2];
    const int64_t steps = x->shape[0] * x->shape[1];
    const int64_t width = bdl_count(x) / steps;
    const int64_t bytes = bdl_count(out) / steps * bdl_item_size(call->dtype);
    const double masked = x->dtype == BDL_FLOAT32 ? (float)call->scalar[0] : call->scalar[0];
    for (int64_t step = begin; step < end; step++) {
        int64_t i = 0;
        while (i < width && number_at(x, step * width + i) == masked) i++;
        if (i == width) memset((char *)out->data + step * bytes, 0, (size_t)bytes);
        else
            memcpy((char *)out->data + step * bytes, (const char *)values->data + step * bytes,
                   (size_t)bytes);
    }
}

/* (out; values, x; masked), all (N, T, ...): out = values, but 0 at each step where all of x is `masked` */
static bdl_status run_mask_steps(bdl_call *call) {
    bdl_view *out = &call->view[0];
    bdl_view *values = &call->view[1];
    bdl_view *x = &call->view[2];
    if (out->ndim < 2 || x->ndim < 2 || x->shape[0] != out->shape[0] || x->shape[1] != out->shape[1] ||
        !bdl_same_shape(out, values) || !bdl_is_contiguous(out))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs a contiguous (N, T, ...) and two more, but got %s, %s and %s",
                        bdl_shape_text(out).text, bdl_shape_text(values).text, bdl_shape_text(x).text);
    if (out->dtype != values->dtype) return bdl_require_floats(call, 0, 2);
    if (bdl_count(out) == 0) return BDL_OK;
    BDL_TRY(bdl_pack(call, values));
    BDL_TRY(bdl_pack(call, x));
    bdl_parallel(call, x->shape[0] * x->shape[1], bdl_estimate(call, bdl_count(out), 2, 0), mask_some_steps,
                 call);
    return BDL_OK;
}

static const bdl_op LOOKUP = BDL_INDEX_OP(lookup, 2, 3);
static const bdl_op LOOKUP_LIMIT = BDL_INDEX_OP(lookup_limit, 1, 3);
static const bdl_op LOOKUP_BACKWARD = BDL_INDEX_OP(lookup_backward, 2, 4);
static const bdl_op MASK_STEPS = BDL_INDEX_OP(mask_steps, 2, 1);

const bdl_op *const bdl_lookup_ops[] = {&LOOKUP, &MASK_STEPS, NULL};
const bdl_op *const bdl_lookup_training_ops[] = {&LOOKUP_LIMIT, &LOOKUP_BACKWARD, NULL};
