/* All the steps of a recurrent cell, for some rows of a batch. Rows never meet, so threads need not either.
 */
#pragma once

#include <stdatomic.h>

#include "kernels/kernel.h"

/* A cell is known by its number of gates. GRU's are (reset, update, candidate), and LSTM's (input, candidate,
 * forget, output). */
enum { BDL_RNN = 1, BDL_GRU = 3, BDL_LSTM = 4 };

/* Exported files hold these numbers. */
enum { BDL_TANH, BDL_SIGMOID, BDL_RELU, BDL_HARD_SIGMOID, BDL_ACTIVATIONS };

/* Everything is contiguous. With N rows, T steps, H units and G gates: */
typedef struct {
    int gates, activation, inner_activation;
    int64_t rows, steps, size;
    int64_t stride;     /* of a row in scratch: `size` and some padding */
    void *y, *cells;    /* (N, T, H); only LSTM has cells */
    void *activated;    /* (N, T, G * H): the gates' values. Forward takes NULL if nobody needs them */
    void *sums;         /* (N, T, G * H): the input's share of the gates, or the gradient for it */
    const void *grad_y; /* (N, T, H) */
    const void *first_h, *first_c; /* (N, H) */
    const void *noise; /* (G, N, H), or NULL: dropout's factors on the state that each gate sees */
    const void *weight; /* (G * H, H) */
    void *panels;      /* G * H * stride elements, or NULL to forward a single row */
    int64_t *offsets;  /* H of them */
    const atomic_bool *cancelled; /* or NULL. Forward then leaves out the later steps, and sets `stopped` */
    atomic_bool *stopped;
} bdl_recurrence;

enum { BDL_RECURRENT_PLANES = 8, BDL_RECURRENT_PADDING_BYTES = 256 };

/* Lays a gate's (H, H) block of the weight out in `panels`, for forward or for backward. */
typedef void bdl_gate_packing_kernel(const bdl_recurrence *job, int gate, bool backward);
BDL_DECLARE_KERNEL(bdl_gate_packing_kernel, pack_gate);

/* `scratch` holds BDL_RECURRENT_PLANES * rows * stride elements. */
typedef void bdl_recurrent_kernel(const bdl_recurrence *job, int64_t first_row, int64_t rows, void *scratch);
BDL_DECLARE_KERNEL(bdl_recurrent_kernel, recur);
BDL_DECLARE_KERNEL(bdl_recurrent_kernel, recur_backward);
