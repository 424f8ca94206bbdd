/* The formulas of RnnCell, GRU and LSTM, around products with a weight that is packed once for all steps. */
#include "kernels/recurrent.h"

#include "kernels/copy.h"
#include "kernels/lanes.h"
#include "kernels/maths.h"
#include "kernels/subnormals.h" /* gradients, and the states of idle units, vanish over the steps */
#include "kernels/gemm/tile.h"

INLINE real *panel_of(const bdl_recurrence *job, int gate, int64_t column) {
    return (real *)job->panels + (gate * job->stride + column) * job->size;
}

void KERNEL(pack_gate)(const bdl_recurrence *job, int gate, bool backward) {
    const int64_t size = job->size;
    const real *block = (const real *)job->weight + gate * size * size;
    for (int64_t column = 0; column < size; column += TILE_COLUMNS) {
        const int64_t width = bdl_smaller(size - column, TILE_COLUMNS);
        real *panel = panel_of(job, gate, column);
        if (width < TILE_COLUMNS) memset(panel, 0, (size_t)size * TILE_COLUMNS * sizeof(real));
        if (!backward)
            KERNEL(transpose)(size, width, panel, TILE_COLUMNS, block + column * size, size, false);
        for (int64_t k = 0; backward && k < size; k++)
            memcpy(panel + k * TILE_COLUMNS, block + k * size + column, (size_t)width * sizeof(real));
    }
    for (int64_t k = 0; gate == 0 && k < size; k++) job->offsets[k] = k * TILE_COLUMNS;
}

/* Some rows at one step. A plane is scratch with a padded row for each, so it takes whole vectors.
 * A block goes by value, so that the compiler knows that no store changes it. */
typedef struct {
    bdl_recurrence job;
    int64_t first_row, rows, step, direction;
    real *gate[BDL_LSTM], *h, *c, *spare, *masked;
} block;

INLINE block open_block(const bdl_recurrence *job, int64_t first_row, int64_t rows, real *scratch) {
    const int64_t plane = rows * job->stride;
    memset(scratch, 0, (size_t)plane * BDL_RECURRENT_PLANES * sizeof(real));
    real *gates = scratch + 4 * plane;
    return (block){*job,
                   first_row,
                   rows,
                   0,
                   1,
                   {gates, gates + plane, gates + 2 * plane, gates + 3 * plane},
                   scratch,
                   scratch + plane,
                   scratch + 2 * plane,
                   scratch + 3 * plane};
}

/* Visits each vector of a plane: it starts at `at`, which is unit `unit` of the batch's row `row`. */
#define EACH_VECTOR(b)                                                                                       \
    for (int64_t row = (b).first_row, start = 0; row < (b).first_row + (b).rows;                          \
         row++, start += (b).job.stride)                                                                   \
        for (int64_t unit = 0, at = start, lanes; (lanes = bdl_smaller((b).job.size - unit, LANES)) > 0;   \
             unit += LANES, at += LANES)

/* A row's place at this step. It prefetches the next step's too: a step reads a little of many rows, which
 * the CPU can't foresee. */
INLINE real *at_step(const block b, real *start, int64_t row, int64_t width) {
    real *at = start + (row * b.job.steps + b.step) * width;
    __builtin_prefetch((const void *)((uintptr_t)at + (uintptr_t)(b.direction * width) * sizeof(real)), 0, 2);
    return at;
}

/* The visited vector's place in a tensor of shape (N, H), (N, T, H) or (N, T, G * H). */
#define OF_ROW(b, tensor) ((real *)(b).job.tensor + row * (b).job.size + unit)
#define OF_STEP(b, tensor) at_step(b, (real *)(b).job.tensor + unit, row, (b).job.size)
#define OF_GATE(b, tensor, gate)                                                                             \
    at_step(b, (real *)(b).job.tensor + (gate) * (b).job.size + unit, row, (b).job.gates * (b).job.size)
#define NOISE(b, gate) load_lanes(OF_ROW(b, noise) + (gate) * (b).job.rows * (b).job.size, lanes)
#define EARLIER(b, tensor, first)                                                                            \
    load_lanes((b).step ? OF_STEP(b, tensor) - (b).job.size : OF_ROW(b, first), lanes)

