/* All the memory that the library takes comes from here. */
#pragma once

#include "bigdl_lite.h"

enum { BDL_ALIGNMENT = BDL_MODEL_ALIGNMENT };

/* A host's functions. All zeros stand for malloc and free. */
typedef struct {
    bdl_allocate allocate;
    bdl_release release;
    void *heap;
} bdl_allocator;

static inline size_t bdl_aligned_size(size_t bytes) {
    return (bytes + BDL_ALIGNMENT - 1) / BDL_ALIGNMENT * BDL_ALIGNMENT;
}

/* Each gives aligned memory, or NULL. Large weights get huge pages, unless the allocator is a host's. */
void *bdl_take_memory(const bdl_allocator *allocator, size_t size);
void *bdl_take_zeros(const bdl_allocator *allocator, size_t size);
void *bdl_take_for_weights(const bdl_allocator *allocator, size_t size);

/* Frees memory, or does nothing for NULL. An allocation records its allocator, so a model may outlast its
 * context. */
void bdl_give_back(const void *memory);
