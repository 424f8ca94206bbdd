/* What a host program controls: where a model lies, its allocator, images as bytes, and cancelling. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "check.h"
#include "model/model.h"

#define MODEL "format2.bdl"
#define FAILS_IN(context, call, status, cause)                                                               \
    CHECK((call) == (status) && strstr(bdl_error_message(context), cause))

enum { ROWS = 5 };

typedef struct {
    bdl_context *context;
    const bdl_model *model;
    bdl_view x, y;
    void *workspace;
    size_t size;
} job;

static job new_job(bdl_context *context, const bdl_model *model) {
    job work = {.context = context, .model = model};
    work.x = bdl_model_input(model, 0, ROWS, NULL), work.y = bdl_model_output(model, 0, ROWS, NULL);
    work.x.data = guarded(bdl_byte_count(&work.x));
    work.y.data = guarded(bdl_byte_count(&work.y));
    for (int at = 0; at < count_of(&work.x); at++) set(&work.x, at, at * 7 % 256);
    OK(bdl_model_workspace_size(context, model, &work.size));
    work.workspace = guarded(work.size);
    return work;
}

static bdl_status run(const job *work) {
    return bdl_model_run(work->context, work->model, &work->y, 1, &work->x, 1, work->workspace, work->size,
                         NULL);
}

static bdl_view expected;

static void expect_from(const bdl_model *model) {
    const job plain = new_job(NULL, model);
    OK(run(&plain));
    expected = plain.y;
}

static bool answers(const job *work) {
    return bdl_fill(NULL, &work->y, NAN) == BDL_OK && run(work) == BDL_OK && same_bits(&work->y, &expected);
}

/* ---- Loading, and the allocator ---- */

static uint8_t *file;
static size_t file_size;

typedef enum { LOAD, LOAD_MEMORY, MAP, BORROW, WAYS } way;

static bdl_status load(bdl_context *context, bdl_model **model, way how) {
    if (how == LOAD || how == MAP)
        return (how == MAP ? bdl_model_map : bdl_model_load)(context, model, fixture(MODEL));
    return (how == BORROW ? bdl_model_borrow : bdl_model_load_memory)(context, model, file, file_size);
}

/* Fails each request in turn, until none does. Returns the bytes that the model holds. */
static size_t test_loading(way how) {
    for (int failing = 2;; failing++) {
        heap counts = {.failing = failing};
        bdl_context *context = context_on(&counts);
        bdl_model *model;
        const bdl_status status = load(context, &model, how);
        const bool starved = counts.requests >= failing;
        CHECK(starved ? status == BDL_ERROR_MEMORY && !model : status == BDL_OK);
        CHECK(!starved || strstr(bdl_error_message(context), "could not get"));
        bdl_context_free(context); /* before its model */
        const size_t held = counts.held;
        if (model) {
            const job work = new_job(NULL, model);
            CHECK(failing > 5 && answers(&work));
        }
        bdl_model_free(model);
        CHECK(counts.held == 0);
        if (!starved) return held;
    }
}

static void test_bad_loading(void) {
    bdl_model *model;
    FAILS(bdl_model_borrow(NULL, &model, file + 8, file_size - 8), BDL_ERROR_VALUE, "not aligned to 64");
    FAILS(bdl_model_borrow(NULL, &model, file, file_size - 8), BDL_ERROR_FORMAT, "but was written with");
    FAILS(bdl_model_borrow(NULL, &model, NULL, 1), BDL_ERROR_VALUE, "model_borrow: bytes is NULL");
    FAILS(bdl_model_map(NULL, NULL, ""), BDL_ERROR_VALUE, "model_map: model is NULL");
    FAILS(bdl_model_map(NULL, &model, fixture("absent")), BDL_ERROR_IO, "absent: No such file");
    FAILS(bdl_model_map(NULL, &model, fixture_folder), BDL_ERROR_IO, "not a regular file");
    FAILS(bdl_model_map(NULL, &model, fixture("format2.txt")), BDL_ERROR_FORMAT, "not an exported model");
    file[100] ^= 1;
    FAILS(bdl_model_borrow(NULL, &model, file, file_size), BDL_ERROR_FORMAT, "damaged");
    file[100] ^= 1;

    OK(bdl_model_borrow(NULL, &model, file, file_size));
    const job good = new_job(NULL, model);
    job bad = good;
    bad.y.data = file + 64;
    FAILS(run(&bad), BDL_ERROR_VALUE, "output 0 overlaps the model");
    bad = good, bad.workspace = file, bad.size = file_size;
    FAILS(run(&bad), BDL_ERROR_VALUE, "the workspace overlaps the model");
    bdl_model_free(model);
}

static void test_scratch(void) {
    CHECK(!context_on(&(heap){.failing = 1}) && !bdl_context_new_with_allocator(NULL, NULL, NULL));
    /* The second request is the call's scratch, and the third the arena that the context would keep. */
    for (int failing = 2; failing <= 4; failing++) {
        heap counts = {.failing = failing};
        bdl_context *context = context_on(&counts);
        const bdl_view *x = MATRIX(2, 2, 1, 2, 3, 4);
        if (failing == 2) FAILS_IN(context, bdl_copy(context, x, transposed(x)), BDL_ERROR_MEMORY, "scratch");
        OK(bdl_copy(context, x, transposed(x)));
        HOLDS(x, 1, 3, 2, 4);
        bdl_context_free(context);
        CHECK(counts.requests >= 3 && counts.held == 0);
    }
}

