/* Reads the plans of a file that anyone may have written: every count, name and view is checked. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model/model.h"

enum {
    WORD = 8,
    NAME_BYTES = 32,
    SHORTEST_VIEW = 4 * WORD,
    SHORTEST_STEP = NAME_BYTES + 2 * WORD + SHORTEST_VIEW,
    MOST_INPUTS_OR_OUTPUTS = 4096,
    MOST_PLANS = 64,
    MOST_ELEMENTS_PER_BYTE = 4096, /* or a few bytes of broadcast views could ask for years of work */
};
#define LARGEST_WORKSPACE ((int64_t)1 << 40)

typedef struct {
    bdl_context *context;
    bdl_model *model;
    int64_t position, size;
} reader;

static bdl_status refuse(const reader *from, const char *subject, const char *fault) {
    return bdl_report(from->context, BDL_ERROR_FORMAT, "%s %s (before byte %" PRId64 ")", subject, fault,
                      from->position);
}

static int64_t bytes_left(const reader *from) { return from->size - from->position; }

static bdl_status read_bytes(reader *from, void *to, int64_t count) {
    if (count > bytes_left(from)) return refuse(from, "the file", "ends within a plan");
    memcpy(to, from->model->file + from->position, (size_t)count);
    from->position += count;
    return BDL_OK;
}

static bdl_status read_number(reader *from, int64_t *number, const char *what, int64_t least, int64_t most) {
    *number = 0;
    BDL_TRY(read_bytes(from, number, WORD));
    if (least <= *number && *number <= most) return BDL_OK;
    char fault[128];
    snprintf(fault, sizeof fault, "is out of range: %" PRId64 " is not from %" PRId64 " to %" PRId64, *number,
             least, most);
    return refuse(from, what, fault);
}

static void *zeros(const reader *from, int64_t count, size_t size) {
    return bdl_take_zeros(&bdl_resolve(from->context)->allocator, (size_t)count * size);
}

static bdl_status out_of_memory(const reader *from) {
    return bdl_report(from->context, BDL_ERROR_MEMORY, "could not get memory for the model's plans");
}

static bool lies_within(const bdl_operand *operand, int64_t area_bytes) {
    const bdl_view *view = &operand->view;
    const int size = bdl_item_size(view->dtype);
    int64_t begin = operand->offset, end = begin + size;
    for (int d = 0; d < view->ndim; d++) {
        int64_t reach = (view->shape[d] - 1) * view->strides[d] * size;
        int64_t *bound = reach < 0 ? &begin : &end;
        *bound += reach;
    }
    return bdl_count(view) == 0 || (begin >= 0 && end <= area_bytes);
}

/* Counts elements as if sizes of 0 were 1, since an op may loop over an empty view's other dimensions. */
static int64_t count_without_zeros(const bdl_view *view) {
    int64_t count = 1;
    for (int d = 0; d < view->ndim; d++) count *= view->shape[d] ? view->shape[d] : 1;
    return count;
}

static bdl_status read_operand(reader *from, const bdl_plan *plan, bdl_operand *operand, bool written) {
    const int64_t area_bytes[] = {from->model->constant_bytes, plan->workspace_bytes};
    int64_t area, dtype, ndim;
    BDL_TRY(read_number(from, &area, "a view's area", BDL_CONSTANTS, BDL_WORKSPACE));
    BDL_TRY(read_number(from, &operand->offset, "a view's offset", 0, area_bytes[area]));
    BDL_TRY(read_number(from, &dtype, "a view's type", BDL_FLOAT32, BDL_INT64));
    BDL_TRY(read_number(from, &ndim, "a view's number of dimensions", 0, BDL_MAX_DIMS));
    operand->area = (bdl_area)area;
    operand->view = (bdl_view){.dtype = (int32_t)dtype, .ndim = (int32_t)ndim};
    BDL_TRY(read_bytes(from, operand->view.shape, ndim * WORD));
    BDL_TRY(read_bytes(from, operand->view.strides, ndim * WORD));

    const bdl_view placed = bdl_place(from->model, operand, BDL_NOWHERE);
    const char *fault = bdl_view_fault(&placed);
    if (fault) return refuse(from, "a view", fault);
    if (!lies_within(operand, area_bytes[area])) return refuse(from, "a view", "reaches outside its memory");
    if (count_without_zeros(&placed) / MOST_ELEMENTS_PER_BYTE > area_bytes[0] + area_bytes[1])
        return refuse(from, "a view", "has over 4096 elements for each byte of the model's memory");
    if (written && area == BDL_CONSTANTS) return refuse(from, "a view", "would write to the constants");
    if (written && bdl_overlaps_itself(&placed)) return refuse(from, "a written view", "overlaps itself");
    return BDL_OK;
}

static bdl_status read_op(reader *from, const bdl_op **op) {
    char name[NAME_BYTES + 1] = {0};
    BDL_TRY(read_bytes(from, name, NAME_BYTES));
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] != '\0')
        return refuse(from, "an op's name", "is not a name");
    if ((*op = bdl_find_forward_op(name))) return BDL_OK;
    return bdl_report(from->context, BDL_ERROR_FORMAT,
                      "this library has no op named \"%s\"; a later release may have written the file", name);
}

