/* Turns a formula on vectors into a kernel on spans. Tails go through the same formula as whole vectors,
 * so an element's result never depends on where it lies.
 *
 *     MAP_KERNEL(addcmul, 1, 3, 1) { out[0] = in[0] + k[0] * in[1] * in[2]; }
 *     SUM_KERNEL(dot, 2, 0) { return in[0] * in[1]; }
 *
 * The counts are of outputs, inputs and scalars; k holds the scalars in every lane. */
#pragma once

#include "kernels/simd.h"

#define MAYBE_UNUSED __attribute__((unused))

typedef void map_formula(vec *out, const vec *in, const vec *k);
typedef vec term_formula(const vec *in, const vec *k);

/* One row of an input. A repeated one reads the same vector at every index, which spares loops a branch. */
typedef struct {
    const real *data;
    int64_t index_mask;
} source;

INLINE source open_row(const bdl_span *span, int operand, int64_t row, vec *broadcast) {
    const char *data = span->data[operand] + row * span->row_stride[operand];
    if (!(span->repeated >> operand & 1)) return (source){(const real *)data, -1};
    real value;
    memcpy(&value, data, sizeof value);
    *broadcast = splat(value);
    return (source){(const real *)broadcast, 0};
}

INLINE vec read_row(source from, int64_t index, int64_t lanes) {
    return load_lanes(from.data + (index & from.index_mask), lanes);
}

INLINE real *output_row(const bdl_span *span, int operand, int64_t row) {
    return (real *)(span->data[operand] + row * span->row_stride[operand]);
}

INLINE bool is_aligned(const void *address) { return (uintptr_t)address % VECTOR_BYTES == 0; }

typedef struct {
    int outputs, inputs;
    real *to[BDL_MAX_OPERANDS];
    source from[BDL_MAX_OPERANDS];
    bool prefetch, stream;
} map_row;

INLINE void open_map_row(map_row *opened, const bdl_span *span, int outputs, int inputs, int64_t row,
                         vec *broadcast) {
    opened->outputs = outputs;
    opened->inputs = inputs;
    opened->prefetch = span->prefetch;
    opened->stream = span->stream;
    UNROLL for (int i = 0; i < outputs; i++) {
        opened->to[i] = output_row(span, i, row);
        opened->stream &= is_aligned(opened->to[i]);
    }
    UNROLL for (int i = 0; i < inputs; i++) opened->from[i] = open_row(span, outputs + i, row, &broadcast[i]);
}

INLINE void read_inputs(vec *in, const map_row *row, int64_t index, int64_t lanes) {
    UNROLL for (int i = 0; i < row->inputs; i++) in[i] = read_row(row->from[i], index, lanes);
}

/* Prefetches by hand, since the hardware's prefetcher stops at each page. */
INLINE void prefetch_ahead(const real *at) {
    enum { DISTANCE = 1024 };
    __builtin_prefetch((const void *)((uintptr_t)at + DISTANCE));
}

INLINE void prefetch_operands(const map_row *row, int64_t index) {
    if (!row->prefetch) return;
    UNROLL for (int i = 0; i < row->inputs; i++)
        prefetch_ahead(row->from[i].data + (index & row->from[i].index_mask));
    UNROLL for (int i = 0; i < row->outputs; i++) if (!row->stream) prefetch_ahead(row->to[i] + index);
}

INLINE void write_outputs(const map_row *row, const vec *out, int64_t index, int64_t lanes) {
    UNROLL for (int i = 0; i < row->outputs; i++) {
        if (row->stream && lanes == LANES) store_streaming(row->to[i] + index, out[i]);
        else store_lanes(row->to[i] + index, out[i], lanes);
    }
    if (lanes == LANES) prefetch_operands(row, index);
}

INLINE void map_vector(const map_row *row, const vec *k, map_formula *formula, int64_t index, int64_t lanes) {
    vec in[BDL_MAX_OPERANDS], out[BDL_MAX_OPERANDS];
    read_inputs(in, row, index, lanes);
    formula(out, in, k);
    write_outputs(row, out, index, lanes);
}

/* Stores of half a cache line are slow when they go to several lines by turns. */
#define PAIRS_STORES (VECTOR_BYTES == 32)

INLINE void map_pair(const map_row *row, const vec *k, map_formula *formula, int64_t index) {
    vec in[BDL_MAX_OPERANDS], out[2][BDL_MAX_OPERANDS];
    UNROLL for (int v = 0; v < 2; v++) {
        read_inputs(in, row, index + v * LANES, LANES);
        formula(out[v], in, k);
    }
    UNROLL for (int i = 0; i < row->outputs; i++) {
        real *to = row->to[i] + index;
        if (row->stream) {
            store_streaming(to, out[0][i]);
            store_streaming(to + LANES, out[1][i]);
        } else {
            store(to, out[0][i]);
            store(to + LANES, out[1][i]);
        }
    }
    prefetch_operands(row, index);
}

INLINE void map_span(const bdl_span *span, int outputs, int inputs, const vec *k, map_formula *formula) {
    const int64_t count = span->count, rest = count & (LANES - 1);
    for (int64_t number = 0; number < span->rows; number++) {
        map_row row;
        vec broadcast[BDL_MAX_OPERANDS];
        open_map_row(&row, span, outputs, inputs, number, broadcast);
        int64_t index = 0;
        for (; PAIRS_STORES && outputs > 1 && index + 2 * LANES <= count; index += 2 * LANES)
            map_pair(&row, k, formula, index);
        for (; index < count - rest; index += LANES) map_vector(&row, k, formula, index, LANES);
        if (rest) map_vector(&row, k, formula, count - rest, rest);
    }
}

