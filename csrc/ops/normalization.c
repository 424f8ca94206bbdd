#include "ops/op.h"

const bdl_op *const bdl_normalization_ops[] = {NULL};
