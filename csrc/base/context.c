#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A context keeps no more than this between calls. Each thread of a convolution takes a few MiB. */
static size_t largest_arena(const bdl_context *context) {
    return (size_t)(64 + 8 * bdl_get_num_threads(context)) << 20;
}

static _Thread_local bdl_context default_context;

int bdl_version(void) { return BDL_VERSION; }

bdl_context *bdl_resolve(bdl_context *context) { return context ? context : &default_context; }

bdl_context *bdl_context_new(void) { return calloc(1, sizeof(bdl_context)); }

void bdl_context_free(bdl_context *context) {
    if (context && !context->scratch.borrowed) free(context->scratch.arena);
    free(context);
}

const char *bdl_error_message(const bdl_context *context) {
    return (context ? context : &default_context)->message;
}

bdl_status bdl_report(bdl_context *context, bdl_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bdl_resolve(context)->message, BDL_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return status;
}

void *bdl_take_scratch(bdl_context *context, size_t bytes) {
    bdl_scratch_memory *scratch = &context->scratch;
    size_t start = scratch->used;
    scratch->used += bytes;
    if (scratch->arena && scratch->used <= scratch->capacity) return scratch->arena + start;
    void **block = scratch->borrowed ? NULL : aligned_alloc(BDL_ALIGNMENT, BDL_ALIGNMENT + bytes);
    if (!block) return NULL;
    *block = scratch->overflow;
    scratch->overflow = block;
    return (char *)block + BDL_ALIGNMENT;
}

void bdl_release_scratch(bdl_context *context) {
    bdl_scratch_memory *scratch = &context->scratch;
    /* The default context keeps nothing, since nobody frees it when its thread ends. */
    bool grow = scratch->overflow && scratch->used <= largest_arena(context) && context != &default_context;
    while (scratch->overflow) {
        void **block = scratch->overflow;
        scratch->overflow = *block;
        free(block);
    }
    if (grow) {
        free(scratch->arena);
        scratch->arena = aligned_alloc(BDL_ALIGNMENT, scratch->used);
        scratch->capacity = scratch->arena ? scratch->used : 0;
    }
    scratch->used = 0;
}
