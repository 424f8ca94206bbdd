#include "ops/op.h"

const bdl_op *const bdl_criterion_ops[] = {NULL};
