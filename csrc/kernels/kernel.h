/* What callers see of the kernels. Every .c file in this folder is compiled once for each instruction set
 * and float type; KERNEL(name) in simd.h gives each copy its own symbol. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BDL_MAX_OPERANDS 12

/* `rows` runs of `count` adjacent elements in each operand. Outputs come first. */
typedef struct bdl_span {
    int64_t rows, count;
    char *data[BDL_MAX_OPERANDS];
    int64_t row_stride[BDL_MAX_OPERANDS]; /* bytes */
    unsigned repeated;                    /* bit i: operand i has one element a row, which stands for all */
    bool prefetch;                        /* the operands are not in the cache: ask for them early */
    bool stream;                          /* the outputs would not stay in the cache: write past it */
    const double *scalar;
    double *total; /* where a reduction accumulates */
} bdl_span;

typedef void bdl_span_kernel(const bdl_span *span);

/* BDL_DECLARE_KERNEL declares every copy of a kernel; BDL_VARIANTS lists them by [instruction set][type]. */
#if defined(__x86_64__)
#define BDL_ISA_COUNT 3
#define BDL_DECLARE_KERNEL(type, name)                                                                       \
    type bdl_##name##_baseline_32, bdl_##name##_baseline_64, bdl_##name##_avx2_32, bdl_##name##_avx2_64,     \
        bdl_##name##_avx512_32, bdl_##name##_avx512_64
#define BDL_VARIANTS(name)                                                                                   \
    {{bdl_##name##_baseline_32, bdl_##name##_baseline_64},                                                   \
     {bdl_##name##_avx2_32, bdl_##name##_avx2_64},                                                           \
     {bdl_##name##_avx512_32, bdl_##name##_avx512_64}}
#else
#define BDL_ISA_COUNT 1
#define BDL_DECLARE_KERNEL(type, name) type bdl_##name##_baseline_32, bdl_##name##_baseline_64
#define BDL_VARIANTS(name) {{bdl_##name##_baseline_32, bdl_##name##_baseline_64}}
#endif
