/* Finds ops by name. Each family's file lists its own, ending with NULL. */
#include <string.h>

#include "ops/op.h"

extern const bdl_op *const bdl_copy_ops[],
    *const bdl_arithmetic_ops[], *const bdl_reduce_ops[],
                                     *const bdl_sum_ops[],
                                         *const bdl_random_ops[],
                                             *const bdl_module_ops[],
                                                 *const bdl_matmul_ops[],
                                                     *const bdl_convolution_ops[],
                                                         *const bdl_pooling_ops[],
                                                             *const bdl_activation_ops[],
                                                                 *const bdl_normalization_ops[],
                                                                     *const bdl_criterion_ops[],
                                                                         *const bdl_update_ops[];

static const bdl_op *const *const FAMILIES[] = {
    bdl_copy_ops,          bdl_arithmetic_ops, bdl_reduce_ops,      bdl_sum_ops,     bdl_random_ops,
    bdl_module_ops,        bdl_matmul_ops,     bdl_convolution_ops, bdl_pooling_ops, bdl_activation_ops,
    bdl_normalization_ops, bdl_criterion_ops,  bdl_update_ops,
};

const bdl_op *bdl_find_op(const char *name) {
    for (size_t i = 0; i < sizeof FAMILIES / sizeof *FAMILIES; i++)
        for (const bdl_op *const *op = FAMILIES[i]; *op; op++)
            if (strcmp((*op)->name, name) == 0) return *op;
    return NULL;
}
