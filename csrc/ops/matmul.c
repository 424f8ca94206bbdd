#include "ops/op.h"

static bdl_status run_addmm(bdl_call *call) { return bdl_fail(call, BDL_ERROR_VALUE, "not built yet"); }

static const bdl_op ADDMM = {.name = "addmm", .outputs = 1, .inputs = 2, .scalars = 2, .run = run_addmm};

const bdl_op *const bdl_matmul_ops[] = {&ADDMM, NULL};
