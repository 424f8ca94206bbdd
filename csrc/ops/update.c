#include "ops/op.h"

const bdl_op *const bdl_update_ops[] = {NULL};
