#include "base/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/context.h"
#include "base/cpus.h"
#include "kernels/sizes.h"

/* Reading the affinity mask is a system call, so its answer serves for this long. */
#define AFFINITY_LIFETIME_NS 100000000

static atomic_int from_environment, quota; /* 0 for none */
static bdl_thread_choice process_choice;
static atomic_int cpus;
static _Atomic int64_t cpus_expire;
static atomic_bool backoff_by_default = true;
static bool lost_openmp_threads;

#ifdef _OPENMP
bool bdl_has_openmp(void) { return true; }
static int openmp_threads(void) { return omp_get_max_threads(); }
/* OpenMP remembers the affinity mask from before OMP_PROC_BIND pinned this thread. */
static int available_cpus(void) { return omp_get_num_procs(); }
/* OpenMP's threads outlive a plugin that starts them, so unloading the plugin must not unmap their code. */
__attribute__((constructor)) static void keep_openmp_loaded(void) {
    bdl_keep_loaded((void (*)(void))omp_get_num_procs);
}
#else
bool bdl_has_openmp(void) { return false; }
static int openmp_threads(void) { return BDL_MAX_THREADS; }
static int available_cpus(void) { return bdl_system_cpus(); }
#endif

/* A child would wait for ever on libgomp's threads, which fork doesn't copy. LLVM's runtime copes alone. */
static void before_fork(void) {
#if defined(_OPENMP) && !defined(__clang__) && __GNUC__ >= 9
    omp_pause_resource_all(omp_pause_soft);
#endif
}

static void in_child(void) {
#if defined(_OPENMP) && !defined(__clang__) && __GNUC__ < 9
    lost_openmp_threads = true; /* this libgomp can't end its threads, so the child does without */
#endif
    cpus_expire = 0;
}

/* Threads that race here store the same values, and the fork handlers may run twice. */
static void initialise(void) {
    static atomic_bool done;
    if (done) return;
    const char *text = getenv("OMP_NUM_THREADS");
    long requested = text ? strtol(text, NULL, 10) : 0;
    from_environment = requested <= 0 ? 0 : requested > BDL_MAX_THREADS ? BDL_MAX_THREADS : (int)requested;
    quota = bdl_cpu_quota("");
    bdl_on_fork(before_fork, in_child);
    done = true;
}

static int automatic_threads(void) {
    if (from_environment) return from_environment;
    int64_t now = bdl_nanoseconds();
    if (now >= cpus_expire) {
        cpus = bdl_smaller(available_cpus(), quota ? bdl_smaller(quota, BDL_MAX_THREADS) : BDL_MAX_THREADS);
        cpus_expire = now + AFFINITY_LIFETIME_NS;
    }
    return cpus;
}

int bdl_get_num_threads(const bdl_context *context) {
    initialise();
    if (context && context->threads) return context->threads;
    if (lost_openmp_threads || (!bdl_has_openmp() && !(context && context->loop))) return 1;
    const bdl_thread_choice *choice = context && context->choice ? context->choice : &process_choice;
    const int chosen = choice->threads, limit = openmp_threads();
    if (!chosen) return bdl_smaller(automatic_threads(), limit);
    return limit < choice->unlimited ? bdl_smaller(chosen, limit) : chosen;
}

void bdl_choose_threads(bdl_thread_choice *choice, int threads) {
    choice->unlimited = openmp_threads();
    choice->threads = threads;
    cpus_expire = 0;
}

void bdl_follow(bdl_context *context, const bdl_thread_choice *choice) { context->choice = choice; }

bdl_status bdl_set_num_threads(bdl_context *context, int threads) {
    if (threads < 0 || threads > BDL_MAX_THREADS)
        return bdl_report(context, BDL_ERROR_VALUE,
                          "the thread count must be from 1 to %d, or 0 for automatic, not %d",
                          BDL_MAX_THREADS, threads);
    if (context) context->threads = threads;
    else bdl_choose_threads(&process_choice, threads);
    return BDL_OK;
}

bdl_status bdl_set_parallel_for(bdl_context *context, bdl_parallel_for loop, void *pool) {
    if (!context)
        return bdl_report(NULL, BDL_ERROR_VALUE, "a host's loop needs a context from bdl_context_new");
    context->loop = loop;
    context->pool = pool;
    context->team = (bdl_team){0};
    return BDL_OK;
}

void bdl_set_backoff(bdl_context *context, int enabled) {
    if (context) context->backoff = enabled ? BDL_BACKOFF_ON : BDL_BACKOFF_OFF;
    else backoff_by_default = enabled;
}

bool bdl_backs_off(const bdl_context *context) {
    if (context->backoff == BDL_BACKOFF_BY_DEFAULT) return backoff_by_default;
    return context->backoff == BDL_BACKOFF_ON;
}

void bdl_run_tasks(bdl_context *context, int count, bdl_task task, void *argument) {
    if (context->loop) {
        context->loop(context->pool, count, task, argument);
        return;
    }
#ifdef _OPENMP
#pragma omp parallel for num_threads(count) schedule(static, 1) if (!lost_openmp_threads)
#endif
    for (int i = 0; i < count; i++) task(argument, i);
}