/* out += state times the transpose of the gate's weight, for one row. Packing would not repay itself. */
static void add_dot_products(const bdl_recurrence job, real *out, const real *state, int gate) {
    enum { TOGETHER = LANES < 4 ? LANES : 4 };
    const int64_t size = job.size, whole = size - size % LANES;
    const real *weight = (const real *)job.weight + gate * size * size;
    for (int64_t unit = 0; unit < size; unit += LANES) {
        vec dots[LANES];
        for (int first = 0; first < LANES; first += TOGETHER) {
            const real *row[TOGETHER];
            vec sum[TOGETHER] = {{0}};
            UNROLL for (int i = 0; i < TOGETHER; i++)
                row[i] = weight + bdl_smaller(unit + first + i, size - 1) * size;
            for (int64_t k = 0; k < whole; k += LANES)
                UNROLL for (int i = 0; i < TOGETHER; i++)
                    sum[i] = mul_add(load(row[i] + k), load(state + k), sum[i]);
            if (whole < size)
                UNROLL for (int i = 0; i < TOGETHER; i++)
                    sum[i] = mul_add(load_first(row[i] + whole, size - whole),
                                     load_first(state + whole, size - whole), sum[i]);
            UNROLL for (int i = 0; i < TOGETHER; i++) dots[first + i] = sum[i];
        }
        UNROLL for (int count = LANES / 2; count; count /= 2)
            UNROLL for (int i = 0; i < count; i++)
                dots[i] = even_lanes(dots[2 * i], dots[2 * i + 1]) + odd_lanes(dots[2 * i], dots[2 * i + 1]);
        store(out + unit, load(out + unit) + dots[0]);
    }
}

/* out = beta * out + plane times the gate's weight */
static void multiply_by_gate(const block b, real *out, const real *plane, int gate, double beta) {
    const bdl_recurrence *job = &b.job;
    bdl_product product = {.rows = b.rows, .depth = job->size, .alpha = 1, .beta = beta};
    product.a = (bdl_rows){(void *)plane, job->stride, NULL};
    for (int64_t column = 0; column < job->size; column += TILE_COLUMNS) {
        product.columns = bdl_smaller(bdl_round_up(job->size - column, LANES), TILE_COLUMNS);
        product.out = (bdl_rows){out + column, job->stride, NULL};
        product.b = (bdl_rows){panel_of(job, gate, column), 0, job->offsets};
        KERNEL(multiply)(&product);
    }
}

static void activate(const block b, int activation, real *out, const real *plane) {
#define APPLY(function) EACH_VECTOR(b) store(out + at, function(load(plane + at)))
#define RECTIFY(x) maximum(splat(0), x)
    if (activation == BDL_TANH) APPLY(hyperbolic_tangent);
    else if (activation == BDL_SIGMOID) APPLY(logistic);
    else if (activation == BDL_RELU) APPLY(RECTIFY);
    else APPLY(hard_logistic);
}

/* The gradient times an activation's slope, given the activation's result. */
INLINE vec activation_backward(int activation, vec y, vec gradient) {
    if (activation == BDL_TANH) return gradient * ((1 - y) * (1 + y));
    if (activation == BDL_SIGMOID) return gradient * (y * (1 - y));
    if (activation == BDL_RELU) return choose(less_equal(y, splat(0)), splat(0), gradient);
    return choose(less_equal(y, splat(0)) | less_equal(splat(1), y), splat(0), R(0.2) * gradient);
}

/* ---- Forward ---- */

/* Computes a gate: the activation of the input's share plus the state times the gate's weight. */
static void gate_forward(const block b, int gate, int activation, const real *state) {
    real *value = b.gate[gate];
    if (b.job.noise) {
        EACH_VECTOR(b) store(b.masked + at, load(state + at) * NOISE(b, gate));
        state = b.masked;
    }
    EACH_VECTOR(b) store(value + at, load_lanes(OF_GATE(b, sums, gate), lanes));
    if (b.job.panels) multiply_by_gate(b, value, state, gate, 1);
    else add_dot_products(b.job, value, state, gate);
    activate(b, activation, value, value);
    if (b.job.activated) EACH_VECTOR(b) store_lanes(OF_GATE(b, activated, gate), load(value + at), lanes);
}

#define GATE(number) load(b.gate[number] + at)

static void rnn_step(const block b) {
    gate_forward(b, 0, b.job.activation, b.h);
    EACH_VECTOR(b) store(b.h + at, GATE(0));
}

static void gru_step(const block b) {
    gate_forward(b, 0, b.job.inner_activation, b.h);
    gate_forward(b, 1, b.job.inner_activation, b.h);
    EACH_VECTOR(b) store(b.spare + at, GATE(0) * load(b.h + at));
    gate_forward(b, 2, b.job.activation, b.spare);
    EACH_VECTOR(b) store(b.h + at, mul_add(GATE(1), load(b.h + at), (1 - GATE(1)) * GATE(2)));
}

static void lstm_step(const block b) {
    for (int gate = 0; gate < BDL_LSTM; gate++)
        gate_forward(b, gate, gate == 1 ? b.job.activation : b.job.inner_activation, b.h);
    EACH_VECTOR(b) {
        const vec c = mul_add(GATE(2), load(b.c + at), GATE(0) * GATE(1));
        store(b.c + at, c);
        store_lanes(OF_STEP(b, cells), c, lanes);
    }
    activate(b, b.job.activation, b.h, b.c);
    EACH_VECTOR(b) store(b.h + at, GATE(3) * load(b.h + at));
}

typedef void step_function(const block b);

INLINE step_function *step_of_cell(int gates) {
    return gates == BDL_LSTM ? lstm_step : gates == BDL_GRU ? gru_step : rnn_step;
}

