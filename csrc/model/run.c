/* Replays a model's plans. The workspace holds a plan's tensors, and after them the running op's scratch. */
#include "model/model.h"
#include "ops/twister.h"

typedef struct {
    bdl_view view[BDL_MAX_OPERANDS];
    const bdl_view *pointer[BDL_MAX_OPERANDS];
} placed_views;

static const bdl_view *const *place_step(placed_views *placed, const bdl_model *model, const bdl_step *step,
                                         char *workspace) {
    for (int i = 0; i < step->op->outputs + step->op->inputs; i++) {
        placed->view[i] = bdl_place(model, &step->operand[i], workspace);
        placed->pointer[i] = &placed->view[i];
    }
    return placed->pointer;
}

static size_t tensor_bytes(const bdl_plan *plan) { return bdl_aligned_size((size_t)plan->workspace_bytes); }

bdl_status bdl_model_workspace_size(bdl_context *context, const bdl_model *model, size_t *size) {
    if (!model || !size)
        return bdl_report(context, BDL_ERROR_VALUE, "model_workspace_size: %s is NULL",
                          model ? "size" : "model");
    size_t most = 0, scratch;
    placed_views placed;
    for (const bdl_plan *plan = model->plan; plan < model->plan + model->plans; plan++) {
        if (tensor_bytes(plan) > most) most = tensor_bytes(plan);
        for (const bdl_step *step = plan->step; step < plan->step + plan->steps; step++) {
            BDL_TRY(bdl_dry_run(context, step->op, place_step(&placed, model, step, BDL_NOWHERE),
                                step->scalar, &scratch));
            if (tensor_bytes(plan) + scratch > most) most = tensor_bytes(plan) + scratch;
        }
    }
    *size = most + BDL_ALIGNMENT;
    return BDL_OK;
}

typedef struct {
    bdl_context *context;
    const bdl_model *model;
    const bdl_view *outputs, *inputs;
    bdl_generator *generator;
    bdl_view workspace; /* its aligned part, as float32 */
    int64_t rows, *nanoseconds;
} run;

#define REFUSE(run, status, ...) bdl_report((run)->context, status, "model_run: " __VA_ARGS__)

static bool overlaps_model(const run *run, const bdl_view *view) {
    if (run->model->ownership != BDL_BORROWED) return false;
    const bdl_view file = bdl_vector((char *)run->model->file, BDL_UINT8, (int64_t)run->model->size);
    return bdl_may_overlap(view, &file);
}

static bdl_status check_argument(const run *run, bool is_input, int index) {
    const char *kind = is_input ? "input" : "output";
    const bdl_view *view = &(is_input ? run->inputs : run->outputs)[index];
    const bdl_view expected = is_input ? bdl_model_input(run->model, index, run->rows, NULL)
                                       : bdl_model_output(run->model, index, run->rows, NULL);
    const char *fault = bdl_view_fault(view);
    if (fault) return REFUSE(run, BDL_ERROR_VALUE, "%s %d %s", kind, index, fault);
    if (view->dtype != expected.dtype && !(is_input && view->dtype == BDL_UINT8))
        return REFUSE(run, BDL_ERROR_TYPE, "%s %d must be %s, not %s", kind, index,
                      bdl_dtype_name(expected.dtype), bdl_dtype_name(view->dtype));
    if (!bdl_same_shape(view, &expected))
        return REFUSE(run, BDL_ERROR_VALUE, "%s %d must have %s %s, not %s", kind, index,
                      bdl_model_has_fixed_shape(run->model) ? "the fixed shape" : "shape",
                      bdl_shape_text(&expected).text, bdl_shape_text(view).text);
    if (bdl_may_overlap(view, &run->workspace))
        return REFUSE(run, BDL_ERROR_VALUE, "%s %d overlaps the workspace", kind, index);
    if (!is_input && overlaps_model(run, view))
        return REFUSE(run, BDL_ERROR_VALUE, "output %d overlaps the model", index);
    return BDL_OK;
}

static bdl_status check_arguments(const run *run) {
    const bdl_model *model = run->model;
    if (overlaps_model(run, &run->workspace))
        return REFUSE(run, BDL_ERROR_VALUE, "the workspace overlaps the model");
    for (int i = 0; i < model->inputs; i++) BDL_TRY(check_argument(run, true, i));
    for (int i = 0; i < model->outputs; i++) {
        const bdl_view *output = &run->outputs[i];
        BDL_TRY(check_argument(run, false, i));
        bool overlaps = bdl_overlaps_itself(output);
        for (int j = 0; j < model->inputs; j++) overlaps |= bdl_may_overlap(output, &run->inputs[j]);
        for (int j = 0; j < i; j++) overlaps |= bdl_may_overlap(output, &run->outputs[j]);
        if (overlaps)
            return REFUSE(run, BDL_ERROR_VALUE, "output %d overlaps itself, another output or an input", i);
    }
    return BDL_OK;
}

/* The part of a caller's view that a plan handles. */
static bdl_view block_of(const bdl_view *view, const bdl_plan *plan, int64_t first_row) {
    bdl_view block = *view;
    if (plan->rows) block.shape[0] = plan->rows;
    if (first_row && bdl_count(view))
        block.data = (char *)view->data + first_row * view->strides[0] * bdl_item_size(view->dtype);
    return block;
}

