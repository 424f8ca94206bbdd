#include "ops/product.h"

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
