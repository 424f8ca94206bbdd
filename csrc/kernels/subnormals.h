/* What decays step after step ends in subnormal numbers, and many CPUs take a hundred times as long over
 * those. Such kernels run in the CPU mode that reads and writes them as 0, and then give the thread its own
 * mode back. */
#pragma once

#include "kernels/simd.h"

#if defined(__x86_64__)
typedef uint32_t float_mode;
#define FLUSH_SUBNORMALS (1u << 15 | 1u << 6) /* MXCSR's FTZ and DAZ */
#define GET_MODE(mode) __asm__ volatile("stmxcsr %0" : "=m"(mode))
#define SET_MODE(mode) __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory")
#elif defined(__aarch64__)
typedef uint64_t float_mode;
#define FLUSH_SUBNORMALS (1u << 24) /* FPCR's FZ */
#define GET_MODE(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode))
#define SET_MODE(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory")
#else
typedef int float_mode;
#define FLUSH_SUBNORMALS 0
#define GET_MODE(mode) ((mode) = 0)
#define SET_MODE(mode) (void)(mode)
#endif

INLINE float_mode flush_subnormals(void) {
    float_mode own;
    GET_MODE(own);
    float_mode flushing = own | FLUSH_SUBNORMALS;
    SET_MODE(flushing);
    return own;
}

INLINE void restore_mode(float_mode own) { SET_MODE(own); }
