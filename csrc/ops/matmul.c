/* The matrix product. Threads share out blocks of the output, and no cut changes an element's bits. */
#include "ops/convolution.h"
#include "ops/product.h"

enum {
    THIN = 4, /* with no more rows or columns than this, dot products beat transposing b */
    COLUMN_MULTIPLE = 16,
    BLOCK_NS = 2000000,  /* long products are cut finer, so that a late thread's share can be taken over */
    STREAMING_TERMS = 8, /* reading an element of a or b takes as long as this many multiply-adds */
};

double bdl_product_time(const bdl_call *call, double terms) {
    enum { MANY = 1 << 20, TERM_COST = 18 };
    return terms / MANY * bdl_estimate(call, MANY, 0, TERM_COST);
}

bdl_status bdl_read_bias(bdl_call *call, bdl_view *bias, int64_t length, const void **elements) {
    if (bias->ndim != 1 || (bias->shape[0] != length && bias->shape[0] != 0))
        return bdl_fail(call, BDL_ERROR_VALUE, "needs a bias of shape (%lld,) or an empty one, but got %s",
                        (long long)length, bdl_shape_text(bias).text);
    BDL_TRY(bdl_pack(call, bias));
    *elements = bias->shape[0] ? bias->data : NULL;
    return BDL_OK;
}

typedef struct {
    bdl_product whole;
    int64_t a_step, b_step, item_size;
    int64_t block_rows, block_columns, blocks_down, blocks_each;
    int64_t inner_batch,
        batch_stride[3][2];           /* of out, a and b, along the two dimensions that count matrices */
    bdl_product_kernel *dot_products; /* or else: */
    bdl_packing_kernel *packing;
    char *scratch;
    int64_t scratch_bytes; /* for each worker */
} multiplication;

static void multiply_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const multiplication *job = argument;
    for (int64_t block = begin; block < end; block++) {
        const int64_t matrix = block / job->blocks_each, place = block % job->blocks_each;
        const int64_t row = place % job->blocks_down * job->block_rows, size = job->item_size;
        const int64_t column = place / job->blocks_down * job->block_columns;
        bdl_product part = job->whole;
        bdl_rows *const operands[] = {&part.out, &part.a, &part.b};
        for (int i = 0; matrix && i < 3; i++) {
            const int64_t *stride = job->batch_stride[i];
            const int64_t offset =
                matrix / job->inner_batch * stride[0] + matrix % job->inner_batch * stride[1];
            operands[i]->data = (char *)operands[i]->data + offset * size;
        }
        part.rows = bdl_smaller(part.rows - row, job->block_rows);
        part.columns = bdl_smaller(part.columns - column, job->block_columns);
        part.out.data = (char *)part.out.data + (row * part.out.stride + column) * size;
        part.a.data = (char *)part.a.data + row * part.a.stride * size;
        part.b.data = (char *)part.b.data + column * job->b_step * size;
        if (part.bias) part.bias = (const char *)part.bias + (part.bias_by_row ? row : column) * size;
        if (job->dot_products) {
            part.b.stride = job->b_step;
            job->dot_products(&part);
        } else {
            job->packing(&part, job->a_step, job->b_step, job->scratch + worker * job->scratch_bytes);
        }
    }
}

/* Cuts the output into squarish blocks, the same number for each worker, and returns how many. */
static int64_t plan_blocks(multiplication *job, int workers, double nanoseconds) {
    const int64_t rows = job->whole.rows, columns = job->whole.columns;
    const int64_t wanted = workers == 1 ? 1 : workers * (nanoseconds > 2.0 * BLOCK_NS * workers ? 2 : 1);
    int64_t down = 1, across = bdl_divide_up(columns * job->item_size, BDL_BLOCK_ROW_BYTES);
    while (down * across < wanted || (down * across % workers && down * across < 4 * workers)) {
        if (rows / down > columns / across) down++;
        else across++;
    }
    job->block_rows = bdl_round_up(bdl_divide_up(rows, down), BDL_TILE_ROWS);
    job->block_columns = bdl_round_up(bdl_divide_up(columns, across), COLUMN_MULTIPLE);
    job->blocks_down = bdl_divide_up(rows, job->block_rows);
    return job->blocks_down * bdl_divide_up(columns, job->block_columns);
}

static bdl_view transposed(const bdl_view *matrix) {
    return (bdl_view){matrix->data,
                      matrix->dtype,
                      2,
                      {matrix->shape[1], matrix->shape[0]},
                      {matrix->strides[1], matrix->strides[0]}};
}

