/* A recurrent cell over a whole sequence. kernels/recurrent.h gives the operands' shapes; one that a cell or
 * a call does without is empty. Both ops take the scalars (gates, activation, inner activation). */
#include "kernels/recurrent.h"

#include "ops/product.h"

enum { MOST_BLOCK_ROWS = 36, GATE_COST = 500 };

typedef struct {
    bdl_recurrence whole;
    bdl_gate_packing_kernel *pack;
    bdl_recurrent_kernel *kernel;
    bool backward;
    int64_t block_rows, scratch_bytes;
    char *scratch;
} recurrent_job;

/* Where an op has each operand. */
typedef struct {
    int y, cells, activated, sums, weight, first_h, first_c, noise;
} operand_indices;

static void pack_gates(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const recurrent_job *job = argument;
    for (int64_t gate = begin; gate < end; gate++) job->pack(&job->whole, (int)gate, job->backward);
}

static void run_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const recurrent_job *job = argument;
    for (int64_t row = begin * job->block_rows; row < end * job->block_rows; row += job->block_rows)
        job->kernel(&job->whole, row, bdl_smaller(job->whole.rows - row, job->block_rows),
                    job->scratch + worker * job->scratch_bytes);
}

/* Gives an operand's adjacent elements, or NULL for an empty one that isn't `needed`. */
static bdl_status take_operand(bdl_call *call, int index, bool needed, int ndim, const int64_t *shape,
                               void **data) {
    bdl_view *view = &call->view[index], expected = {.ndim = ndim};
    *data = NULL;
    if (!needed && bdl_count(view) == 0) return BDL_OK;
    for (int d = 0; d < ndim; d++) expected.shape[d] = shape[d];
    if (!bdl_same_shape(view, &expected))
        return bdl_fail(call, BDL_ERROR_VALUE, "operand %d must have shape %s, not %s", index,
                        bdl_shape_text(&expected).text, bdl_shape_text(view).text);
    if (index < call->op->outputs && !bdl_is_contiguous(view))
        return bdl_fail(call, BDL_ERROR_VALUE, "the outputs must be contiguous");
    BDL_TRY(bdl_pack(call, view));
    *data = view->data;
    return BDL_OK;
}

static bdl_status read_operands(bdl_call *call, recurrent_job *job, operand_indices at) {
    const bdl_view *y = &call->view[at.y];
    const double *scalar = call->scalar;
    if ((scalar[0] != BDL_RNN && scalar[0] != BDL_GRU && scalar[0] != BDL_LSTM) ||
        !bdl_is_choice(scalar[1], BDL_ACTIVATIONS) || !bdl_is_choice(scalar[2], BDL_ACTIVATIONS))
        return bdl_fail(call, BDL_ERROR_VALUE, "no cell has %g gates and the activations %g and %g",
                        scalar[0], scalar[1], scalar[2]);
    if (y->ndim != 3 || y->shape[2] == 0)
        return bdl_fail(call, BDL_ERROR_VALUE, "needs states of shape (N, T, H), not %s",
                        bdl_shape_text(y).text);
    const int gates = (int)scalar[0];
    const int64_t n = y->shape[0], t = y->shape[1], h = y->shape[2];
    const int64_t states[] = {n, t, h};
    const int64_t all_gates[] = {n, t, gates * h};
    const int64_t noise[] = {gates, n, h};
    bdl_recurrence *whole = &job->whole;
    *whole = (bdl_recurrence){gates, (int)scalar[1], (int)scalar[2], .rows = n, .steps = t, .size = h};
    BDL_TRY(take_operand(call, at.y, true, 3, states, &whole->y));
    BDL_TRY(take_operand(call, at.cells, gates == BDL_LSTM, 3, states, &whole->cells));
    BDL_TRY(take_operand(call, at.activated, job->backward, 3, all_gates, &whole->activated));
    BDL_TRY(take_operand(call, at.sums, true, 3, all_gates, &whole->sums));
    BDL_TRY(take_operand(call, at.weight, true, 2, (int64_t[]){gates * h, h}, (void **)&whole->weight));
    BDL_TRY(take_operand(call, at.first_h, true, 2, noise + 1, (void **)&whole->first_h));
    BDL_TRY(take_operand(call, at.first_c, gates == BDL_LSTM, 2, noise + 1, (void **)&whole->first_c));
    return take_operand(call, at.noise, false, 3, noise, (void **)&whole->noise);
}