/* A long formula is one chain of dependent instructions, and the CPU can't look far enough ahead to overlap
 * two of them. Cut in two, with each half run over several vectors in turn, more of it overlaps.
 * `first` makes CARRIED vectors of the inputs; `second` gets those, followed by the inputs. */
enum { CARRIED = 3, STAGE_VECTORS = 8 };

INLINE void map_stages(const map_row *row, const vec *k, map_formula *first, map_formula *second,
                       int64_t index, int64_t vectors, int64_t lanes) {
    vec carried[STAGE_VECTORS][CARRIED], in[CARRIED + BDL_MAX_OPERANDS], out[BDL_MAX_OPERANDS];
    _Pragma("GCC unroll 1") for (int64_t v = 0; v < vectors; v++) {
        read_inputs(in, row, index + v * LANES, lanes);
        first(carried[v], in, k);
    }
    _Pragma("GCC unroll 1") for (int64_t v = 0; v < vectors; v++) {
        UNROLL for (int i = 0; i < CARRIED; i++) in[i] = carried[v][i];
        read_inputs(in + CARRIED, row, index + v * LANES, lanes);
        second(out, in, k);
        write_outputs(row, out, index + v * LANES, lanes);
    }
}

INLINE void map_span_in_stages(const bdl_span *span, int outputs, int inputs, const vec *k,
                               map_formula *first, map_formula *second) {
    const int64_t count = span->count, rest = count & (LANES - 1);
    for (int64_t number = 0; number < span->rows; number++) {
        map_row row;
        vec broadcast[BDL_MAX_OPERANDS];
        open_map_row(&row, span, outputs, inputs, number, broadcast);
        for (int64_t index = 0; index < count - rest; index += STAGE_VECTORS * LANES) {
            int64_t left = (count - index) / LANES;
            map_stages(&row, k, first, second, index, left < STAGE_VECTORS ? left : STAGE_VECTORS, LANES);
        }
        if (rest) map_stages(&row, k, first, second, count - rest, 1, rest);
    }
}

INLINE vec sum_vector(const source *from, int inputs, const vec *k, term_formula *formula, int64_t index,
                      int64_t lanes) {
    vec in[BDL_MAX_OPERANDS];
    UNROLL for (int i = 0; i < inputs; i++) in[i] = read_row(from[i], index, lanes);
    return formula(in, k);
}

/* Terms are added in fours in their own type, and from there in double. */
INLINE void sum_span(const bdl_span *span, int inputs, const vec *k, term_formula *formula) {
    const int64_t count = span->count;
    wide_vec total = {0};
    for (int64_t row = 0; row < span->rows; row++) {
        source from[BDL_MAX_OPERANDS];
        vec broadcast[BDL_MAX_OPERANDS];
        UNROLL for (int i = 0; i < inputs; i++) from[i] = open_row(span, i, row, &broadcast[i]);
        /* Four far-apart runs keep more of memory's reads in flight than one. */
        const int64_t quarter = count / (4 * LANES) * LANES;
        for (int64_t index = 0; index < quarter; index += LANES) {
            vec term[4];
            UNROLL for (int i = 0; i < 4; i++)
                term[i] = sum_vector(from, inputs, k, formula, index + i * quarter, LANES);
            total = add_widened(total, (term[0] + term[1]) + (term[2] + term[3]));
        }
        for (int64_t index = 4 * quarter; index < count; index += LANES) {
            int64_t lanes = count - index < LANES ? count - index : LANES;
            vec term = sum_vector(from, inputs, k, formula, index, lanes);
            total = add_widened(total, choose(first_lanes(lanes), term, splat(0)));
        }
    }
    *span->total += sum_wide_lanes(total);
}

#define SPLAT_SCALARS(k, span, count)                                                                        \
    vec k[(count) + 1] = {{0}};                                                                              \
    UNROLL for (int i = 0; i < (count); i++) k[i] = splat((real)(span)->scalar[i])

#define MAP_FORMULA(name) INLINE void name(vec *out, MAYBE_UNUSED const vec *in, MAYBE_UNUSED const vec *k)

#define MAP_KERNEL(name, outputs, inputs, scalars)                                                           \
    MAP_FORMULA(name##_formula);                                                                             \
    void KERNEL(name)(const bdl_span *span) {                                                                \
        SPLAT_SCALARS(k, span, scalars);                                                                     \
        map_span(span, outputs, inputs, k, name##_formula);                                                  \
    }                                                                                                        \
    MAP_FORMULA(name##_formula)

#define SUM_KERNEL(name, inputs, scalars)                                                                    \
    INLINE vec name##_formula(const vec *in, const vec *k);                                                  \
    void KERNEL(name)(const bdl_span *span) {                                                                \
        SPLAT_SCALARS(k, span, scalars);                                                                     \
        sum_span(span, inputs, k, name##_formula);                                                           \
    }                                                                                                        \
    INLINE vec name##_formula(const vec *in, MAYBE_UNUSED const vec *k)
