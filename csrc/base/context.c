#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>

/* The most scratch that a context keeps between calls. Each thread of a convolution takes a few MiB. */
static size_t largest_arena(const bdl_context *context) {
    return (size_t)(64 + 8 * bdl_get_num_threads(context)) << 20;
}

static _Thread_local bdl_context default_context;

int bdl_version(void) { return BDL_VERSION; }

bdl_context *bdl_resolve(bdl_context *context) { return context ? context : &default_context; }

static bdl_context *new_context(bdl_allocator allocator) {
    bdl_context *context = bdl_take_zeros(&allocator, sizeof *context);
    if (context) context->allocator = allocator;
    return context;
}

bdl_context *bdl_context_new(void) { return new_context((bdl_allocator){0}); }

bdl_context *bdl_context_new_with_allocator(bdl_allocate allocate, bdl_release release, void *heap) {
    return allocate && release ? new_context((bdl_allocator){allocate, release, heap}) : NULL;
}

void bdl_context_free(bdl_context *context) {
    if (context) bdl_give_back(context->scratch.arena);
    bdl_give_back(context);
}

const char *bdl_error_message(const bdl_context *context) {
    return (context ? context : &default_context)->message;
}

_Static_assert(ATOMIC_BOOL_LOCK_FREE == 2, "a signal handler may cancel");

void bdl_cancel(bdl_context *context) {
    if (context) context->cancelled = true;
}

void bdl_resume(bdl_context *context) {
    if (context) context->cancelled = false;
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
    void **block = scratch->borrowed ? NULL : bdl_take_memory(&context->allocator, BDL_ALIGNMENT + bytes);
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
        bdl_give_back(block);
    }
    if (grow) {
        bdl_give_back(scratch->arena);
        scratch->arena = bdl_take_memory(&context->allocator, scratch->used);
        scratch->capacity = scratch->arena ? scratch->used : 0;
    }
    scratch->used = 0;
}