/* The distance between a row's elements. */
static int64_t step_of(const bdl_view *matrix) { return matrix->shape[1] == 1 ? 1 : matrix->strides[1]; }

/* A matrix's rows as the pixels of one image. */
static bdl_view as_image(const bdl_view *matrix) {
    return (bdl_view){matrix->data,
                      matrix->dtype,
                      4,
                      {1, matrix->shape[1], matrix->shape[0], 1},
                      {0, matrix->strides[1], matrix->strides[0], 1}};
}

/* The usual large product is a convolution with a kernel of 1 x 1, whose tiles fetch ahead. */
static bool suits_panels(const bdl_product *product, const bdl_view *out, const bdl_view *a) {
    enum { FEWEST_ROWS = 16, FEWEST_COLUMNS = 96, LEAST_DEPTH = 16 };
    const bdl_view x = as_image(a), y = as_image(out);
    return out->shape[0] >= FEWEST_ROWS && out->shape[1] >= FEWEST_COLUMNS && a->shape[1] >= LEAST_DEPTH &&
           product->alpha == 1 && (product->beta == 0 || product->beta == 1) && !product->bias_by_row &&
           bdl_pixel_stride(&x) && bdl_pixel_stride(&y);
}

static bdl_status multiply_by_panels(bdl_call *call, const bdl_product *product, const bdl_view *out,
                                     const bdl_view *a, const bdl_view *b) {
    bdl_convolution task = {.y = as_image(out),
                            .x = as_image(a),
                            .weight = {b->data,
                                       b->dtype,
                                       5,
                                       {1, b->shape[1], b->shape[0], 1, 1},
                                       {0, b->strides[1], b->strides[0], 1, 1}},
                            .bias = product->bias,
                            .down = {out->shape[0], out->shape[0], 1, 1, 0, 0},
                            .across = {1, 1, 1, 1, 0, 0}};
    if (product->beta == 1) task.addend = task.y;
    return bdl_filter(call, task);
}

/* `job` has its factors, its bias and its batch, and the views are the first of `matrices`. */
static bdl_status multiply_in_blocks(bdl_call *call, multiplication job, int64_t matrices,
                                     const bdl_view *out, const bdl_view *a, const bdl_view *b) {
    bdl_product *product = &job.whole;
    const int64_t m = product->rows = out->shape[0], n = product->columns = out->shape[1];
    product->depth = a->shape[1];
    product->out = (bdl_rows){out->data, out->strides[0], NULL};
    product->a = (bdl_rows){a->data, a->strides[0], NULL};
    product->b = (bdl_rows){b->data, b->strides[0], NULL};
    job.a_step = step_of(a), job.b_step = step_of(b), job.item_size = bdl_item_size(call->dtype);
    const double terms = ((double)m * (double)n + STREAMING_TERMS * (double)(m + n)) * (double)product->depth;
    const double each = bdl_product_time(call, terms), nanoseconds = each * (double)matrices;
    const int workers = bdl_workers(call, nanoseconds);
    job.blocks_each = plan_blocks(&job, matrices >= 4 * workers ? 1 : workers, each);
    if (bdl_smaller(m, n) <= THIN && job.a_step == 1 && b->strides[0] == 1 && product->depth > THIN) {
        job.dot_products = BDL_KERNEL(call, multiply_transposed);
    } else {
        job.packing = BDL_KERNEL(call, pack_and_multiply);
        job.scratch_bytes = bdl_packing_bytes(job.block_columns, product->depth, (int)job.item_size);
        BDL_TRY(bdl_scratch(call, workers, job.scratch_bytes, (void **)&job.scratch));
    }
    bdl_parallel(call, matrices * job.blocks_each, nanoseconds, multiply_blocks, &job);
    return BDL_OK;
}

/* Finishes `product`, which has its factors and bias, for matrices that fit each other and have elements. */
static bdl_status multiply(bdl_call *call, bdl_product product, bdl_view out, bdl_view a, bdl_view b) {
    if (out.shape[0] > 1 && out.strides[0] == 1) { /* the kernels want long rows of adjacent elements */
        const bdl_view first = transposed(&b);
        b = transposed(&a);
        a = first;
        out = transposed(&out);
        product.bias_by_row = true;
    }
    if (suits_panels(&product, &out, &a)) return multiply_by_panels(call, &product, &out, &a, &b);
    const bdl_view target = out;
    if (step_of(&target) != 1) BDL_TRY(bdl_duplicate(call, &out));
    BDL_TRY(multiply_in_blocks(call, (multiplication){.whole = product}, 1, &out, &a, &b));
    if (step_of(&target) != 1) bdl_copy_view(call, &target, &out);
    return BDL_OK;
}

