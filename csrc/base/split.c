#include "base/split.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "base/context.h"
#include "base/threads.h"
#include "kernels/sizes.h"

enum {
    WORTH_THREADS_NS = 8000, /* a few times the cost of starting and joining a waiting team */
    CHUNK_NS = 40000,        /* a worker takes this much at a time, so that idle ones can take the rest */
    STRETCH_NS = 4000000,    /* a lone thread looks for a cancellation this often */
};

/* A worker starts on its own share, the same from call to call, which its cache may still hold. */
typedef struct {
    _Alignas(BDL_ALIGNMENT) _Atomic int64_t next;
    int64_t end;
    int64_t blocks_done, busy_ns;
} share;

typedef struct {
    const bdl_context *context;
    bdl_body *body;
    void *argument;
    int workers;
    int64_t chunk;
    bool stealing;
    share *shares;
} job;

static bool is_cancelled(const bdl_context *context) { return context->cancellable && context->cancelled; }

static int64_t blocks_within(double limit_ns, int64_t blocks, double nanoseconds) {
    return (int64_t)((double)blocks * (limit_ns / nanoseconds)) + 1;
}

static bool work_alone(const bdl_context *context, int64_t blocks, double nanoseconds, bdl_body *body,
                       void *argument) {
    if (nanoseconds <= STRETCH_NS || !context->cancellable) {
        body(argument, 0, blocks, 0);
        return true;
    }
    const int64_t stretch = blocks_within(STRETCH_NS, blocks, nanoseconds);
    for (int64_t begin = 0; begin < blocks; begin += stretch) {
        if (is_cancelled(context)) return false;
        body(argument, begin, bdl_smaller(begin + stretch, blocks), 0);
    }
    return true;
}

/* A worker's task: its own share, and then, with work stealing, what is left of the others'. */
static void work(void *argument, int worker) {
    const job *job = argument;
    int64_t start = bdl_nanoseconds(), done = 0;
    for (int i = 0; i < (job->stealing ? job->workers : 1); i++) {
        share *from = &job->shares[(worker + i) % job->workers];
        while (from->next < from->end && !is_cancelled(job->context)) {
            const int64_t begin = atomic_fetch_add(&from->next, job->chunk);
            if (begin >= from->end) break;
            int64_t end = from->end - begin < job->chunk ? from->end : begin + job->chunk;
            job->body(job->argument, begin, end, worker);
            done += end - begin;
        }
    }
    job->shares[worker].blocks_done = done;
    job->shares[worker].busy_ns = bdl_nanoseconds() - start;
}

/* How long the quickest worker would have taken alone. */
static double serial_estimate(const job *job, int64_t blocks) {
    double best = 0;
    for (int i = 0; i < job->workers; i++) {
        const share *own = &job->shares[i];
        double pace = own->blocks_done ? (double)own->busy_ns / (double)own->blocks_done : 0;
        if (pace > 0 && (best == 0 || pace < best)) best = pace;
    }
    return best * (double)blocks;
}

bool bdl_is_worth_threads(double nanoseconds) { return nanoseconds >= WORTH_THREADS_NS; }

bool bdl_split(bdl_context *context, int workers, int64_t blocks, double nanoseconds, bdl_body *body,
               void *argument) {
    if (blocks <= 0) return true;
    int64_t start = workers > 1 && blocks > 1 ? bdl_nanoseconds() : 0;
    if (!start || (bdl_team_is_resting(&context->team, start) && bdl_backs_off(context)))
        return work_alone(context, blocks, nanoseconds, body, argument);
    share shares[workers];
    int64_t each = blocks / workers, extra = blocks % workers, begin = 0;
    for (int i = 0; i < workers; i++) {
        atomic_init(&shares[i].next, begin);
        begin += each + (i < extra);
        shares[i].end = begin;
    }
    bool stealing = nanoseconds > 2.0 * CHUNK_NS * workers;
    int64_t chunk = stealing ? blocks_within(CHUNK_NS, blocks, nanoseconds) : each + 1;
    job job = {context, body, argument, workers, chunk, stealing, shares};
    bdl_run_tasks(context, workers, work, &job);
    int64_t done = 0;
    for (int i = 0; i < workers; i++) done += shares[i].blocks_done;
    bdl_team_review(&context->team, start, bdl_nanoseconds(), (int64_t)serial_estimate(&job, done));
    return done == blocks;
}