static bdl_status run_plan(const run *run, const bdl_plan *plan, int64_t first_row) {
    const bdl_model *model = run->model;
    char *workspace = run->workspace.data;
    const size_t size = (size_t)bdl_count(&run->workspace) * sizeof(float);
    if (size < tensor_bytes(plan)) return BDL_ERROR_MEMORY;
    run->context->scratch = (bdl_scratch_memory){
        .arena = workspace + tensor_bytes(plan), .capacity = size - tensor_bytes(plan), .borrowed = true};

    for (int i = 0; i < model->inputs; i++) {
        bdl_view to = bdl_place(model, &plan->signature[i], workspace);
        bdl_view from = block_of(&run->inputs[i], plan, first_row);
        BDL_TRY(bdl_copy(run->context, &to, &from));
    }
    placed_views placed;
    int64_t *time = run->nanoseconds;
    for (const bdl_plan *earlier = model->plan; time && earlier < plan; earlier++) time += earlier->steps;
    for (const bdl_step *step = plan->step; step < plan->step + plan->steps; step++) {
        if (run->context->cancelled) return BDL_ERROR_CANCELLED;
        const int64_t start = time ? bdl_nanoseconds() : 0;
        BDL_TRY(bdl_invoke(run->context, step->op, place_step(&placed, model, step, workspace), step->scalar,
                           run->generator));
        if (time) *time++ += bdl_nanoseconds() - start + 1; /* a step that ran has some time */
    }
    for (int i = 0; i < model->outputs; i++) {
        bdl_view to = block_of(&run->outputs[i], plan, first_row);
        bdl_view from = bdl_place(model, &plan->signature[model->inputs + i], workspace);
        BDL_TRY(bdl_copy(run->context, &to, &from));
    }
    return BDL_OK;
}

/* Runs the rows in blocks, each by the largest plan that fits. The first plan has one row, so one always
 * does. */
static bdl_status run_blocks(const run *run) {
    const bdl_plan *plan = &run->model->plan[run->model->plans - 1];
    if (run->context->cancelled) return BDL_ERROR_CANCELLED;
    if (plan->rows == 0) return run_plan(run, plan, 0);
    for (int64_t done = 0; done < run->rows; done += plan->rows) {
        while (plan->rows > run->rows - done) plan--;
        BDL_TRY(run_plan(run, plan, done));
    }
    return BDL_OK;
}

static bdl_view aligned_part(void *memory, size_t size) {
    const size_t skipped = -(uintptr_t)memory % BDL_ALIGNMENT;
    if (size < skipped) return bdl_vector(memory, BDL_FLOAT32, 0);
    if (size > BDL_MAX_SIZE) size = BDL_MAX_SIZE;
    return bdl_vector((char *)memory + skipped, BDL_FLOAT32, (int64_t)((size - skipped) / sizeof(float)));
}

bdl_status bdl_model_run(bdl_context *context, const bdl_model *model, const bdl_view *outputs,
                         int output_count, const bdl_view *inputs, int input_count, void *workspace,
                         size_t workspace_size, bdl_generator *generator) {
    return bdl_model_run_timed(context, model, outputs, output_count, inputs, input_count, workspace,
                               workspace_size, generator, NULL);
}

bdl_status bdl_model_run_timed(bdl_context *context, const bdl_model *model, const bdl_view *outputs,
                               int output_count, const bdl_view *inputs, int input_count, void *workspace,
                               size_t workspace_size, bdl_generator *generator, int64_t *nanoseconds) {
    run run = {.context = bdl_resolve(context),
               .model = model,
               .outputs = outputs,
               .inputs = inputs,
               .generator = generator,
               .nanoseconds = nanoseconds};
    const char *missing = !model ? "model" : !outputs ? "outputs" : !inputs ? "inputs" : "workspace";
    if (!model || !outputs || !inputs || !workspace)
        return REFUSE(&run, BDL_ERROR_VALUE, "%s is NULL", missing);
    if (input_count != model->inputs || output_count != model->outputs)
        return REFUSE(&run, BDL_ERROR_VALUE, "the model has %d input(s) and %d output(s), not %d and %d",
                      model->inputs, model->outputs, input_count, output_count);
    if (model->draws && !bdl_is_seeded(generator))
        return REFUSE(&run, BDL_ERROR_VALUE,
                      "the model draws random numbers, so it needs a generator that bdl_seed has set up");
    run.workspace = aligned_part(workspace, workspace_size);
    run.rows = inputs->ndim > 0 ? inputs->shape[0] : 1;
    BDL_TRY(check_arguments(&run));

    const bdl_scratch_memory own = run.context->scratch;
    run.context->cancellable = context != NULL;
    bdl_status status = run_blocks(&run);
    run.context->cancellable = false;
    run.context->scratch = own;
    if (status == BDL_ERROR_CANCELLED) return REFUSE(&run, status, "cancelled, until bdl_resume");
    if (status != BDL_ERROR_MEMORY) return status;
    size_t needed;
    BDL_TRY(bdl_model_workspace_size(context, model, &needed));
    return REFUSE(&run, status, "the workspace has %zu bytes, and needs %zu with %d thread(s)",
                  workspace_size, needed, bdl_get_num_threads(context));
}
