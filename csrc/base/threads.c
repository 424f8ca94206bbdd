#define _POSIX_C_SOURCE 200809L
#include "base/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/context.h"
#include "base/cpus.h"
#include "kernels/sizes.h"

/* Reading the affinity mask is a system call, so its answer serves for this long. */
#define AFFINITY_LIFETIME_NS 100000000

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int from_environment, quota; /* 0 for none */
static atomic_int chosen, cpus;
static _Atomic int64_t cpus_expire;
static atomic_int unlimited_openmp_threads; /* OpenMP's count while nothing like threadpoolctl lowers it */

int64_t bdl_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#ifdef _OPENMP
bool bdl_has_openmp(void) { return true; }
static int openmp_threads(void) { return omp_get_max_threads(); }
#else
bool bdl_has_openmp(void) { return false; }
static int openmp_threads(void) { return BDL_MAX_THREADS; }
#endif

/* A child would wait for ever on libgomp's threads, which fork doesn't copy. LLVM's runtime copes alone. */
static void before_fork(void) {
#if defined(_OPENMP) && !defined(__clang__)
    omp_pause_resource_all(omp_pause_soft);
#endif
    cpus_expire = 0;
}

static void initialise(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    long requested = text ? strtol(text, NULL, 10) : 0;
    from_environment = requested <= 0 ? 0 : requested > BDL_MAX_THREADS ? BDL_MAX_THREADS : (int)requested;
    quota = bdl_cpu_quota("");
    unlimited_openmp_threads = BDL_MAX_THREADS;
    pthread_atfork(before_fork, NULL, NULL);
}

static int automatic_threads(void) {
    if (from_environment) return from_environment;
    int64_t now = bdl_nanoseconds();
    if (now >= cpus_expire) {
        cpus =
            bdl_smaller(bdl_available_cpus(), quota ? bdl_smaller(quota, BDL_MAX_THREADS) : BDL_MAX_THREADS);
        cpus_expire = now + AFFINITY_LIFETIME_NS;
    }
    return cpus;
}

int bdl_get_num_threads(const bdl_context *context) {
    pthread_once(&once, initialise);
    if (context && context->threads) return context->threads;
    if (!bdl_has_openmp() && !(context && context->loop)) return 1;
    int threads = chosen, limit = openmp_threads();
    if (!threads) threads = automatic_threads();
    return limit < unlimited_openmp_threads ? bdl_smaller(threads, limit) : threads;
}

bdl_status bdl_set_num_threads(bdl_context *context, int threads) {
    pthread_once(&once, initialise);
    if (threads < 0 || threads > BDL_MAX_THREADS)
        return bdl_report(context, BDL_ERROR_VALUE,
                          "the thread count must be from 1 to %d, or 0 for automatic, not %d",
                          BDL_MAX_THREADS, threads);
    if (context) {
        context->threads = threads;
    } else {
        chosen = threads;
        unlimited_openmp_threads = threads ? openmp_threads() : BDL_MAX_THREADS;
        cpus_expire = 0;
    }
    return BDL_OK;
}

bdl_status bdl_set_parallel_for(bdl_context *context, bdl_parallel_for loop, void *pool) {
    if (!context)
        return bdl_report(NULL, BDL_ERROR_VALUE, "a host's loop needs a context from bdl_context_new");
    context->loop = loop;
    context->pool = pool;
    return BDL_OK;
}

void bdl_run_tasks(bdl_context *context, int count, bdl_task task, void *argument) {
    if (context->loop) {
        context->loop(context->pool, count, task, argument);
        return;
    }
#ifdef _OPENMP
#pragma omp parallel for num_threads(count) schedule(static, 1)
#endif
    for (int i = 0; i < count; i++) task(argument, i);
}
