/* Gets a file into memory, and makes sure that it is ours, whole and undamaged. */
#define _POSIX_C_SOURCE 200809L
#define _DEFAULT_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* A run reads all the weights, and small pages would make it wait for their addresses. */
static void *allocate_file(size_t size) {
    enum { HUGE_PAGE = 1 << 21 };
    const size_t unit = size < 2 * HUGE_PAGE ? BDL_ALIGNMENT : HUGE_PAGE;
    void *file = aligned_alloc(unit, (size + unit - 1) / unit * unit);
#ifdef MADV_HUGEPAGE
    if (file && unit == HUGE_PAGE) madvise(file, size, MADV_HUGEPAGE);
#endif
    return file;
}

/* Judges a file of `size` bytes by its header, and only then takes memory for it, unless some is `lent`. */
static bdl_status begin_model(bdl_context *context, bdl_model **model, const bdl_file_header *header,
                              size_t size, void *lent) {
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
    if (!(*model = calloc(1, sizeof **model)) || !((*model)->file = lent ? lent : allocate_file(size)))
        return bdl_report(context, BDL_ERROR_MEMORY, "could not get %zu bytes for the model", size);
    (*model)->borrows_file = lent;
    return BDL_OK;
}

static bdl_status finish_model(bdl_context *context, bdl_model *model, const bdl_file_header *header) {
    if (memcmp(model->file, header, sizeof *header) != 0 ||
        bdl_file_checksum(model->file, (size_t)header->size) != header->checksum)
        return bdl_report(context, BDL_ERROR_FORMAT, "the file is damaged: its checksum does not match");
    BDL_TRY(bdl_parse_model(context, model));
    /* A dry run has every op judge its own operands. */
    size_t unused;
    bdl_status status = bdl_model_workspace_size(context, model, &unused);
    return status != BDL_OK && bdl_isa() ? BDL_ERROR_FORMAT : status;
}

static bdl_status report_errno(bdl_context *context) {
    char cause[128] = "cannot be read";
    strerror_r(errno, cause, sizeof cause);
    return bdl_report(context, BDL_ERROR_IO, "%s", cause);
}

static bdl_status read_start(bdl_context *context, int file, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, (char *)bytes + done, size - done, (off_t)done);
        if (count == 0) return bdl_report(context, BDL_ERROR_IO, "the file shrank while it was being read");
        if (count > 0) done += (size_t)count;
        else if (errno != EINTR) return report_errno(context);
    }
    return BDL_OK;
}

static bdl_status load_file(bdl_context *context, bdl_model **model, int file) {
    struct stat facts;
    if (file < 0 || fstat(file, &facts) != 0) return report_errno(context);
    if (!S_ISREG(facts.st_mode)) return bdl_report(context, BDL_ERROR_IO, "not a regular file");
    const size_t size = (size_t)facts.st_size;
    bdl_file_header header = {0};
    BDL_TRY(read_start(context, file, &header, size < sizeof header ? size : sizeof header));
    BDL_TRY(begin_model(context, model, &header, size, NULL));
    BDL_TRY(read_start(context, file, (*model)->file, size));
    return finish_model(context, *model, &header);
}

static bdl_status load_bytes(bdl_context *context, bdl_model **model, const void *bytes, size_t size,
                             void *lent) {
    bdl_file_header header = {0};
    memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
    BDL_TRY(begin_model(context, model, &header, size, lent));
    if (!lent) memcpy((*model)->file, bytes, size);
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
    size_t length = strlen(source), cut = length > LONGEST_NAME ? length - LONGEST_NAME : 0;
    return bdl_report(context, status, "%s%s: %s", cut ? "..." : "", source + cut, cause);
}

bdl_status bdl_model_load(bdl_context *context, bdl_model **model, const char *path) {
    if (model) *model = NULL;
    if (!model || !path) return bdl_report(context, BDL_ERROR_VALUE, "model_load: an argument is NULL");
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* opening a pipe would wait for a writer */
    bdl_status status = load_file(context, model, file);
    if (file >= 0) close(file);
    return conclude(context, model, status, path);
}

bdl_status bdl_model_load_memory(bdl_context *context, bdl_model **model, const void *bytes, size_t size) {
    if (model) *model = NULL;
    if (!model || !bytes)
        return bdl_report(context, BDL_ERROR_VALUE, "model_load_memory: an argument is NULL");
    return conclude(context, model, load_bytes(context, model, bytes, size, NULL), "model_load_memory");
}

bdl_status bdl_model_borrow(bdl_context *context, bdl_model **model, void *bytes, size_t size) {
    *model = NULL;
    return conclude(context, model, load_bytes(context, model, bytes, size, bytes), "the plan");
}

void bdl_model_free(bdl_model *model) {
    if (!model) return;
    for (bdl_plan *plan = model->plan; plan && plan < model->plan + model->plans; plan++) {
        for (int64_t i = 0; plan->step && i < plan->steps; i++) free(plan->step[i].operand);
        free(plan->step);
        free(plan->port);
    }
    free(model->plan);
    free(model->name);
    if (!model->borrows_file) free(model->file);
    free(model);
}
