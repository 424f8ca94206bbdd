#pragma once

#include "kernels/kernel.h"

/* Each loss sums over its inputs. Its gradient has the same inputs and scalars, and a factor as one more. */

/* (x, y), and (grad_x; ...), with the scalars (margin, squared) */
BDL_DECLARE_KERNEL(bdl_span_kernel, margin_loss);
BDL_DECLARE_KERNEL(bdl_span_kernel, margin_loss_backward);

/* (first, second, y), and (grad_first, grad_second; ...), with the scalar (margin) */
BDL_DECLARE_KERNEL(bdl_span_kernel, ranking_loss);
BDL_DECLARE_KERNEL(bdl_span_kernel, ranking_loss_backward);

/* (x, y), and (grad_x; ...) */
BDL_DECLARE_KERNEL(bdl_span_kernel, soft_margin_loss);
BDL_DECLARE_KERNEL(bdl_span_kernel, soft_margin_loss_backward);

/* (distance, y), and (grad_distance; ...), with the scalar (margin) */
BDL_DECLARE_KERNEL(bdl_span_kernel, embedding_hinge);
BDL_DECLARE_KERNEL(bdl_span_kernel, embedding_hinge_backward);

/* (y): how many are neither 1 nor -1 */
BDL_DECLARE_KERNEL(bdl_span_kernel, count_non_signs);
