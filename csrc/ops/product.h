/* What matrix products, convolutions and recurrent cells share. */
#pragma once

#include "kernels/gemm/product.h"
#include "kernels/sizes.h"
#include "ops/op.h"

/* One thread's time for this many multiply-adds. */
double bdl_product_time(const bdl_call *call, double terms);

/* A bias has shape (length,), or (0,) for none. Gives its packed elements, or NULL. */
bdl_status bdl_read_bias(bdl_call *call, bdl_view *bias, int64_t length, const void **elements);
