#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"

/* How to free an allocation. It lies just before the aligned memory. */
typedef struct {
    bdl_release release;
    void *heap, *start;
    size_t size;
} allocation_header;

static void *take(const bdl_allocator *allocator, size_t size, size_t alignment) {
    size += sizeof(allocation_header) + alignment - 1;
    char *start = allocator->allocate ? allocator->allocate(allocator->heap, size) : malloc(size);
    if (!start) return NULL;
    char *memory = start + sizeof(allocation_header);
    memory += -(uintptr_t)memory % alignment;
    ((allocation_header *)memory)[-1] = (allocation_header){allocator->release, allocator->heap, start, size};
    return memory;
}

void *bdl_take_memory(const bdl_allocator *allocator, size_t size) {
    return take(allocator, size, BDL_ALIGNMENT);
}

void *bdl_take_zeros(const bdl_allocator *allocator, size_t size) {
    void *memory = bdl_take_memory(allocator, size);
    return memory ? memset(memory, 0, size) : NULL;
}

/* Large weights go in huge pages: a run reads them all, and small pages would miss the TLB. */
void *bdl_take_for_weights(const bdl_allocator *allocator, size_t size) {
    enum { HUGE_PAGE = 1 << 21 };
    if (allocator->allocate || size < 2 * HUGE_PAGE) return bdl_take_memory(allocator, size);
    void *memory = take(allocator, size, HUGE_PAGE);
    if (memory) bdl_ask_for_huge_pages(memory, size);
    return memory;
}

void bdl_give_back(const void *memory) {
    if (!memory) return;
    const allocation_header taken = ((const allocation_header *)memory)[-1];
    if (taken.release) taken.release(taken.heap, taken.start, taken.size);
    else free(taken.start);
}
