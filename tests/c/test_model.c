/* The runner, on a file of each format. test_export_layers.py and test_predictor.py have their models. */
#include <pthread.h>
#include <stdio.h>

#include "check.h"

enum { ROWS = 7, CLASSES = 3, CALLERS = 3 };

const char *fixture(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", fixture_folder, name);
    return path;
}

uint8_t *read_model(const char *name, size_t *size) {
    static uint8_t bytes[1 << 17];
    FILE *file = fopen(fixture(name), "rb");
    if (!file) abort();
    *size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return memcpy(guarded(*size), bytes, *size);
}

typedef struct {
    bdl_context *context;
    const bdl_model *model;
    bdl_view inputs[2], outputs[2];
    void *workspace;
    size_t workspace_size;
    bdl_status status;
} request;

static request new_request(const bdl_model *model, int64_t rows) {
    request fresh = {.model = model};
    for (int i = 0; i < 2; i++) {
        bdl_view *input = &fresh.inputs[i], *output = &fresh.outputs[i];
        *input = bdl_model_input(model, i, rows, NULL);
        *output = bdl_model_output(model, i, rows, NULL);
        input->data = guarded(bdl_byte_count(input));
        output->data = guarded(bdl_byte_count(output));
        for (int at = 0; at < count_of(input); at++) set(input, at, (at % 17 + 1) / 16.0);
    }
    OK(bdl_model_workspace_size(NULL, model, &fresh.workspace_size));
    fresh.workspace = (char *)guarded(fresh.workspace_size + 1) + 1; /* unaligned, with either guard */
    return fresh;
}

static bdl_status serve(const request *asked) {
    bdl_generator generator;
    bdl_seed(NULL, &generator, BDL_STREAM_BIGDL, 1);
    return bdl_model_run(asked->context, asked->model, asked->outputs, 2, asked->inputs, 2, asked->workspace,
                         asked->workspace_size, &generator);
}

static void *serve_on_thread(void *argument) {
    request *asked = argument;
    for (int i = 0; i < 20 && asked->status == BDL_OK; i++) asked->status = serve(asked);
    return NULL;
}

static bool is_answered(const request *asked) {
    double expected[2][ROWS * CLASSES];
    FILE *file = fopen(fixture("format1.txt"), "r");
    if (!file) return false;
    bool all = true;
    for (int i = 0; i < 2; i++) {
        for (int at = 0; at < ROWS * CLASSES; at++) all &= fscanf(file, "%lf", &expected[i][at]) == 1;
        all = all && holds(&asked->outputs[i], expected[i], (int)count_of(&asked->outputs[i]), 1e-5);
    }
    fclose(file);
    return all;
}

static void test_description(const bdl_model *model) {
    CHECK(bdl_model_input_count(model) == 2 && bdl_model_output_count(model) == 2);
    CHECK(!bdl_model_has_fixed_shape(model) && bdl_model_needs_generator(model));
    const bdl_view image = bdl_model_input(model, 0, 5, NULL), missing = bdl_model_output(model, 2, 5, NULL);
    CHECK(image.dtype == BDL_FLOAT32 && image.ndim == 4 && image.shape[0] == 5 && image.shape[3] == 7);
    CHECK(bdl_byte_count(&image) == 5 * 2 * 6 * 7 * sizeof(float) && bdl_byte_count(&missing) == 0);
    CHECK(!strcmp(bdl_model_input_name(model, 1), "input_1") &&
          !strcmp(bdl_model_output_name(model, 0), "output_0"));
    CHECK(!bdl_model_input_name(model, 2) && !bdl_model_output_name(model, -1) &&
          !bdl_model_input_name(NULL, 0));
    CHECK(bdl_model_input_count(NULL) == 0 && bdl_model_input(NULL, 0, 1, NULL).ndim < 0);
}

static void test_runs(const bdl_model *model) {
    for (int rows = 0; rows <= ROWS; rows++) {
        heap counts = {0};
        request asked = new_request(model, rows);
        asked.context = context_on(&counts);
        OK(serve(&asked));
        CHECK(counts.requests == 1 && is_answered(&asked));
        bdl_context_free(asked.context);
    }
    request strided = new_request(model, ROWS);
    const bdl_view *by_column = transposed(matrix(CLASSES, ROWS));
    OK(bdl_copy(NULL, by_column, &strided.inputs[1]));
    strided.inputs[1] = *by_column;
    strided.outputs[0] = *transposed(matrix(CLASSES, ROWS));
    CHECK(serve(&strided) == BDL_OK && is_answered(&strided));

    pthread_t threads[CALLERS];
    request each[CALLERS];
    for (int i = 0; i < CALLERS; i++) each[i] = new_request(model, ROWS - i);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&threads[i], NULL, serve_on_thread, &each[i]) == 0);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0 && each[i].status == BDL_OK && is_answered(&each[i]));
}

