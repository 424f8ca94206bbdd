#include "ops/op.h"

const bdl_op *const bdl_convolution_ops[] = {NULL};
