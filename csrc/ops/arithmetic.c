/* The Tensor's elementwise ops, and the outer product, which is one too. */
#include "kernels/arithmetic.h"

#include "kernels/trigonometry.h"
#include "ops/op.h"
#include "ops/scalar_kernels.h"

static bdl_status run_cdiv(bdl_call *call) {
    if (!bdl_is_float(call->dtype) && bdl_count(call->view) > 0) {
        bdl_span_kernel *count_zeros = bdl_integer_count_zeros[bdl_item_size(call->dtype) / 8];
        BDL_TRY(bdl_align(call, call->view, 1, 3));
        if (bdl_total(call, count_zeros, &call->view[2], 1, NULL, 0) > 0)
            return bdl_fail(call, BDL_ERROR_ZERO_DIVISION, "integer division by zero");
    }
    return bdl_run_map(call);
}

static bdl_status run_addr(bdl_call *call) {
    bdl_view *out = &call->view[0], *x = &call->view[1], *y = &call->view[2];
    if (out->ndim != 2 || x->ndim != 1 || y->ndim != 1 || out->shape[0] != x->shape[0] ||
        out->shape[1] != y->shape[0])
        return bdl_fail(call, BDL_ERROR_VALUE, "needs shapes (m, n), (m,) and (n,), but got %s, %s and %s",
                        bdl_shape_text(out).text, bdl_shape_text(x).text, bdl_shape_text(y).text);
    BDL_TRY(bdl_pack(call, x));
    BDL_TRY(bdl_pack(call, y));
    x->ndim = 2;
    x->shape[1] = out->shape[1];
    x->strides[1] = 0;
    bdl_broadcast(y, y, 2, out->shape);
    call->view[3] = *out;
    if (call->scalar[0] == 0)
        bdl_map(call, BDL_KERNEL(call, scaled_product), call->view, 1, 3, call->scalar, 0);
    else bdl_map(call, BDL_KERNEL(call, addr), call->view, 1, 4, call->scalar, 0);
    return BDL_OK;
}

#define ANY_TYPE_OP(id, runner, nanoseconds)                                                                 \
    {                                                                                                        \
        .name = #id, .outputs = 1, .inputs = 2, .flags = BDL_ELEMENTWISE, .run = runner,                     \
        .kernel = BDL_VARIANTS(id), .integer_kernel = bdl_integer_##id, .cost = nanoseconds                  \
    }

static const bdl_op ADD = ANY_TYPE_OP(add, bdl_run_map, 0);
static const bdl_op SUB = ANY_TYPE_OP(sub, bdl_run_map, 0);
static const bdl_op CMUL = ANY_TYPE_OP(cmul, bdl_run_map, 0);
static const bdl_op CDIV = ANY_TYPE_OP(cdiv, run_cdiv, 200);
static const bdl_op SHARE = BDL_MAP_OP(share, 1, 2, 0, 200);
static const bdl_op AFFINE = BDL_MAP_OP(affine, 1, 1, 2, 0);
static const bdl_op ADD_SCALED = BDL_MAP_OP(add_scaled, 1, 2, 1, 0);
static const bdl_op ADDCMUL = BDL_MAP_OP(addcmul, 1, 3, 1, 0);
static const bdl_op ADDCDIV = BDL_MAP_OP(addcdiv, 1, 3, 1, 200);
static const bdl_op SQRT = BDL_MAP_OP(sqrt, 1, 1, 0, 400);
static const bdl_op EXP = BDL_MAP_OP(exp, 1, 1, 0, 200);
static const bdl_op LOG = BDL_MAP_OP(log, 1, 1, 0, 250);
static const bdl_op TANH = BDL_MAP_OP(tanh, 1, 1, 0, 500);
static const bdl_op SIN = BDL_MAP_OP(sin, 1, 1, 0, 250);
static const bdl_op COS = BDL_MAP_OP(cos, 1, 1, 0, 250);
static const bdl_op ADDR = {.name = "addr", .outputs = 1, .inputs = 2, .scalars = 2, .run = run_addr};

const bdl_op *const bdl_arithmetic_ops[] = {&ADD,     &SUB,     &CMUL,   &CDIV,    &AFFINE, &ADD_SCALED,
                                            &ADDCMUL, &ADDCDIV, &SQRT,   &EXP,     &LOG,    &TANH,
                                            &ADDR,    &SHARE,   &SIN,    &COS,     NULL};

bdl_status bdl_add(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y) {
    return BDL_INVOKE(context, &ADD, NULL, NULL, out, x, y);
}

bdl_status bdl_sub(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y) {
    return BDL_INVOKE(context, &SUB, NULL, NULL, out, x, y);
}

bdl_status bdl_cmul(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y) {
    return BDL_INVOKE(context, &CMUL, NULL, NULL, out, x, y);
}

bdl_status bdl_cdiv(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y) {
    return BDL_INVOKE(context, &CDIV, NULL, NULL, out, x, y);
}

bdl_status bdl_cdiv_table_forward(bdl_context *context, const bdl_view *output, const bdl_view *a,
                                  const bdl_view *b) {
    return BDL_INVOKE(context, &CDIV, NULL, NULL, output, a, b);
}

bdl_status bdl_affine(bdl_context *context, const bdl_view *out, const bdl_view *x, double scale,
                      double shift) {
    return BDL_INVOKE(context, &AFFINE, BDL_SCALARS(scale, shift), NULL, out, x);
}

bdl_status bdl_add_scaled(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x) {
    return BDL_INVOKE(context, &ADD_SCALED, &alpha, NULL, out, out, x);
}

bdl_status bdl_addcmul(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x,
                       const bdl_view *y) {
    return BDL_INVOKE(context, &ADDCMUL, &alpha, NULL, out, out, x, y);
}

bdl_status bdl_addcdiv(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x,
                       const bdl_view *y) {
    return BDL_INVOKE(context, &ADDCDIV, &alpha, NULL, out, out, x, y);
}

bdl_status bdl_sqrt(bdl_context *context, const bdl_view *out, const bdl_view *x) {
    return BDL_INVOKE(context, &SQRT, NULL, NULL, out, x);
}

bdl_status bdl_exp(bdl_context *context, const bdl_view *out, const bdl_view *x) {
    return BDL_INVOKE(context, &EXP, NULL, NULL, out, x);
}

bdl_status bdl_log(bdl_context *context, const bdl_view *out, const bdl_view *x) {
    return BDL_INVOKE(context, &LOG, NULL, NULL, out, x);
}

bdl_status bdl_tanh(bdl_context *context, const bdl_view *out, const bdl_view *x) {
    return BDL_INVOKE(context, &TANH, NULL, NULL, out, x);
}

bdl_status bdl_addr(bdl_context *context, const bdl_view *out, double beta, double alpha, const bdl_view *x,
                    const bdl_view *y) {
    return BDL_INVOKE(context, &ADDR, BDL_SCALARS(beta, alpha), NULL, out, x, y);
}
