#include "ops/op.h"

const bdl_op *const bdl_pooling_ops[] = {NULL};
