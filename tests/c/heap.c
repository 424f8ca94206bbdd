/* The tests' allocator. */
#include "check.h"

static void *allocate(void *argument, size_t size) {
    heap *counts = argument;
    if (++counts->requests == counts->failing) return NULL;
    counts->held += size;
    return (char *)memset(malloc(size + 1), 0xFF, size + 1) + 1;
}

static void release(void *argument, void *memory, size_t size) {
    ((heap *)argument)->held -= size;
    free((char *)memory - 1);
}

bdl_context *context_on(heap *counts) { return bdl_context_new_with_allocator(allocate, release, counts); }