static bdl_status read_step(reader *from, const bdl_plan *plan, bdl_step *step) {
    BDL_TRY(read_op(from, &step->op));
    const bdl_op *op = step->op;
    int64_t operands = op->outputs + op->inputs, scalars = op->scalars;
    BDL_TRY(read_number(from, &operands, "an op's number of operands", operands, operands));
    BDL_TRY(read_number(from, &scalars, "an op's number of scalars", scalars, scalars));
    if (!(step->operand = zeros(from, operands, sizeof *step->operand))) return out_of_memory(from);
    for (int i = 0; i < operands; i++) BDL_TRY(read_operand(from, plan, &step->operand[i], i < op->outputs));
    from->model->draws |= (op->flags & BDL_DRAWS) != 0;
    return read_bytes(from, step->scalar, scalars * WORD);
}

/* Whether an input or output is like the first plan's, but for its number of rows. */
static bool has_rows(const bdl_view *view, const bdl_view *first, int64_t rows) {
    bdl_view expected = *first;
    expected.shape[0] = rows;
    return view->ndim > 0 && view->dtype == first->dtype && bdl_same_shape(view, &expected);
}

static bdl_status read_plan(reader *from, bdl_plan *plan) {
    const bdl_model *model = from->model;
    const int signature_length = model->inputs + model->outputs;
    if (plan == model->plan)
        BDL_TRY(read_number(from, &plan->rows, "the first row count", model->plans > 1, 1));
    else BDL_TRY(read_number(from, &plan->rows, "a row count", plan[-1].rows + 1, BDL_MAX_SIZE));
    BDL_TRY(read_number(from, &plan->workspace_bytes, "a workspace's size", 0, LARGEST_WORKSPACE));
    BDL_TRY(read_number(from, &plan->steps, "a number of steps", 0, bytes_left(from) / SHORTEST_STEP));
    if (!(plan->signature = zeros(from, signature_length, sizeof *plan->signature)) ||
        !(plan->step = zeros(from, plan->steps, sizeof *plan->step)))
        return out_of_memory(from);
    for (int i = 0; i < signature_length; i++) {
        BDL_TRY(read_operand(from, plan, &plan->signature[i], i < model->inputs));
        if (plan->rows && !has_rows(&plan->signature[i].view, &model->plan->signature[i].view, plan->rows))
            return refuse(from, "an input or output", "does not have its plan's rows");
    }
    for (int64_t i = 0; i < plan->steps; i++) BDL_TRY(read_step(from, plan, &plan->step[i]));
    return BDL_OK;
}

/* Reads a string, or gives `otherwise` for an empty one. Files of version 1 have no strings. */
static bdl_status read_text(reader *from, const char **text, const char *otherwise) {
    const char *file = from->model->file, *start = file + from->position;
    *text = otherwise;
    if (((const bdl_file_header *)file)->version == 1) return BDL_OK;
    const char *end = memchr(start, '\0', (size_t)bytes_left(from));
    if (!end) return refuse(from, "the file", "ends within its names");
    from->position = end + 1 - file;
    if (*start) *text = start;
    return BDL_OK;
}

static bdl_status read_texts(reader *from) {
    enum { PLAIN_NAME = 24 };
    bdl_model *model = from->model;
    const int signature_length = model->inputs + model->outputs;
    if (!(model->name = zeros(from, signature_length, sizeof *model->name + PLAIN_NAME)))
        return out_of_memory(from);
    for (int i = 0; i < signature_length; i++) {
        const bool is_input = i < model->inputs;
        char *plain = (char *)(model->name + signature_length) + i * PLAIN_NAME;
        snprintf(plain, PLAIN_NAME, (is_input ? model->inputs : model->outputs) > 1 ? "%s_%d" : "%s",
                 is_input ? "input" : "output", is_input ? i : i - model->inputs);
        BDL_TRY(read_text(from, &model->name[i], plain));
    }
    BDL_TRY(read_text(from, &model->nesting, ""));
    for (bdl_plan *plan = model->plan; plan < model->plan + model->plans; plan++)
        for (int64_t i = 0; i < plan->steps; i++) BDL_TRY(read_text(from, &plan->step[i].layer, ""));
    from->position += -from->position & (WORD - 1);
    return BDL_OK;
}

bdl_status bdl_parse_model(bdl_context *context, bdl_model *model) {
    reader from = {context, model, offsetof(bdl_file_header, constant_bytes), (int64_t)model->size};
    const int64_t body = from.size - (int64_t)sizeof(bdl_file_header);
    int64_t inputs, outputs;
    BDL_TRY(read_number(&from, &model->constant_bytes, "the constants' size", 0, body));
    BDL_TRY(read_number(&from, &inputs, "the number of inputs", 1, MOST_INPUTS_OR_OUTPUTS));
    BDL_TRY(read_number(&from, &outputs, "the number of outputs", 1, MOST_INPUTS_OR_OUTPUTS));
    BDL_TRY(read_number(&from, &model->plans, "the number of plans", 1, MOST_PLANS));
    model->inputs = (int)inputs;
    model->outputs = (int)outputs;
    from.position += model->constant_bytes;
    if (!(model->plan = zeros(&from, model->plans, sizeof *model->plan))) return out_of_memory(&from);
    for (int64_t i = 0; i < model->plans; i++) BDL_TRY(read_plan(&from, &model->plan[i]));
    BDL_TRY(read_texts(&from));
    return bytes_left(&from) ? refuse(&from, "the last plan", "ends before the file does") : BDL_OK;
}
