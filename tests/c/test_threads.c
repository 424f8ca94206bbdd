/* Thread counts, the host's loop, and callers on several threads. */
#include <pthread.h>

#include "base/context.h"
#include "check.h"

enum { SIZE = 160, CALLERS = 3 };

typedef struct {
    bdl_context *context;
    const bdl_view *x, *square;
    double total;
    bool succeeded;
} job;

static job new_job(bdl_context *context) {
    return (job){context, matrix(SIZE, SIZE), matrix(SIZE, SIZE), 0, false};
}

static void *compute(void *argument) {
    job *work = argument;
    bdl_context *context = work->context;
    bdl_generator generator;
    work->succeeded = bdl_seed(context, &generator, BDL_STREAM_FAST, 3) == BDL_OK &&
                      bdl_randn(context, work->x, 0, 1, &generator) == BDL_OK &&
                      bdl_tanh(context, work->x, work->x) == BDL_OK &&
                      bdl_addmm(context, work->square, 0, 1, work->x, work->x) == BDL_OK &&
                      bdl_sum(context, &work->total, work->square) == BDL_OK;
    bdl_exp(context, work->x, NULL); /* leaves a message for this thread alone */
    return NULL;
}

static bool agrees(const job *a, const job *b) {
    return a->succeeded && b->succeeded && a->total == b->total && same_bits(a->square, b->square);
}

/* Tasks may run in any order, and one after another. */
static void backwards_loop(void *pool, int count, bdl_task task, void *argument) {
    *(int *)pool = count;
    while (count--) task(argument, count);
}

/* Whether a large operation reaches the host's loop. */
static bool uses_the_pool(bdl_context *context, int *tasks) {
    job work = new_job(context);
    *tasks = 0;
    compute(&work);
    return work.succeeded && *tasks > 0;
}

/* The team's record gets a made-up loss, so that no clock decides the test. */
static void test_backing_off(void) {
    const int64_t second = 1000000000, later = bdl_nanoseconds() + 3600 * second;
    int tasks;
    bdl_context *late = bdl_context_new(), *fresh = bdl_context_new();
    for (int i = 0; i < 2; i++) {
        bdl_context *context = i ? fresh : late;
        OK(bdl_set_num_threads(context, 2));
        OK(bdl_set_parallel_for(context, backwards_loop, &tasks));
    }
    bdl_team_review(&late->team, later - second / 100, later, 0);
    CHECK(!bdl_team_is_resting(&late->team, later));
    bdl_team_review(&late->team, later - second, later, 0);
    CHECK(bdl_team_is_resting(&late->team, later) && !bdl_team_is_resting(&late->team, later + second));

    bdl_set_backoff(NULL, 1);
    CHECK(!uses_the_pool(late, &tasks) && uses_the_pool(fresh, &tasks));
    bdl_set_backoff(late, 0);
    CHECK(uses_the_pool(late, &tasks));
    bdl_set_backoff(NULL, 0);
    bdl_set_backoff(late, 1);
    bdl_team_review(&late->team, later - second, later, 0);
    CHECK(!uses_the_pool(late, &tasks));
    OK(bdl_set_parallel_for(late, backwards_loop, &tasks)); /* a new pool has a clean record */
    CHECK(uses_the_pool(late, &tasks));
    bdl_context_free(late);
    bdl_context_free(fresh);
}

void test_threads(void) {
    test_backing_off();
    heap counts = {0};
    bdl_context *context = context_on(&counts);
    job serial = new_job(context), parallel = new_job(context), hosted = new_job(context);
    OK(bdl_set_num_threads(context, 1));
    compute(&serial);
    OK(bdl_set_num_threads(context, 3));
    compute(&parallel);
    CHECK(bdl_get_num_threads(context) == 3 && agrees(&serial, &parallel));

    int tasks = 0;
    OK(bdl_set_num_threads(context, 5));
    OK(bdl_set_parallel_for(context, backwards_loop, &tasks));
    compute(&hosted);
    CHECK(tasks == 5 && agrees(&serial, &hosted));
    const int requests = counts.requests;
    compute(&hosted);
    CHECK(counts.requests == requests);
    bdl_context_free(context);

    FAILS(bdl_set_parallel_for(NULL, backwards_loop, NULL), BDL_ERROR_VALUE, "needs a context");
    FAILS(bdl_set_num_threads(NULL, -1), BDL_ERROR_VALUE, "thread count");
    pthread_t threads[CALLERS];
    job jobs[CALLERS];
    for (int i = 0; i < CALLERS; i++) jobs[i] = new_job(NULL);
    for (int i = 0; i < CALLERS; i++) CHECK(pthread_create(&threads[i], NULL, compute, &jobs[i]) == 0);
    for (int i = 0; i < CALLERS; i++) CHECK(pthread_join(threads[i], NULL) == 0 && agrees(&serial, &jobs[i]));
    CHECK(strstr(bdl_error_message(NULL), "thread count") != NULL);
}
