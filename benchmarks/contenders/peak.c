/* The most float32 multiply-adds that the cores can do: independent chains that touch no memory. */
#include <stdint.h>

typedef float vec __attribute__((vector_size(VECTOR_BYTES)));
enum { CHAINS = 12 };
volatile float sink, factor = 0.5f;

/* Does about this many operations, shared among the threads. */
void multiply_and_add(int64_t operations) {
#pragma omp parallel
    {
        const vec half = factor - (vec){0};
        vec chain[CHAINS];
        for (int i = 0; i < CHAINS; i++) chain[i] = half + (float)i;
#pragma omp for schedule(static) nowait
        for (int64_t turn = 0; turn < operations / (CHAINS * VECTOR_BYTES / 2); turn++)
            for (int i = 0; i < CHAINS; i++) chain[i] = chain[i] * half + half;
        for (int i = 1; i < CHAINS; i++) chain[0] += chain[i];
        for (int lane = 0; lane < VECTOR_BYTES / 4; lane++) sink = chain[0][lane];
    }
}
