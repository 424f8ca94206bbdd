#pragma once

#include "kernels/kernel.h"

/* Each loss sums over its inputs. Its gradient has the same inputs and scalars, and all but gaussian's take a
 * factor as one more. */

/* (x, target), and (grad_x; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, squared_error);
BDL_DECLARE_KERNEL(bdl_span_kernel, squared_error_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, absolute_error);
BDL_DECLARE_KERNEL(bdl_span_kernel, absolute_error_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, percentage_error);
BDL_DECLARE_KERNEL(bdl_span_kernel, percentage_error_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, squared_log_error);
BDL_DECLARE_KERNEL(bdl_span_kernel, squared_log_error_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, poisson_nll);
BDL_DECLARE_KERNEL(bdl_span_kernel, poisson_nll_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, kl_of_logs);
BDL_DECLARE_KERNEL(bdl_span_kernel, kl_of_logs_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, clipped_kl);
BDL_DECLARE_KERNEL(bdl_span_kernel, clipped_kl_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, policy_loss);
BDL_DECLARE_KERNEL(bdl_span_kernel, policy_loss_backward);

/* (x), and (grad_x; x) */
BDL_DECLARE_KERNEL(bdl_span_kernel, l1_cost);
BDL_DECLARE_KERNEL(bdl_span_kernel, l1_cost_backward);

/* (x, target, inside weight, outside weight), and (grad_x; ...), with the scalar (sigma squared) */
BDL_DECLARE_KERNEL(bdl_span_kernel, smooth_l1);
BDL_DECLARE_KERNEL(bdl_span_kernel, smooth_l1_backward);

/* (x, target, weight), and (grad_x; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, bce);
BDL_DECLARE_KERNEL(bdl_span_kernel, bce_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, bce_of_scores);
BDL_DECLARE_KERNEL(bdl_span_kernel, bce_of_scores_backward);

/* (mean, log_variance), and (grad_mean, grad_log_variance; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, kld);
BDL_DECLARE_KERNEL(bdl_span_kernel, kld_backward);

/* (mean, log_variance, target), and (grad_mean, grad_log_variance; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, gaussian_nll);
BDL_DECLARE_KERNEL(bdl_span_kernel, gaussian_nll_backward);

/* (cosine; x.y, x.x, y.y), and (a, b; x.y, x.x, y.y, grad_cosine) such that grad_x = a * y + b * x. The
 * scalars keep a squared norm from 0: (what is added to it, its least value). There is no factor. */
BDL_DECLARE_KERNEL(bdl_span_kernel, cosine_of_sums);
BDL_DECLARE_KERNEL(bdl_span_kernel, cosine_of_sums_backward);

/* (gradient; gradient, parameter), with the scalars (l1, l2) */
BDL_DECLARE_KERNEL(bdl_span_kernel, regularize);
