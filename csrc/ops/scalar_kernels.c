#include "ops/scalar_kernels.h"

#include <stddef.h>

#define ROW(type, operand) ((type *)(span->data[operand] + row * span->row_stride[operand]))
#define STEP(operand) (!(span->repeated >> (operand) & 1))

#define BINARY_KERNEL(name, type, formula)                                                                   \
    static void name(const bdl_span *span) {                                                                 \
        const int64_t count = span->count, a_step = STEP(1), b_step = STEP(2);                               \
        for (int64_t row = 0; row < span->rows; row++) {                                                     \
            type *out = ROW(type, 0);                                                                        \
            const type *first = ROW(type, 1), *second = ROW(type, 2);                                        \
            for (int64_t i = 0; i < count; i++) {                                                            \
                type a = first[i * a_step], b = second[i * b_step];                                          \
                out[i] = (type)(formula);                                                                    \
            }                                                                                                \
        }                                                                                                    \
    }

#define INTEGER_KERNELS(name, formula)                                                                       \
    BINARY_KERNEL(name##_32, int32_t, formula)                                                               \
    BINARY_KERNEL(name##_64, int64_t, formula)                                                               \
    bdl_span_kernel *const name[2] = {name##_32, name##_64}

INTEGER_KERNELS(bdl_integer_add, (uint64_t)a + (uint64_t)b);
INTEGER_KERNELS(bdl_integer_sub, (uint64_t)a - (uint64_t)b);
INTEGER_KERNELS(bdl_integer_cmul, (uint64_t)a *(uint64_t)b);
/* The CPU traps on MIN / -1, and on a 0 that another thread wrote after the check. */
INTEGER_KERNELS(bdl_integer_cdiv, b == -1 || b == 0 ? (uint64_t)a * (uint64_t)b : (uint64_t)(a / b));

#define COUNT_ZEROS(name, type)                                                                              \
    static void name(const bdl_span *span) {                                                                 \
        int64_t zeros = 0;                                                                                   \
        for (int64_t row = 0; row < span->rows; row++)                                                       \
            for (int64_t i = 0; i < span->count; i++) zeros += ROW(type, 0)[i * STEP(0)] == 0;               \
        *span->total += (double)zeros;                                                                       \
    }

COUNT_ZEROS(count_zeros_32, int32_t)
COUNT_ZEROS(count_zeros_64, int64_t)
bdl_span_kernel *const bdl_integer_count_zeros[2] = {count_zeros_32, count_zeros_64};

/* Converts to an integer as the JVM does. In C, a value out of range would be undefined. */
static int64_t saturate(double x, int64_t largest) {
    return x != x                     ? 0
           : x >= (double)largest     ? largest
           : x < -(double)largest - 1 ? -largest - 1
                                      : (int64_t)x;
}

#define CONVERSION(name, to_type, from_type, formula)                                                        \
    static void name(const bdl_span *span) {                                                                 \
        const int64_t count = span->count, step = STEP(1);                                                   \
        for (int64_t row = 0; row < span->rows; row++) {                                                     \
            to_type *out = ROW(to_type, 0);                                                                  \
            const from_type *in = ROW(from_type, 1);                                                         \
            for (int64_t i = 0; i < count; i++) {                                                            \
                from_type x = step ? in[i] : in[0];                                                          \
                out[i] = (to_type)(formula);                                                                 \
            }                                                                                                \
        }                                                                                                    \
    }

CONVERSION(f32_from_f64, float, double, x)
CONVERSION(f32_from_i32, float, int32_t, x)
CONVERSION(f32_from_i64, float, int64_t, x)
CONVERSION(f64_from_f32, double, float, x)
CONVERSION(f64_from_i32, double, int32_t, x)
CONVERSION(f64_from_i64, double, int64_t, x)
CONVERSION(i32_from_f32, int32_t, float, saturate(x, INT32_MAX))
CONVERSION(i32_from_f64, int32_t, double, saturate(x, INT32_MAX))
CONVERSION(i32_from_i64, int32_t, int64_t, x)
CONVERSION(i64_from_f32, int64_t, float, saturate(x, INT64_MAX))
CONVERSION(i64_from_f64, int64_t, double, saturate(x, INT64_MAX))
CONVERSION(i64_from_i32, int64_t, int32_t, x)
CONVERSION(f32_from_u8, float, uint8_t, x)
CONVERSION(f64_from_u8, double, uint8_t, x)
CONVERSION(i32_from_u8, int32_t, uint8_t, x)
CONVERSION(i64_from_u8, int64_t, uint8_t, x)

bdl_span_kernel *const bdl_convert[4][5] = {
    {NULL, f32_from_f64, f32_from_i32, f32_from_i64, f32_from_u8},
    {f64_from_f32, NULL, f64_from_i32, f64_from_i64, f64_from_u8},
    {i32_from_f32, i32_from_f64, NULL, i32_from_i64, i32_from_u8},
    {i64_from_f32, i64_from_f64, i64_from_i32, NULL, i64_from_u8},
};
