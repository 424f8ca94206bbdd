/* The ops of the elementwise criteria and the regularisers. A loss is one element of either float type. */
#include "kernels/criterion.h"

#include "kernels/margin.h"
#include "ops/op.h"

static const bdl_op SQUARED_ERROR = BDL_SUM_OP(squared_error, 2, 0, 20);
static const bdl_op SQUARED_ERROR_BACKWARD = BDL_MAP_OP(squared_error_backward, 1, 2, 1, 0);
static const bdl_op ABSOLUTE_ERROR = BDL_SUM_OP(absolute_error, 2, 0, 20);
static const bdl_op ABSOLUTE_ERROR_BACKWARD = BDL_MAP_OP(absolute_error_backward, 1, 2, 1, 0);
static const bdl_op BCE = BDL_SUM_OP(bce, 3, 0, 600);
static const bdl_op BCE_BACKWARD = BDL_MAP_OP(bce_backward, 1, 3, 1, 200);
static const bdl_op KLD = BDL_SUM_OP(kld, 2, 0, 250);
static const bdl_op KLD_BACKWARD = BDL_MAP_OP(kld_backward, 2, 2, 1, 200);
static const bdl_op GAUSSIAN_NLL = BDL_SUM_OP(gaussian_nll, 3, 0, 250);
static const bdl_op GAUSSIAN_NLL_BACKWARD = BDL_MAP_OP(gaussian_nll_backward, 2, 3, 0, 200);
static const bdl_op SMOOTH_L1 = BDL_SUM_OP(smooth_l1, 4, 1, 60);
static const bdl_op SMOOTH_L1_BACKWARD = BDL_MAP_OP(smooth_l1_backward, 1, 4, 2, 40);
static const bdl_op L1_COST = BDL_SUM_OP(l1_cost, 1, 0, 20);
static const bdl_op L1_COST_BACKWARD = BDL_MAP_OP(l1_cost_backward, 1, 1, 1, 0);
static const bdl_op PERCENTAGE_ERROR = BDL_SUM_OP(percentage_error, 2, 0, 200);
static const bdl_op PERCENTAGE_ERROR_BACKWARD = BDL_MAP_OP(percentage_error_backward, 1, 2, 1, 200);
static const bdl_op SQUARED_LOG_ERROR = BDL_SUM_OP(squared_log_error, 2, 0, 450);
static const bdl_op SQUARED_LOG_ERROR_BACKWARD = BDL_MAP_OP(squared_log_error_backward, 1, 2, 1, 600);
static const bdl_op POISSON_NLL = BDL_SUM_OP(poisson_nll, 2, 0, 300);
static const bdl_op POISSON_NLL_BACKWARD = BDL_MAP_OP(poisson_nll_backward, 1, 2, 1, 200);
static const bdl_op BCE_OF_SCORES = BDL_SUM_OP(bce_of_scores, 3, 0, 900);
static const bdl_op BCE_OF_SCORES_BACKWARD = BDL_MAP_OP(bce_of_scores_backward, 1, 3, 1, 400);
static const bdl_op KL_OF_LOGS = BDL_SUM_OP(kl_of_logs, 2, 0, 300);
static const bdl_op KL_OF_LOGS_BACKWARD = BDL_MAP_OP(kl_of_logs_backward, 1, 2, 1, 0);
static const bdl_op CLIPPED_KL = BDL_SUM_OP(clipped_kl, 2, 0, 450);
static const bdl_op CLIPPED_KL_BACKWARD = BDL_MAP_OP(clipped_kl_backward, 1, 2, 1, 200);
static const bdl_op POLICY_LOSS = BDL_SUM_OP(policy_loss, 2, 0, 300);
static const bdl_op POLICY_LOSS_BACKWARD = BDL_MAP_OP(policy_loss_backward, 1, 2, 1, 200);
static const bdl_op MARGIN_LOSS = BDL_SUM_OP(margin_loss, 2, 2, 40);
static const bdl_op MARGIN_LOSS_BACKWARD = BDL_MAP_OP(margin_loss_backward, 1, 2, 3, 0);
static const bdl_op RANKING_LOSS = BDL_SUM_OP(ranking_loss, 3, 1, 40);
static const bdl_op RANKING_LOSS_BACKWARD = BDL_MAP_OP(ranking_loss_backward, 2, 3, 2, 0);
static const bdl_op SOFT_MARGIN_LOSS = BDL_SUM_OP(soft_margin_loss, 2, 0, 900);
static const bdl_op SOFT_MARGIN_LOSS_BACKWARD = BDL_MAP_OP(soft_margin_loss_backward, 1, 2, 1, 400);
static const bdl_op EMBEDDING_HINGE = BDL_SUM_OP(embedding_hinge, 2, 1, 40);
static const bdl_op EMBEDDING_HINGE_BACKWARD = BDL_MAP_OP(embedding_hinge_backward, 1, 2, 2, 0);
static const bdl_op COUNT_NON_SIGNS = BDL_SUM_OP(count_non_signs, 1, 0, 20);
static const bdl_op COSINE_OF_SUMS = BDL_MAP_OP(cosine_of_sums, 1, 3, 2, 1000);
static const bdl_op COSINE_OF_SUMS_BACKWARD = BDL_MAP_OP(cosine_of_sums_backward, 2, 4, 2, 1400);
static const bdl_op REGULARIZE = BDL_MAP_OP(regularize, 1, 2, 2, 0);

const bdl_op *const bdl_criterion_ops[] = {&SQUARED_ERROR,
                                           &SQUARED_ERROR_BACKWARD,
                                           &ABSOLUTE_ERROR,
                                           &ABSOLUTE_ERROR_BACKWARD,
                                           &BCE,
                                           &BCE_BACKWARD,
                                           &KLD,
                                           &KLD_BACKWARD,
                                           &GAUSSIAN_NLL,
                                           &GAUSSIAN_NLL_BACKWARD,
                                           &SMOOTH_L1,
                                           &SMOOTH_L1_BACKWARD,
                                           &L1_COST,
                                           &L1_COST_BACKWARD,
                                           &PERCENTAGE_ERROR,
                                           &PERCENTAGE_ERROR_BACKWARD,
                                           &SQUARED_LOG_ERROR,
                                           &SQUARED_LOG_ERROR_BACKWARD,
                                           &POISSON_NLL,
                                           &POISSON_NLL_BACKWARD,
                                           &BCE_OF_SCORES,
                                           &BCE_OF_SCORES_BACKWARD,
                                           &KL_OF_LOGS,
                                           &KL_OF_LOGS_BACKWARD,
                                           &CLIPPED_KL,
                                           &CLIPPED_KL_BACKWARD,
                                           &POLICY_LOSS,
                                           &POLICY_LOSS_BACKWARD,
                                           &MARGIN_LOSS,
                                           &MARGIN_LOSS_BACKWARD,
                                           &RANKING_LOSS,
                                           &RANKING_LOSS_BACKWARD,
                                           &SOFT_MARGIN_LOSS,
                                           &SOFT_MARGIN_LOSS_BACKWARD,
                                           &EMBEDDING_HINGE,
                                           &EMBEDDING_HINGE_BACKWARD,
                                           &COUNT_NON_SIGNS,
                                           &COSINE_OF_SUMS,
                                           &COSINE_OF_SUMS_BACKWARD,
                                           &REGULARIZE,
                                           NULL};
