/* Finds ops by name. Each family's file lists its own, ending with NULL. Those that only training needs are
 * listed apart, so that a static program that runs exported models doesn't carry their kernels. */
#include <string.h>

#include "ops/op.h"

typedef const bdl_op *const family[];

extern family bdl_copy_ops, bdl_arithmetic_ops, bdl_reduce_ops, bdl_sum_ops, bdl_random_ops, bdl_module_ops,
    bdl_matmul_ops, bdl_convolution_ops, bdl_pooling_ops, bdl_activation_ops, bdl_normalization_ops,
    bdl_recurrent_ops, bdl_lookup_ops, bdl_fused_ops, bdl_gather_ops, bdl_sparse_ops;
extern family bdl_comparison_ops, bdl_extreme_ops, bdl_along_axis_ops, bdl_along_axis_training_ops;
extern family bdl_comparison_training_ops, bdl_gather_training_ops, bdl_sparse_training_ops, bdl_label_ops,
    bdl_row_loss_ops;
extern family bdl_module_training_ops, bdl_convolution_training_ops, bdl_pooling_training_ops,
    bdl_activation_training_ops, bdl_normalization_training_ops, bdl_recurrent_training_ops,
    bdl_lookup_training_ops, bdl_criterion_ops, bdl_update_ops;

static const bdl_op *const *const FORWARD[] = {bdl_copy_ops,
                                               bdl_arithmetic_ops,
                                               bdl_reduce_ops,
                                               bdl_sum_ops,
                                               bdl_random_ops,
                                               bdl_module_ops,
                                               bdl_matmul_ops,
                                               bdl_convolution_ops,
                                               bdl_pooling_ops,
                                               bdl_activation_ops,
                                               bdl_normalization_ops,
                                               bdl_recurrent_ops,
                                               bdl_lookup_ops,
                                               bdl_fused_ops,
                                               bdl_gather_ops,
                                               bdl_sparse_ops,
                                               bdl_comparison_ops,
                                               bdl_extreme_ops,
                                               bdl_along_axis_ops,
                                               NULL};
static const bdl_op *const *const TRAINING[] = {bdl_label_ops,
                                                bdl_row_loss_ops,
                                                bdl_comparison_training_ops,
                                                bdl_gather_training_ops,
                                                bdl_along_axis_training_ops,
                                                bdl_sparse_training_ops,
                                                bdl_module_training_ops,
                                                bdl_convolution_training_ops,
                                                bdl_pooling_training_ops,
                                                bdl_activation_training_ops,
                                                bdl_normalization_training_ops,
                                                bdl_recurrent_training_ops,
                                                bdl_lookup_training_ops,
                                                bdl_criterion_ops,
                                                bdl_update_ops,
                                                NULL};

static const bdl_op *find(const bdl_op *const *const *families, const char *name) {
    for (; *families; families++)
        for (const bdl_op *const *op = *families; *op; op++)
            if (strcmp((*op)->name, name) == 0) return *op;
    return NULL;
}

const bdl_op *bdl_find_forward_op(const char *name) { return find(FORWARD, name); }

const bdl_op *bdl_find_op(const char *name) {
    const bdl_op *op = find(FORWARD, name);
    return op ? op : find(TRAINING, name);
}