/* A row's bits don't depend on its block, so the blocks may follow the thread count. */
static bdl_status run_sequence(bdl_call *call, recurrent_job *job) {
    bdl_recurrence *whole = &job->whole;
    if (whole->rows == 0 || whole->steps == 0) return BDL_OK;
    const int64_t size = bdl_item_size(call->dtype);
    const int64_t h = whole->size;
    const int64_t weights = whole->gates * h * h;
    const int64_t units = whole->rows * whole->steps * h;
    const double nanoseconds = bdl_product_time(call, (double)units * whole->gates * (double)h) +
                               whole->gates * bdl_estimate(call, units, 2, GATE_COST);
    const int workers = bdl_workers(call, nanoseconds);
    job->block_rows = bdl_even_part(bdl_divide_up(whole->rows, workers), MOST_BLOCK_ROWS);
    /* One more cache line, or rows of a power of two would share the cache's sets. */
    whole->stride = (bdl_round_up(h * size, BDL_RECURRENT_PADDING_BYTES) + BDL_ALIGNMENT) / size;
    job->scratch_bytes = BDL_RECURRENT_PLANES * job->block_rows * whole->stride * size;
    BDL_TRY(bdl_scratch(call, workers, job->scratch_bytes, (void **)&job->scratch));
    if (whole->rows > 1 || job->backward) {
        BDL_TRY(bdl_scratch(call, whole->gates * h, whole->stride * size, &whole->panels));
        BDL_TRY(bdl_scratch(call, h, sizeof *whole->offsets, (void **)&whole->offsets));
        job->pack = BDL_KERNEL(call, pack_gate);
        bdl_parallel(call, whole->gates, whole->rows > 1 ? bdl_estimate(call, weights, 2, 0) : 0, pack_gates,
                     job);
    }
    atomic_bool stopped = false; /* a block is a whole sequence, too long to wait for */
    if (call->context->cancellable) {
        whole->cancelled = &call->context->cancelled;
        whole->stopped = &stopped;
    }
    bdl_parallel(call, bdl_divide_up(whole->rows, job->block_rows), nanoseconds, run_blocks, job);
    call->dry |= stopped;
    return BDL_OK;
}

/* (y, cells, activated; sums, weight, first_h, first_c, noise) */
static bdl_status run_recur(bdl_call *call) {
    recurrent_job job = {.kernel = BDL_KERNEL(call, recur)};
    BDL_TRY(read_operands(call, &job, (operand_indices){0, 1, 2, 3, 4, 5, 6, 7}));
    return run_sequence(call, &job);
}

/* (grad_sums; y, cells, activated, weight, first_h, first_c, noise, grad_y) */
static bdl_status run_recur_backward(bdl_call *call) {
    recurrent_job job = {.kernel = BDL_KERNEL(call, recur_backward), .backward = true};
    BDL_TRY(read_operands(call, &job, (operand_indices){1, 2, 3, 0, 4, 5, 6, 7}));
    BDL_TRY(take_operand(call, 8, true, 3, call->view[1].shape, (void **)&job.whole.grad_y));
    return run_sequence(call, &job);
}

static const bdl_op RECUR = {.name = "recur", .outputs = 3, .inputs = 5, .scalars = 3, .run = run_recur};
static const bdl_op RECUR_BACKWARD = {
    .name = "recur_backward", .outputs = 1, .inputs = 8, .scalars = 3, .run = run_recur_backward};

const bdl_op *const bdl_recurrent_ops[] = {&RECUR, NULL};
const bdl_op *const bdl_recurrent_training_ops[] = {&RECUR_BACKWARD, NULL};