static void test_array_of_structs(const bdl_model *model) {
    typedef struct {
        float first[CLASSES], image[2 * 6 * 7], unused, extra[CLASSES], second[CLASSES];
    } record;
    record *records = guarded(ROWS * sizeof *records);
    request asked = new_request(model, ROWS);
    bdl_view *views[] = {&asked.inputs[0], &asked.inputs[1], &asked.outputs[0], &asked.outputs[1]};
    float *fields[] = {records->image, records->extra, records->first, records->second};
    for (int i = 0; i < 4; i++) {
        const bdl_view apart = *views[i];
        views[i]->data = fields[i];
        views[i]->strides[0] = sizeof(record) / sizeof(float);
        OK(bdl_copy(NULL, views[i], &apart));
    }
    CHECK(serve(&asked) == BDL_OK && is_answered(&asked));
    asked.outputs[1].data = records->second + 1; /* into the next record */
    FAILS(serve(&asked), BDL_ERROR_VALUE, "output 1 overlaps");
}

#define REFUSED(change, status, cause)                                                                       \
    do {                                                                                                     \
        request bad = good;                                                                                  \
        bad.change;                                                                                          \
        FAILS(serve(&bad), status, cause);                                                                   \
    } while (0)

static void test_bad_runs(const bdl_model *model) {
    const request good = new_request(model, 4);
    REFUSED(inputs[1].shape[0] = 3, BDL_ERROR_VALUE, "input 1 must have shape (4, 3), not (3, 3)");
    REFUSED(outputs[1].ndim = 1, BDL_ERROR_VALUE, "output 1 must have shape (4, 3), not (4,)");
    REFUSED(inputs[0].dtype = BDL_INT32, BDL_ERROR_TYPE, "input 0 must be float32, not int32");
    REFUSED(inputs[0].shape[0] = -1, BDL_ERROR_VALUE, "input 0 has a negative size");
    REFUSED(outputs[0].data = NULL, BDL_ERROR_VALUE, "output 0 has no data");
    REFUSED(outputs[0] = good.inputs[1], BDL_ERROR_VALUE, "output 0 overlaps");
    REFUSED(outputs[1] = good.outputs[0], BDL_ERROR_VALUE, "output 1 overlaps");
    REFUSED(workspace = good.inputs[0].data, BDL_ERROR_VALUE, "overlaps the workspace");
    REFUSED(outputs[0].dtype = BDL_UINT8, BDL_ERROR_TYPE, "output 0 must be float32, not uint8");
    REFUSED(inputs[0] = bdl_model_input(model, 2, 4, NULL), BDL_ERROR_VALUE,
            "input 0 came from bdl_model_input with a bad index");
    REFUSED(outputs[1] = bdl_model_output(model, -1, 4, NULL), BDL_ERROR_VALUE,
            "output 1 came from bdl_model_output with a bad index");
    REFUSED(workspace = NULL, BDL_ERROR_VALUE, "workspace is NULL");
    REFUSED(model = NULL, BDL_ERROR_VALUE, "is NULL");
    REFUSED(workspace_size = 0, BDL_ERROR_MEMORY, "the workspace has 0 bytes, and needs");
    REFUSED(workspace_size -= 128, BDL_ERROR_MEMORY, "the workspace has");
    FAILS(bdl_model_run(NULL, model, good.outputs, 1, good.inputs, 2, good.workspace, good.workspace_size,
                        NULL),
          BDL_ERROR_VALUE, "2 input(s) and 2 output(s), not 2 and 1");
    FAILS(bdl_model_run(NULL, model, good.outputs, 2, good.inputs, 2, good.workspace, good.workspace_size,
                        NULL),
          BDL_ERROR_VALUE, "needs a generator");
    FAILS(bdl_model_run(NULL, model, good.outputs, 2, good.inputs, 2, good.workspace, good.workspace_size,
                        &(bdl_generator){0}),
          BDL_ERROR_VALUE, "model_run: the model draws");
    CHECK(isnan(get(&good.outputs[0], 0)) && isnan(get(&good.outputs[1], 0)));
}