void KERNEL(recur)(const bdl_recurrence *job, int64_t first_row, int64_t rows, void *scratch) {
    const float_mode own = flush_subnormals();
    block b = open_block(job, first_row, rows, scratch);
    EACH_VECTOR(b) {
        store(b.h + at, load_lanes(OF_ROW(b, first_h), lanes));
        if (job->gates == BDL_LSTM) store(b.c + at, load_lanes(OF_ROW(b, first_c), lanes));
    }
    for (; b.step < job->steps; b.step++) {
        if (job->cancelled && *job->cancelled) {
            *job->stopped = true;
            break;
        }
        step_of_cell(job->gates)(b);
        EACH_VECTOR(b) store_lanes(OF_STEP(b, y), load(b.h + at), lanes);
    }
    restore_mode(own);
}

/* ---- Backward: h and c hold the gradients that later steps send, and a gate's plane that of its sum ---- */

#define VALUE(gate) load_lanes(OF_GATE(b, activated, gate), lanes)
#define GRAD_H (load(b.h + at) + load_lanes(OF_STEP(b, grad_y), lanes))

/* Gives a gate's gradient to the input, and adds it to that of the state which the gate saw. */
static void gate_backward(const block b, int gate, real *grad_state) {
    /* The products that read these keep subnormals, and so must not meet any. */
    const vec negligible = splat(SMALLEST_NORMAL * TWO_TO(MANTISSA_BITS + 4));
    EACH_VECTOR(b) {
        const vec kept = choose(less(absolute(GATE(gate)), negligible), splat(0), GATE(gate));
        store_lanes(OF_GATE(b, sums, gate), kept, lanes);
    }
    const bool masks = b.job.noise;
    multiply_by_gate(b, masks ? b.masked : grad_state, b.gate[gate], gate, !masks);
    if (masks)
        EACH_VECTOR(b)
        store(grad_state + at, mul_add(load(b.masked + at), NOISE(b, gate), load(grad_state + at)));
}

static void rnn_step_backward(const block b) {
    EACH_VECTOR(b) {
        store(b.gate[0] + at, activation_backward(b.job.activation, VALUE(0), GRAD_H));
        store(b.h + at, splat(0));
    }
    gate_backward(b, 0, b.h);
}

static void gru_step_backward(const block b) {
    const int activation = b.job.activation, inner = b.job.inner_activation;
    EACH_VECTOR(b) {
        const vec grad_h = GRAD_H, update = VALUE(1), candidate = VALUE(2);
        store(b.gate[1] + at,
              activation_backward(inner, update, grad_h * (EARLIER(b, y, first_h) - candidate)));
        store(b.gate[2] + at, activation_backward(activation, candidate, grad_h * (1 - update)));
        store(b.h + at, grad_h * update);
        store(b.spare + at, splat(0));
    }
    gate_backward(b, 2, b.spare);
    EACH_VECTOR(b) {
        const vec grad_reset_h = load(b.spare + at), reset = VALUE(0);
        store(b.gate[0] + at, activation_backward(inner, reset, grad_reset_h * EARLIER(b, y, first_h)));
        store(b.h + at, mul_add(grad_reset_h, reset, load(b.h + at)));
    }
    gate_backward(b, 0, b.h);
    gate_backward(b, 1, b.h);
}

static void lstm_step_backward(const block b) {
    const int activation = b.job.activation, inner = b.job.inner_activation;
    EACH_VECTOR(b) store(b.spare + at, load_lanes(OF_STEP(b, cells), lanes));
    activate(b, activation, b.spare, b.spare);
    EACH_VECTOR(b) {
        const vec input = VALUE(0);
        const vec candidate = VALUE(1);
        const vec forget = VALUE(2);
        const vec output = VALUE(3);
        const vec grad_h = GRAD_H, squashed = load(b.spare + at);
        const vec grad_c = load(b.c + at) + activation_backward(activation, squashed, grad_h * output);
        store(b.gate[0] + at, activation_backward(inner, input, grad_c * candidate));
        store(b.gate[1] + at, activation_backward(activation, candidate, grad_c * input));
        store(b.gate[2] + at, activation_backward(inner, forget, grad_c * EARLIER(b, cells, first_c)));
        store(b.gate[3] + at, activation_backward(inner, output, grad_h * squashed));
        store(b.c + at, grad_c * forget);
        store(b.h + at, splat(0));
    }
    for (int gate = 0; gate < BDL_LSTM; gate++) gate_backward(b, gate, b.h);
}

INLINE step_function *backward_step_of_cell(int gates) {
    return gates == BDL_LSTM ? lstm_step_backward : gates == BDL_GRU ? gru_step_backward : rnn_step_backward;
}

void KERNEL(recur_backward)(const bdl_recurrence *job, int64_t first_row, int64_t rows, void *scratch) {
    const float_mode own = flush_subnormals();
    block b = open_block(job, first_row, rows, scratch);
    for (b.step = job->steps, b.direction = -1; b.step--;)
        backward_step_of_cell(job->gates)(b);
    restore_mode(own);
}
