/* The ops of Scale and of batch normalisation, whose sums are sum_to and sum_product_to. */
#include "kernels/normalization.h"

#include "ops/op.h"

static const bdl_op SCALE_SHIFT = BDL_MAP_OP(scale_shift, 1, 3, 0, 0);
static const bdl_op BATCH_NORM_FACTORS = BDL_MAP_OP(batch_norm_factors, 2, 2, 1, 600);
static const bdl_op BATCH_NORM = BDL_MAP_OP(batch_norm, 1, 4, 0, 0);
static const bdl_op BATCH_NORM_BACKWARD = BDL_MAP_OP(batch_norm_backward, 1, 6, 1, 0);
static const bdl_op MOVING_AVERAGE = BDL_MAP_OP(moving_average, 1, 2, 2, 0);

const bdl_op *const bdl_normalization_ops[] = {&SCALE_SHIFT, &BATCH_NORM_FACTORS, &BATCH_NORM, NULL};
const bdl_op *const bdl_normalization_training_ops[] = {&BATCH_NORM_BACKWARD, &MOVING_AVERAGE, NULL};