static void test_compiled_model(void) {
    enum { IMAGES = 3, SCORES = IMAGES * 5 };
    bdl_model *model;
    OK(bdl_model_load(NULL, &model, fixture("format2.bdl")));
    if (!model) return;
    CHECK(!strcmp(bdl_model_input_name(model, 0), "image") &&
          !strcmp(bdl_model_output_name(model, 0), "scores"));
    bdl_view x = bdl_model_input(model, 0, IMAGES, NULL), y = bdl_model_output(model, 0, IMAGES, NULL);
    x.data = guarded(bdl_byte_count(&x)), y.data = guarded(bdl_byte_count(&y));
    for (int at = 0; at < count_of(&x); at++) set(&x, at, (at % 17 + 1) / 16.0);
    size_t size;
    OK(bdl_model_workspace_size(NULL, model, &size));
    void *workspace = guarded(size);
    heap counts = {0};
    bdl_context *context = context_on(&counts);
    OK(bdl_model_run(context, model, &y, 1, &x, 1, workspace, size, NULL));
    CHECK(counts.requests == 1);
    bdl_context_free(context);

    double expected[SCORES];
    FILE *file = fopen(fixture("format2.txt"), "r");
    if (!file) abort();
    for (int at = 0; at < SCORES; at++) CHECK(fscanf(file, "%lf", &expected[at]) == 1);
    fclose(file);
    CHECK(holds(&y, expected, SCORES, 1e-5));
    bdl_model_free(model);
}

void test_model(void) {
    bdl_model *model;
    size_t size;
    uint8_t *bytes = read_model("format1.bdl", &size);
    if (guard_the_start) OK(bdl_model_load(NULL, &model, fixture("format1.bdl")));
    else OK(bdl_model_load_memory(NULL, &model, bytes, size));
    if (!model) return;
    memset(bytes, 0, size);
    test_description(model);
    test_runs(model);
    test_array_of_structs(model);
    test_bad_runs(model);
    bdl_model_free(model);
    test_compiled_model();
}

/* It damages the file at every `step`-th place. */
static void test_damage(const char *name, size_t step) {
    bdl_model *model;
    size_t size;
    uint8_t *bytes = read_model(name, &size);
    for (size_t at = 0; at < size; at += at < 80 ? 1 : step * 13) {
        CHECK(bdl_model_load_memory(NULL, &model, bytes, at) == BDL_ERROR_FORMAT && !model);
        CHECK(!exercise_file(bytes, at));
        bytes[at] ^= (uint8_t)(1 << at % 8);
        CHECK(bdl_model_load_memory(NULL, &model, bytes, size) == BDL_ERROR_FORMAT && !model);
        bytes[at] ^= (uint8_t)(1 << at % 8);
    }

    /* Wrong numbers under a right checksum: each file is refused, or runs within its memory. */
    int64_t *words = (int64_t *)bytes;
    const int64_t changes[] = {1, -1, 64, -4096, (int64_t)1 << 40, INT64_MIN};
    int loaded = 0, refused = 0;
    for (size_t i = 4; i < size / sizeof *words; i += step) {
        const int64_t right = words[i];
        words[i] = (int64_t)((uint64_t)right + (uint64_t)changes[i % COUNT(changes)]);
        ++*(exercise_file(bytes, size) ? &loaded : &refused);
        words[i] = right;
    }
    CHECK(loaded > 100 && refused > 1000 / (int)step);
}

void test_damaged_models(void) {
    bdl_model *model;
    FAILS(bdl_model_load(NULL, &model, fixture("absent")), BDL_ERROR_IO, "absent: No such file");
    FAILS(bdl_model_load(NULL, &model, fixture_folder), BDL_ERROR_IO, "not a regular file");
    FAILS(bdl_model_load(NULL, &model, fixture("format1.txt")), BDL_ERROR_FORMAT, "not an exported model");
    FAILS(bdl_model_load(NULL, &model, NULL), BDL_ERROR_VALUE, "is NULL");
    test_damage("format1.bdl", 1);
    test_damage("format2.bdl", 7);
}
