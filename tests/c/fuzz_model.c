/* libFuzzer's target: loads a file, and runs whatever loads. It fails by a crash or a sanitizer's report. */
#include "base/isa.h"
#include "check.h"
#include "model/model.h"

/* A valid file may ask for much work, which would only slow the search. */
enum { MOST_BYTES = 1 << 20, MOST_ELEMENTS = 1 << 13 };

static bool is_small(const bdl_model *model) {
    size_t size;
    bool small = bdl_model_workspace_size(NULL, model, &size) == BDL_OK && size <= MOST_BYTES;
    for (const bdl_plan *plan = model->plan; plan < model->plan + model->plans; plan++) {
        for (int i = 0; i < model->inputs + model->outputs; i++)
            small &= bdl_count(&plan->signature[i].view) <= MOST_ELEMENTS && plan->rows <= MOST_ELEMENTS;
        for (const bdl_step *step = plan->step; step < plan->step + plan->steps; step++)
            for (int i = 0; i < step->op->outputs + step->op->inputs; i++)
                small &= bdl_count(&step->operand[i].view) <= MOST_ELEMENTS;
    }
    return small;
}

/* Gives the view a heap block of exactly its extent, full of the file's bytes. Returns the block. */
static void *isolate(bdl_view *view, const bdl_model *model) {
    const int64_t item = bdl_item_size(view->dtype), file_size = (int64_t)model->size;
    int64_t begin = 0, end = bdl_count(view) ? item : 0;
    for (int d = 0; end && d < view->ndim; d++) {
        int64_t reach = (view->shape[d] - 1) * view->strides[d] * item;
        *(reach < 0 ? &begin : &end) += reach;
    }
    char *block = malloc((size_t)(end - begin));
    for (int64_t at = 0; at < end - begin; at += file_size)
        memcpy(block + at, model->file,
               (size_t)(end - begin - at < file_size ? end - begin - at : file_size));
    view->data = block - begin;
    return block;
}

/* In one shared workspace, ASan would not see an op stray from one operand into another. */
static void run_alone(const bdl_model *model, const bdl_step *step, bdl_generator *generator) {
    const int operands = step->op->outputs + step->op->inputs;
    bdl_view view[BDL_MAX_OPERANDS];
    const bdl_view *pointer[BDL_MAX_OPERANDS];
    void *block[BDL_MAX_OPERANDS];
    for (int i = 0; i < operands; i++) {
        view[i] = step->operand[i].view;
        pointer[i] = &view[i];
        block[i] = isolate(&view[i], model);
    }
    bdl_invoke(NULL, step->op, pointer, step->scalar, generator);
    for (int i = 0; i < operands; i++) free(block[i]);
}

static void run_whole(const bdl_model *model, int64_t rows, bdl_generator *generator) {
    const int view_count = model->inputs + model->outputs;
    bdl_view *view = calloc((size_t)view_count, sizeof *view);
    for (int i = 0; i < view_count; i++) {
        view[i] = i < model->inputs ? bdl_model_input(model, i, rows, NULL)
                                    : bdl_model_output(model, i - model->inputs, rows, NULL);
        isolate(&view[i], model);
    }
    size_t size;
    bdl_model_workspace_size(NULL, model, &size);
    void *workspace = malloc(size);
    /* The size that the library asked for must do. */
    if (bdl_model_run(NULL, model, view + model->inputs, model->outputs, view, model->inputs, workspace, size,
                      generator) == BDL_ERROR_MEMORY)
        abort();
    free(workspace);
    for (int i = 0; i < view_count; i++) free(view[i].data);
    free(view);
}

bool exercise_file(const uint8_t *bytes, size_t size) {
    bdl_file_header *file = memcpy(malloc(size + 1), bytes, size);
    if (size >= sizeof *file) {
        file->size = (int64_t)size;
        file->checksum = bdl_file_checksum(file, size);
    }
    bdl_model *model;
    const bool loaded = bdl_model_load_memory(NULL, &model, file, size) == BDL_OK;
    if (loaded && is_small(model)) {
        bdl_generator generator;
        bdl_seed(NULL, &generator, (bdl_stream)(file->checksum % 2), 0);
        for (const bdl_plan *plan = model->plan; plan < model->plan + model->plans; plan++)
            for (int64_t i = 0; i < plan->steps; i++) run_alone(model, &plan->step[i], &generator);
        run_whole(model, model->plan[model->plans - 1].rows + 1, &generator);
    }
    bdl_model_free(model);
    free(file);
    return loaded;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const uint64_t choice = bdl_file_checksum(bytes, size) >> 8;
    int isa = (int)(choice % BDL_ISA_COUNT);
    while (!bdl_supported_isa(isa)) isa--;
    bdl_select_isa(isa);
    exercise_file(bytes, size);
    return 0;
}

/* libFuzzer's own replaces it. The tests link this file too. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most) {
    (void)bytes, (void)most;
    return size;
}

/* Changing single bytes seldom leaves the shapes in agreement. This swaps a number everywhere in a stretch.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    static const double SCALARS[] = {-1,  0,   0.5,        1,          2,    3,     5,        17,
                                     1e3, 1e6, 2147483647, 4294967296, 1e18, 1e300, INFINITY, NAN};
    const size_t words = size / sizeof(int64_t);
    srand(seed);
    if (words < 16 || rand() % 4 == 0) return LLVMFuzzerMutate(bytes, size, most);
    const size_t first = (size_t)rand() % words, length = (size_t[]){1, 1, 40, words}[rand() % 4];
    int64_t old, word, new = rand() % 3 ? rand() % 10 - 1 : (int64_t)1 << rand() % (rand() % 2 ? 8 : 62);
    memcpy(&old, bytes + first * sizeof old, sizeof old);
    if (old >> 52 > 0 || (old == 0 && rand() % 2))
        memcpy(&new, &SCALARS[rand() % COUNT(SCALARS)], sizeof new);
    for (size_t i = first; i < words && i < first + length; i++) {
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        if (word == old) memcpy(bytes + i * sizeof new, &new, sizeof new);
    }
    return size;
}
