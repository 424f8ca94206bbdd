/* The memory limit: plain loops that move bytes and compute next to nothing. Built with -march=native. */
#include <stdint.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define STREAM(to, value) _mm512_stream_ps((float *)(to), value)
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#define STREAM(to, value) _mm256_stream_ps((float *)(to), value)
#else
#define VECTOR_BYTES 16
#define STREAM(to, value) (*(to) = (value))
#endif

typedef float vec __attribute__((vector_size(VECTOR_BYTES)));
volatile float sink;

/* The buffers, each of `bytes`, are those read, then those written, then those updated in place. */
void move_bytes(vec *const *buffer, int64_t bytes, int reads, int writes, int updates, int past_cache) {
#pragma omp parallel
    {
        vec sum[4] = {{0}};
#pragma omp for schedule(static) nowait
        for (int64_t i = 0; i < bytes / VECTOR_BYTES; i += 4) {
            for (int b = 0; b < reads; b++)
                for (int j = 0; j < 4; j++) sum[j] += buffer[b][i + j];
            for (int b = reads; b < reads + writes; b++)
                for (int j = 0; j < 4; j++) {
                    if (past_cache) STREAM(&buffer[b][i + j], sum[j]);
                    else buffer[b][i + j] = sum[j];
                }
            for (int b = reads + writes; b < reads + writes + updates; b++)
                for (int j = 0; j < 4; j++) buffer[b][i + j] += 1;
        }
        for (int lane = 0; lane < VECTOR_BYTES / 4; lane++) sink = (sum[0] + sum[1] + sum[2] + sum[3])[lane];
    }
}