static bool shapes_multiply(const bdl_view *out, const bdl_view *a, const bdl_view *b) {
    return out->ndim == 2 && a->ndim == 2 && b->ndim == 2 && a->shape[0] == out->shape[0] &&
           a->shape[1] == b->shape[0] && b->shape[1] == out->shape[1];
}

/* (out; a, b; beta, alpha) */
static bdl_status run_addmm(bdl_call *call) {
    const bdl_view *out = &call->view[0];
    bdl_view *a = &call->view[1], *b = &call->view[2];
    if (!shapes_multiply(out, a, b))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs shapes (m, n), (m, k) and (k, n), but got %s, %s and %s",
                        bdl_shape_text(out).text, bdl_shape_text(a).text, bdl_shape_text(b).text);
    if (bdl_count(out) == 0) return BDL_OK;
    if (a->shape[1] == 0) { /* an empty sum is one term of 0 */
        static const union {
            float narrow;
            double wide;
        } ZERO = {.wide = 0};
        *a = (bdl_view){(void *)&ZERO, call->dtype, 2, {out->shape[0], 1}, {0}};
        *b = (bdl_view){(void *)&ZERO, call->dtype, 2, {1, out->shape[1]}, {0}};
    }
    return multiply(call, (bdl_product){.beta = call->scalar[0], .alpha = call->scalar[1]}, *out, *a, *b);
}

/* (y; x, weight, bias): y = x times the transpose of weight, plus the bias in each row */
static bdl_status run_linear(bdl_call *call) {
    const bdl_view *y = &call->view[0], *x = &call->view[1], *weight = &call->view[2];
    const bdl_view b = weight->ndim == 2 ? transposed(weight) : *weight;
    if (!shapes_multiply(y, x, &b) || x->shape[1] == 0)
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs shapes (m, n), (m, k) and (n, k) with k above 0, but got %s, %s and %s",
                        bdl_shape_text(y).text, bdl_shape_text(x).text, bdl_shape_text(weight).text);
    bdl_product product = {.alpha = 1};
    BDL_TRY(bdl_read_bias(call, &call->view[3], y->shape[1], &product.bias));
    return bdl_count(y) ? multiply(call, product, *y, *x, b) : BDL_OK;
}

/* (out; a, b; alpha): out = alpha * a @ b, for each matrix of a batch with two dimensions */
static bdl_status run_batch_product(bdl_call *call) {
    const bdl_view *view = call->view;
    multiplication job = {.whole.alpha = call->scalar[0], .inner_batch = view->shape[1]};
    bdl_view first[3];
    bool fits = true;
    for (int i = 0; i < 3 && (fits &= view[i].ndim == 4); i++) {
        const int64_t *n = view[i].shape, *step = view[i].strides;
        fits = n[0] == view->shape[0] && n[1] == view->shape[1];
        first[i] = (bdl_view){view[i].data, call->dtype, 2, {n[2], n[3]}, {step[2], step[3]}};
        job.batch_stride[i][0] = step[0], job.batch_stride[i][1] = step[1];
    }
    if (!fits || !shapes_multiply(&first[0], &first[1], &first[2]))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs shapes (i, j, m, n), (i, j, m, k) and (i, j, k, n), but got %s, %s and %s",
                        bdl_shape_text(&view[0]).text, bdl_shape_text(&view[1]).text,
                        bdl_shape_text(&view[2]).text);
    if (bdl_count(view) == 0) return BDL_OK;
    if (step_of(first) != 1 || first[1].shape[1] == 0)
        return bdl_fail(call, BDL_ERROR_VALUE, "needs an output with adjacent columns, and k above 0");
    return multiply_in_blocks(call, job, view->shape[0] * view->shape[1], &first[0], &first[1], &first[2]);
}

static const bdl_op BATCH_PRODUCT = {
    .name = "batch_product", .outputs = 1, .inputs = 2, .scalars = 1, .run = run_batch_product};
static const bdl_op ADDMM = {.name = "addmm", .outputs = 1, .inputs = 2, .scalars = 2, .run = run_addmm};
static const bdl_op LINEAR = {.name = "linear", .outputs = 1, .inputs = 3, .run = run_linear};

const bdl_op *const bdl_matmul_ops[] = {&ADDMM, &LINEAR, &BATCH_PRODUCT, NULL};

bdl_status bdl_addmm(bdl_context *context, const bdl_view *out, double beta, double alpha, const bdl_view *a,
                     const bdl_view *b) {
    return BDL_INVOKE(context, &ADDMM, BDL_SCALARS(beta, alpha), NULL, out, a, b);
}
