/* Gets a file into memory, and makes sure that it is ours, whole and undamaged. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model/model.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file's numbers are used as they lie");
_Static_assert(sizeof(bdl_file_header) % BDL_ALIGNMENT == 0, "the constants follow the header, aligned");

#define MAGIC "BDLMODEL"

uint64_t bdl_file_checksum(const void *file, size_t size) {
    uint64_t sum = 0, word;
    for (size_t at = offsetof(bdl_file_header, constant_bytes); at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)file + at, sizeof word);
        sum += (word ^ word >> 32) * (at / 4 + 1); /* an odd factor: no change to one word goes unseen */
    }
    return sum;
}

/* Judges a file of `size` bytes by its header, and only then takes memory for the model and any copy. */
static bdl_status begin_model(bdl_context *context, bdl_model **model, const bdl_file_header *header,
                              size_t size, bdl_ownership ownership) {
    if (memcmp(header->magic, MAGIC, sizeof header->magic) != 0)
        return bdl_report(context, BDL_ERROR_FORMAT,
                          "not an exported model; `bigdl-lite export` makes one from a BigDL model file");
    if (size < sizeof *header) return bdl_report(context, BDL_ERROR_FORMAT, "the file ends in its header");
    if (header->version < 1 || header->version > BDL_FORMAT_VERSION)
        return bdl_report(context, BDL_ERROR_FORMAT,
                          "the file has format version %" PRId64 ", and this library reads 1 to %d",
                          header->version, BDL_FORMAT_VERSION);
    if ((uint64_t)header->size != size)
        return bdl_report(context, BDL_ERROR_FORMAT, "the file has %zu bytes, but was written with %" PRId64,
                          size, header->size);
    const bdl_allocator *allocator = &bdl_resolve(context)->allocator;
    if (!(*model = bdl_take_zeros(allocator, sizeof **model)))
        return bdl_report(context, BDL_ERROR_MEMORY, "could not get memory for the model");
    **model = (bdl_model){.size = size, .ownership = ownership};
    if (ownership == BDL_COPIED && !((*model)->file = bdl_take_for_weights(allocator, size)))
        return bdl_report(context, BDL_ERROR_MEMORY, "could not get %zu bytes for the model", size);
    return BDL_OK;
}

static bdl_status finish_model(bdl_context *context, bdl_model *model, const bdl_file_header *header) {
    if (memcmp(model->file, header, sizeof *header) != 0 ||
        bdl_file_checksum(model->file, model->size) != header->checksum)
        return bdl_report(context, BDL_ERROR_FORMAT, "the file is damaged: its checksum does not match");
    BDL_TRY(bdl_parse_model(context, model));
    /* A dry run has every op judge its own operands. */
    size_t unused;
    bdl_status status = bdl_model_workspace_size(context, model, &unused);
    return status != BDL_OK && bdl_isa() ? BDL_ERROR_FORMAT : status;
}

static bdl_status require_success(bdl_context *context, const char *cause) {
    return cause ? bdl_report(context, BDL_ERROR_IO, "%s", cause) : BDL_OK;
}

static bdl_status load_file(bdl_context *context, bdl_model **model, bdl_file *file,
                            bdl_ownership ownership) {
    const size_t size = file->size;
    bdl_file_header header = {0};
    const char *cause = bdl_read_file(file, &header, size < sizeof header ? size : sizeof header);
    BDL_TRY(require_success(context, cause));
    BDL_TRY(begin_model(context, model, &header, size, ownership));
    if (ownership == BDL_MAPPED) cause = bdl_map_file(file, &(*model)->file);
    else cause = bdl_read_file(file, (char *)(*model)->file, size);
    BDL_TRY(require_success(context, cause));
    return finish_model(context, *model, &header);
}

static bdl_status load_bytes(bdl_context *context, bdl_model **model, const void *bytes, size_t size,
                             bdl_ownership ownership) {
    bdl_file_header header = {0};
    memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
    BDL_TRY(begin_model(context, model, &header, size, ownership));
    if (ownership == BDL_BORROWED) (*model)->file = bytes;
    else memcpy((char *)(*model)->file, bytes, size);
    return finish_model(context, *model, &header);
}

/* After a failure, frees the model and puts the source's name before the message. */
static bdl_status conclude(bdl_context *context, bdl_model **model, bdl_status status, const char *source) {
    enum { LONGEST_NAME = 200 }; /* leaves room for the cause */
    if (status == BDL_OK) return status;
    bdl_model_free(*model);
    *model = NULL;
    char cause[BDL_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", bdl_error_message(context));
    size_t length = strlen(source);
    size_t cut = length > LONGEST_NAME ? length - LONGEST_NAME : 0;
    return bdl_report(context, status, "%s%s: %s", cut ? "..." : "", source + cut, cause);
}

static bdl_status from_path(bdl_context *context, bdl_model **model, const char *path,
                            bdl_ownership ownership, const char *function) {
    if (model) *model = NULL;
    if (!model || !path)
        return bdl_report(context, BDL_ERROR_VALUE, "%s: %s is NULL", function, model ? "path" : "model");
    bdl_file file;
    bdl_status status = require_success(context, bdl_open_file(&file, path));
    if (status == BDL_OK) status = load_file(context, model, &file, ownership);
    bdl_close_file(&file);
    return conclude(context, model, status, path);
}

static bdl_status from_bytes(bdl_context *context, bdl_model **model, const void *bytes, size_t size,
                             bdl_ownership ownership, const char *function) {
    if (model) *model = NULL;
    if (!model || !bytes)
        return bdl_report(context, BDL_ERROR_VALUE, "%s: %s is NULL", function, model ? "bytes" : "model");
    if (ownership == BDL_BORROWED && (uintptr_t)bytes % BDL_MODEL_ALIGNMENT)
        return bdl_report(context, BDL_ERROR_VALUE,
                          "%s: bytes is not aligned to %d; bdl_model_load_memory copies from any address",
                          function, BDL_MODEL_ALIGNMENT);
    return conclude(context, model, load_bytes(context, model, bytes, size, ownership), function);
}

bdl_status bdl_model_load(bdl_context *context, bdl_model **model, const char *path) {
    return from_path(context, model, path, BDL_COPIED, "model_load");
}

bdl_status bdl_model_map(bdl_context *context, bdl_model **model, const char *path) {
    return from_path(context, model, path, BDL_MAPPED, "model_map");
}

bdl_status bdl_model_load_memory(bdl_context *context, bdl_model **model, const void *bytes, size_t size) {
    return from_bytes(context, model, bytes, size, BDL_COPIED, "model_load_memory");
}

bdl_status bdl_model_borrow(bdl_context *context, bdl_model **model, const void *bytes, size_t size) {
    return from_bytes(context, model, bytes, size, BDL_BORROWED, "model_borrow");
}

void bdl_model_free(bdl_model *model) {
    if (!model) return;
    for (bdl_plan *plan = model->plan; plan && plan < model->plan + model->plans; plan++) {
        for (int64_t i = 0; plan->step && i < plan->steps; i++) bdl_give_back(plan->step[i].operand);
        bdl_give_back(plan->step);
        bdl_give_back(plan->signature);
    }
    bdl_give_back(model->plan);
    bdl_give_back(model->name);
    if (model->ownership == BDL_COPIED) bdl_give_back(model->file);
    if (model->ownership == BDL_MAPPED && model->file) bdl_unmap_file(model->file, model->size);
    bdl_give_back(model);
}
