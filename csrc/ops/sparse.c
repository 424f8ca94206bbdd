/* Products with a sparse matrix, which is two of shape (N, W): each row's columns, of any type, and its
 * values. A value of 0 is padding, whatever its column. The scalar is the first column's number, 0 or 1. */
#include <math.h>
#include <string.h>

#include "kernels/gather.h"
#include "ops/gather.h"

enum { STRIDED_COST = 1500 };

typedef struct {
    const bdl_call *call;
    const bdl_view *table, *rows, *values; /* (K, width), (N, width) and (N, W) */
    const double *column;
    int first, parts;
    int64_t entries, width; /* of a row */
    double scale;
} sparse;

static char *row_of(const bdl_view *matrix, int64_t row) {
    return (char *)matrix->data + row * matrix->strides[0] * bdl_item_size(matrix->dtype);
}

static char *table_row(const sparse *job, int64_t entry) {
    return row_of(job->table, (int64_t)job->column[entry] - job->first);
}

static bdl_status check_columns(const sparse *job, int dtype) {
    const int64_t count = bdl_count(job->values), size = job->table->shape[0];
    const double *column = job->column;
    const int first = job->first;
    for (int64_t i = 0; i < count; i++)
        if (!bdl_is_index(column[i], first, size, dtype) && bdl_read_float(job->values, i) != 0)
            return bdl_refuse_index(job->call, column[i], first, size, i);
    return BDL_OK;
}

/* Checks the operands, whose indices it is given, and describes the job. The output must be contiguous,
 * unless it is the table. */
static bdl_status open_sparse(bdl_call *call, sparse *job, int table, int rows, int columns, int values) {
    bdl_view *view = call->view;
    call->dtype = view[table].dtype;
    for (int i = 0; i < 4; i++) {
        if (i != columns) BDL_TRY(bdl_require_floats(call, i, 1));
        if (view[i].ndim != 2)
            return bdl_fail(call, BDL_ERROR_VALUE, "needs matrices, but got shape %s",
                            bdl_shape_text(&view[i]).text);
    }
    if (!bdl_same_shape(&view[columns], &view[values]) || view[rows].shape[0] != view[values].shape[0] ||
        view[rows].shape[1] != view[table].shape[1] || bdl_count(&view[table]) == 0 ||
        (table != 0 && !bdl_is_contiguous(view)) || !bdl_is_choice(call->scalar[0], 2))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "columns %s, values %s and a table %s don't make contiguous rows %s",
                        bdl_shape_text(&view[columns]).text, bdl_shape_text(&view[values]).text,
                        bdl_shape_text(&view[table]).text, bdl_shape_text(&view[rows]).text);
    BDL_TRY(bdl_pack(call, &view[rows]));
    BDL_TRY(bdl_pack(call, &view[values]));
    *job = (sparse){call,
                    &view[table],
                    &view[rows],
                    &view[values],
                    .first = (int)call->scalar[0],
                    .entries = view[values].shape[1],
                    .width = view[table].shape[1],
                    .scale = 1};
    BDL_TRY(bdl_widen(call, &view[columns], &job->column));
    return values == 0 || call->dry ? BDL_OK : check_columns(job, view[columns].dtype);
}

static double time_of(const sparse *job) {
    const int cost = job->table->strides[1] == 1 ? 100 : STRIDED_COST;
    return bdl_estimate(job->call, job->width, 2, cost) * (double)bdl_count(job->values);
}

/* Adds the entries of rows [begin, end) whose columns are in [low, high): to the table, or from it to the
 * rows. It lists them without a branch, since the columns are random. */
static inline void add_entries(const sparse *job, int64_t begin, int64_t end, double low, double high,
                               bool to_table) {
    enum { LISTED = 256 };
    bdl_terms_kernel *add = BDL_KERNEL(job->call, add_terms);
    const bdl_view table = *job->table, values = *job->values;
    const int64_t to_step = to_table ? table.strides[1] : 1;
    const int64_t from_step = to_table ? 1 : table.strides[1];
    bdl_term terms[LISTED];
    int count = 0;
    for (int64_t row = begin; row < end; row++) {
        char *dense = row_of(job->rows, row);
        for (int64_t i = row * job->entries; i < (row + 1) * job->entries; i++) {
            const double value = bdl_read_float(&values, i), column = job->column[i];
            char *chosen = row_of(&table, value != 0 ? (int64_t)column - job->first : 0);
            terms[count] =
                (bdl_term){to_table ? chosen : dense, to_table ? dense : chosen, job->scale * value};
            count += (value != 0) & (column >= low) & (column < high);
            if (count == LISTED) {
                add(terms, count, to_step, from_step, job->width);
                count = 0;
            }
        }
    }
    add(terms, count, to_step, from_step, job->width);
}

static void product_rows(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sparse *job = argument;
    memset(row_of(job->rows, begin), 0,
           (size_t)((end - begin) * job->width * bdl_item_size(job->call->dtype)));
    add_entries(job, begin, end, -INFINITY, INFINITY, false);
}

