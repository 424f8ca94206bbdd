#pragma once

#include "kernels/kernel.h"

/* One sample's scores. A kernel returns their loss times `factor`, or writes its gradient to any `grad`. */
typedef struct {
    void *grad;
    const void *x;
    int64_t classes; /* at least 1 */
    double factor;
} bdl_scored_row;

/* The hinges between each of `count` labels, which count from 1, and each class that is not among them.
 * `rivals` is room for a row. */
typedef double bdl_rival_kernel(const bdl_scored_row *row, const double *label, int64_t count, double margin,
                                bool squared, void *rivals);
BDL_DECLARE_KERNEL(bdl_rival_kernel, rival_hinges);

/* -log(x[label] / sum(x)), where the label is the place of the target's first maximum. */
typedef double bdl_categorical_kernel(const bdl_scored_row *row, const void *target);
BDL_DECLARE_KERNEL(bdl_categorical_kernel, categorical_nll);
