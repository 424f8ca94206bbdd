#include "ops/op.h"

const bdl_op *const bdl_activation_ops[] = {NULL};
