/* The update rules of training, and gradient clipping. kernels/update.h lists their operands. */
#include "kernels/update.h"

#include "ops/op.h"

static const bdl_op SGD_UPDATE = BDL_MAP_OP(sgd_update, 2, 2, 3, 0);
static const bdl_op SCALED_SGD_UPDATE = BDL_MAP_OP(scaled_sgd_update, 2, 4, 3, 0);
static const bdl_op MOMENTUM_UPDATE = BDL_MAP_OP(momentum_update, 3, 3, 6, 0);
static const bdl_op SCALED_MOMENTUM_UPDATE = BDL_MAP_OP(scaled_momentum_update, 3, 5, 6, 0);
static const bdl_op ADAGRAD_UPDATE = BDL_MAP_OP(adagrad_update, 3, 3, 4, 600);
static const bdl_op RMSPROP_UPDATE = BDL_MAP_OP(rmsprop_update, 3, 3, 5, 600);
static const bdl_op ADADELTA_UPDATE = BDL_MAP_OP(adadelta_update, 4, 4, 5, 600);
static const bdl_op ADAM_UPDATE = BDL_MAP_OP(adam_update, 4, 4, 7, 600);
static const bdl_op ADAMAX_UPDATE = BDL_MAP_OP(adamax_update, 4, 4, 6, 200);
static const bdl_op FTRL_UPDATE = BDL_MAP_OP(ftrl_update, 4, 4, 6, 1000);
static const bdl_op CLIP = BDL_MAP_OP(clip, 1, 1, 2, 0);

const bdl_op *const bdl_update_ops[] = {&SGD_UPDATE,
                                        &SCALED_SGD_UPDATE,
                                        &MOMENTUM_UPDATE,
                                        &SCALED_MOMENTUM_UPDATE,
                                        &ADAGRAD_UPDATE,
                                        &RMSPROP_UPDATE,
                                        &ADADELTA_UPDATE,
                                        &ADAM_UPDATE,
                                        &ADAMAX_UPDATE,
                                        &FTRL_UPDATE,
                                        &CLIP,
                                        NULL};