/* (rows; table, columns, values): rows = the sparse matrix @ table */
static bdl_status run_sparse_product(bdl_call *call) {
    sparse job;
    BDL_TRY(open_sparse(call, &job, 1, 0, 2, 3));
    bdl_parallel(call, job.rows->shape[0], time_of(&job), product_rows, &job);
    return BDL_OK;
}

/* A block owns a part of the table's rows, so each row gets its terms in one order, however many parts
 * there are. */
static void table_gradient_parts(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sparse *job = argument;
    const int64_t size = job->table->shape[0];
    add_entries(job, 0, job->rows->shape[0], (double)(size * begin / job->parts + job->first),
                (double)(size * end / job->parts + job->first), true);
}

/* (grad_table; grad_rows, columns, values; first, scale): adds the gradient, times the scale */
static bdl_status run_sparse_table_gradient(bdl_call *call) {
    sparse job;
    BDL_TRY(open_sparse(call, &job, 0, 1, 2, 3));
    job.scale = call->scalar[1];
    job.parts = bdl_workers(call, time_of(&job)); /* no more, since each reads all the entries */
    bdl_parallel(call, job.parts, time_of(&job), table_gradient_parts, &job);
    return BDL_OK;
}

static void value_gradient_rows(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sparse *job = argument;
    const double *range = job->call->scalar + 1;
    const double end_of_table = (double)(job->table->shape[0] + job->first);
    bdl_dot_kernel *dot = BDL_KERNEL(job->call, dot_row);
    for (int64_t row = begin; row < end; row++)
        for (int64_t i = row * job->entries; i < (row + 1) * job->entries; i++) {
            const double column = job->column[i];
            const bool counts =
                column >= job->first && column < end_of_table && column >= range[0] && column < range[1];
            bdl_write_float(
                job->values, i,
                counts ? dot(table_row(job, i), job->table->strides[1], row_of(job->rows, row), job->width)
                       : 0);
        }
}

/* (grad_values; table, grad_rows, columns; first, low, high): 0 for columns outside [low, high) */
static bdl_status run_sparse_value_gradient(bdl_call *call) {
    sparse job;
    BDL_TRY(open_sparse(call, &job, 1, 2, 3, 0));
    bdl_parallel(call, job.rows->shape[0], time_of(&job), value_gradient_rows, &job);
    return BDL_OK;
}

typedef struct {
    const bdl_view *out, *values;
    const double *wanted, *column;
} matching;

static void match_rows(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const matching *job = argument;
    const int64_t asked = job->out->shape[1], entries = job->values->shape[1];
    for (int64_t row = begin; row < end; row++)
        for (int64_t i = row * asked, at = 0; i < (row + 1) * asked; i++) {
            double value = 0;
            /* Search on from the last match, since columns usually ascend. */
            for (int64_t tried = 0; tried < entries && value == 0;
                 tried++, at = at + 1 < entries ? at + 1 : 0)
                if (job->column[row * entries + at] == job->wanted[i])
                    value = bdl_read_float(job->values, row * entries + at);
            bdl_write_float(job->out, i, value);
        }
}

/* (out; values, columns, wanted columns): the sparse matrix's values at other columns of each row */
static bdl_status run_sparse_values_at(bdl_call *call) {
    bdl_view *out = &call->view[0];
    bdl_view *values = &call->view[1];
    bdl_view *columns = &call->view[2];
    bdl_view *wanted = &call->view[3];
    BDL_TRY(bdl_require_floats(call, 0, 2));
    if (out->ndim != 2 || values->ndim != 2 || out->shape[0] != values->shape[0] ||
        !bdl_same_shape(out, wanted) || !bdl_same_shape(values, columns) || !bdl_is_contiguous(out))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs two sparse matrices with as many rows, and a contiguous output");
    if (bdl_count(out) == 0) return BDL_OK;
    matching job = {.out = out, .values = values};
    BDL_TRY(bdl_pack(call, values));
    BDL_TRY(bdl_widen(call, columns, &job.column));
    BDL_TRY(bdl_widen(call, wanted, &job.wanted));
    bdl_parallel(call, out->shape[0], bdl_estimate(call, bdl_count(out), 4, STRIDED_COST), match_rows, &job);
    return BDL_OK;
}

static const bdl_op PRODUCT = BDL_INDEX_OP(sparse_product, 3, 1);
static const bdl_op VALUES_AT = BDL_INDEX_OP(sparse_values_at, 3, 0);
static const bdl_op TABLE_GRADIENT = BDL_INDEX_OP(sparse_table_gradient, 3, 2);
static const bdl_op VALUE_GRADIENT = BDL_INDEX_OP(sparse_value_gradient, 3, 3);

const bdl_op *const bdl_sparse_ops[] = {&PRODUCT, &VALUES_AT, NULL};
const bdl_op *const bdl_sparse_training_ops[] = {&TABLE_GRADIENT, &VALUE_GRADIENT, NULL};
