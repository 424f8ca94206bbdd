#pragma once

#include "kernels/kernel.h"

/* Each loss sums over its inputs. Its gradient has the same inputs, and all but gaussian's take a factor. */

/* (x, target), and (grad_x; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, squared_error);
BDL_DECLARE_KERNEL(bdl_span_kernel, squared_error_backward);
BDL_DECLARE_KERNEL(bdl_span_kernel, absolute_error);
BDL_DECLARE_KERNEL(bdl_span_kernel, absolute_error_backward);

/* (x, target, weight), and (grad_x; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, bce);
BDL_DECLARE_KERNEL(bdl_span_kernel, bce_backward);

/* (mean, log_variance), and (grad_mean, grad_log_variance; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, kld);
BDL_DECLARE_KERNEL(bdl_span_kernel, kld_backward);

/* (mean, log_variance, target), and (grad_mean, grad_log_variance; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, gaussian_nll);
BDL_DECLARE_KERNEL(bdl_span_kernel, gaussian_nll_backward);

/* (gradient; gradient, parameter), with the scalars (l1, l2) */
BDL_DECLARE_KERNEL(bdl_span_kernel, regularize);
