/* The ops that multiply matrices. A large, plain product runs as a 1 x 1 NHWC convolution, and any other
 * as a blocked product. */
#include "ops/conv/convolution.h"
#include "ops/gemm/blocked.h"

static bdl_view transposed(const bdl_view *matrix) {
    return (bdl_view){matrix->data,
                      matrix->dtype,
                      2,
                      {matrix->shape[1], matrix->shape[0]},
                      {matrix->strides[1], matrix->strides[0]}};
}

/* A matrix's rows as the pixels of one image. */
static bdl_view as_image(const bdl_view *matrix) {
    return (bdl_view){matrix->data,
                      matrix->dtype,
                      4,
                      {1, matrix->shape[1], matrix->shape[0], 1},
                      {0, matrix->strides[1], matrix->strides[0], 1}};
}

/* Whether to run the product as a 1 x 1 NHWC convolution, which is quicker when large, since it
 * prefetches. */
static bool suits_nhwc(const bdl_product *product, const bdl_view *out, const bdl_view *a) {
    enum { FEWEST_ROWS = 16, FEWEST_COLUMNS = 96, LEAST_DEPTH = 16 };
    const bdl_view x = as_image(a), y = as_image(out);
    return out->shape[0] >= FEWEST_ROWS && out->shape[1] >= FEWEST_COLUMNS && a->shape[1] >= LEAST_DEPTH &&
           product->alpha == 1 && (product->beta == 0 || product->beta == 1) && !product->bias_by_row &&
           bdl_pixel_stride(&x) && bdl_pixel_stride(&y);
}

static bdl_status multiply_as_convolution(bdl_call *call, const bdl_product *product, const bdl_view *out,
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
    return bdl_nhwc_forward(call, task);
}

/* Computes a product of matrices that fit each other and have elements. `product` gives the factors and
 * the bias. */
static bdl_status multiply(bdl_call *call, bdl_product product, bdl_view out, bdl_view a, bdl_view b) {
    if (out.shape[0] > 1 && out.strides[0] == 1) { /* the kernels want long rows of adjacent elements */
        const bdl_view first = transposed(&b);
        b = transposed(&a);
        a = first;
        out = transposed(&out);
        product.bias_by_row = true;
    }
    if (suits_nhwc(&product, &out, &a)) return multiply_as_convolution(call, &product, &out, &a, &b);
    const bdl_view target = out;
    if (bdl_column_step(&target) != 1) BDL_TRY(bdl_duplicate(call, &out));
    BDL_TRY(bdl_multiply_in_blocks(call, (bdl_blocked_product){.whole = product}, 1, &out, &a, &b));
    if (bdl_column_step(&target) != 1) bdl_copy_view(call, &target, &out);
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
    const bdl_view *y = &call->view[0];
    const bdl_view *x = &call->view[1];
    const bdl_view *weight = &call->view[2];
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
    bdl_blocked_product job = {.whole.alpha = call->scalar[0], .inner_batch = view->shape[1]};
    bdl_view first[3];
    bool fits = true;
    for (int i = 0; i < 3; i++) {
        fits &= view[i].ndim == 4;
        if (!fits) break;
        const int64_t *n = view[i].shape, *step = view[i].strides;
        fits = n[0] == view->shape[0] && n[1] == view->shape[1];
        first[i] = (bdl_view){view[i].data, call->dtype, 2, {n[2], n[3]}, {step[2], step[3]}};
        job.batch_stride[i][0] = step[0];
        job.batch_stride[i][1] = step[1];
    }
    if (!fits || !shapes_multiply(&first[0], &first[1], &first[2]))
        return bdl_fail(call, BDL_ERROR_VALUE,
                        "needs shapes (i, j, m, n), (i, j, m, k) and (i, j, k, n), but got %s, %s and %s",
                        bdl_shape_text(&view[0]).text, bdl_shape_text(&view[1]).text,
                        bdl_shape_text(&view[2]).text);
    if (bdl_count(view) == 0) return BDL_OK;
    if (bdl_column_step(first) != 1 || first[1].shape[1] == 0)
        return bdl_fail(call, BDL_ERROR_VALUE, "needs an output with adjacent columns, and k above 0");
    return bdl_multiply_in_blocks(call, job, view->shape[0] * view->shape[1], &first[0], &first[1],
                                  &first[2]);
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