/* ---- Images as bytes ---- */

static void test_bytes(const bdl_model *model) {
    job work = new_job(NULL, model);
    const bdl_view floats = work.x;
    const int64_t count = count_of(&floats), channels = floats.shape[1], width = floats.shape[3];
    const int64_t area = floats.shape[2] * width;
    uint8_t *bytes = work.x.data = guarded((size_t)count);
    work.x.dtype = BDL_UINT8;
    for (int64_t at = 0; at < count; at++) bytes[at] = (uint8_t)get(&floats, at);
    CHECK(answers(&work));

    /* As a decoder leaves them: pixel by pixel. */
    for (int64_t at = 0; at < count; at++)
        bytes[(at / area / channels * area + at % area) * channels + at / area % channels] =
            (uint8_t)get(&floats, at);
    work.x.strides[1] = 1, work.x.strides[2] = width * channels, work.x.strides[3] = channels;
    CHECK(channels > 1 && answers(&work));
}

/* ---- Cancelling ---- */

static bdl_context *running;

static void on_signal(int number) {
    (void)number;
    bdl_cancel(running);
}

typedef struct {
    int loops, fatal;
    bool resumes;
} script;

/* It raises a signal in its `fatal`-th loop. */
static void interrupted_loop(void *pool, int count, bdl_task task, void *argument) {
    script *plan = pool;
    const bool fatal = ++plan->loops == plan->fatal;
    if (fatal) signal(SIGINT, on_signal), raise(SIGINT);
    for (int i = 0; i < count; i++) task(argument, i);
    if (fatal && plan->resumes) bdl_resume(running);
}

static atomic_bool started;

static void *run_until_cancelled(void *work) {
    enum { MOST_RUNS = 100000 };
    bdl_status status = BDL_OK;
    for (int i = 0; status == BDL_OK && i < MOST_RUNS; i++, started = true) status = run(work);
    return status == BDL_ERROR_CANCELLED ? work : NULL;
}

/* A model whose steps are worth threads, unlike the fixtures': tanh in place, a few times. */
static bdl_model *long_model(void) {
    enum { LENGTH = 1 << 16, STEPS = 3 };
#define VIEW BDL_WORKSPACE, 0, BDL_FLOAT32, 1, LENGTH, 1
#define STEP 't' | 'a' << 8 | 'n' << 16 | 'h' << 24, 0, 0, 0, 2, 0, VIEW, VIEW
    struct {
        bdl_file_header header;
        int64_t plan[3 + 2 * 6 + STEPS * 18];
    } made = {{{'B', 'D', 'L', 'M', 'O', 'D', 'E', 'L'}, 1, sizeof made, 0, 0, 1, 1, 1},
              {0, 4 * LENGTH, STEPS, VIEW, VIEW, STEP, STEP, STEP}};
    made.header.checksum = bdl_file_checksum(&made, sizeof made);
    bdl_model *model;
    if (bdl_model_load_memory(NULL, &model, &made, sizeof made) != BDL_OK) abort();
    return model;
}

static void test_cancelling(void) {
    bdl_model *model = long_model();
    expect_from(model);
    running = bdl_context_new();
    OK(bdl_set_num_threads(running, 2));
    job work = new_job(running, model);
    bdl_cancel(NULL), bdl_resume(NULL);
    bdl_cancel(running);
    for (int i = 0; i < 2; i++) FAILS_IN(running, run(&work), BDL_ERROR_CANCELLED, "cancelled");
    CHECK(isnan(get(&work.y, 0)));
    CHECK(bdl_copy(running, &work.y, &expected) == BDL_OK && same_bits(&work.y, &expected));
    bdl_resume(running);
    CHECK(answers(&work));

    pthread_t thread;
    void *result = NULL;
    CHECK(pthread_create(&thread, NULL, run_until_cancelled, &work) == 0);
    while (!started) continue;
    bdl_cancel(running);
    CHECK(pthread_join(thread, &result) == 0 && result == &work);
    bdl_resume(running);

    /* In any loop, it is the last one. Work that was skipped counts even if bdl_resume comes at once. */
    script plan = {0};
    OK(bdl_set_parallel_for(running, interrupted_loop, &plan));
    CHECK(answers(&work) && plan.loops >= 3);
    for (int loops = plan.loops, fatal = 1; fatal <= loops; fatal++) {
        plan = (script){.fatal = fatal, .resumes = fatal % 2};
        CHECK(run(&work) == BDL_ERROR_CANCELLED && plan.loops == fatal);
        bdl_resume(running);
    }
    CHECK(answers(&work));
    signal(SIGINT, SIG_DFL);
    bdl_context_free(running);
    bdl_model_free(model);
}

void test_embedding(void) {
    dtype = BDL_FLOAT32;
    guard_the_start = true; /* which aligns the file */
    file = read_model(MODEL, &file_size);
    bdl_model *model;
    OK(load(NULL, &model, LOAD));
    expect_from(model);

    size_t held[WAYS];
    for (way how = LOAD; how < WAYS; how++) held[how] = test_loading(how);
    CHECK(held[MAP] + file_size <= held[LOAD] && held[BORROW] + file_size <= held[LOAD_MEMORY]);
    test_bad_loading();
    test_scratch();
    test_bytes(model);
    bdl_model_free(model);
    test_cancelling();
}
