/* The ops of kernels/comparison.h. Those that serve indices take integers too. */
#include "kernels/comparison.h"

#include "kernels/sizes.h"
#include "ops/op.h"

/* In the formula, IN(1) is the first input's element. */
#define ROW(operand) ((element *)(span->data[operand] + row * span->row_stride[operand]))
#define IN(operand) ROW(operand)[span->repeated >> (operand) & 1 ? 0 : i]
#define INTEGER_KERNEL(name, type, formula)                                                                  \
    static void name(const bdl_span *given) {                                                                \
        typedef type element;                                                                                \
        const bdl_span copy = *given, *span = &copy; /* which no store can change */                         \
        for (int64_t row = 0; row < span->rows; row++)                                                       \
            for (int64_t i = 0; i < span->count; i++) ROW(0)[i] = (element)(formula);                        \
    }

#define ANY_TYPE_OP(NAME, id, input_count, integer_formula)                                                  \
    INTEGER_KERNEL(id##_int32, int32_t, integer_formula)                                                     \
    INTEGER_KERNEL(id##_int64, int64_t, integer_formula)                                                     \
    static bdl_span_kernel *const id##_integers[2] = {id##_int32, id##_int64};                               \
    static const bdl_op NAME = {.name = #id,                                                                 \
                                .outputs = 1,                                                                \
                                .inputs = input_count,                                                       \
                                .flags = BDL_ELEMENTWISE,                                                    \
                                .run = bdl_run_map,                                                          \
                                .kernel = BDL_VARIANTS(id),                                                  \
                                .integer_kernel = id##_integers}

ANY_TYPE_OP(LESS, less, 2, IN(1) < IN(2));
ANY_TYPE_OP(LESS_EQUAL, less_equal, 2, IN(1) <= IN(2));
ANY_TYPE_OP(EQUAL, equal, 2, IN(1) == IN(2));
ANY_TYPE_OP(NOT_EQUAL, not_equal, 2, IN(1) != IN(2));
ANY_TYPE_OP(WHERE, where, 3, IN(1) ? IN(2) : IN(3));
ANY_TYPE_OP(LARGER, larger, 2, bdl_larger(IN(1), IN(2)));
ANY_TYPE_OP(SMALLER, smaller, 2, bdl_smaller(IN(1), IN(2)));
ANY_TYPE_OP(BETWEEN, between, 3, bdl_smaller(bdl_larger(IN(1), IN(2)), IN(3)));

static const bdl_op SIGN = BDL_MAP_OP(sign, 1, 1, 0, 0);
static const bdl_op FLOOR = BDL_MAP_OP(floor, 1, 1, 0, 50);
static const bdl_op CLAIM = BDL_MAP_OP(claim, 2, 3, 0, 0);

const bdl_op *const bdl_comparison_ops[] = {&LESS,    &LESS_EQUAL, &EQUAL, &NOT_EQUAL, &WHERE, &LARGER,
                                            &SMALLER, &BETWEEN,    &SIGN,  &FLOOR,     NULL};
const bdl_op *const bdl_comparison_training_ops[] = {&CLAIM, NULL};
