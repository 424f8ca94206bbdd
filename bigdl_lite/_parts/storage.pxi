# The memory behind Tensors. Views, arrays and running ops each hold a reference to its Storage.

cdef extern from *:
    """
    #include <sys/mman.h>
    static void ask_for_huge_pages(char *start, size_t bytes) {
    #ifdef MADV_HUGEPAGE
        size_t before_page = -(uintptr_t)start % 4096;
        madvise(start + before_page, bytes - before_page, MADV_HUGEPAGE);
    #endif
    }
    #define is_only_reference(object) (Py_REFCNT(object) == 1)
    """
    void ask_for_huge_pages(char *start, size_t bytes)
    bint is_only_reference(PyObject *)

cdef enum:
    ALIGNMENT = 64
    LARGE_BYTES = 1 << 16
    HUGE_PAGE_BYTES = 1 << 21
    STAGGER_BYTES = 576  # large buffers start at different offsets in a page, against 4 KiB aliasing
    STAGGER_STEPS = 7
    MOST_SPARES = 8
    MOST_SPARE_BYTES = 1 << 29

cdef struct Block:
    void *allocation
    char *data
    int64_t nbytes

# Memory of arrays that modules returned and callers dropped, oldest first. Fresh pages would fault.
cdef Block spares[MOST_SPARES]
cdef int spare_count = 0
cdef int64_t spare_bytes = 0
cdef unsigned large_allocations = 0
cdef int64_t allocations = 0


cdef Block remove_spare(int index) noexcept:
    global spare_count, spare_bytes
    cdef Block block = spares[index]
    spare_count -= 1
    spare_bytes -= block.nbytes
    memmove(&spares[index], &spares[index + 1], (spare_count - index) * sizeof(Block))
    return block


cdef void keep_spare(Block block) noexcept:
    global spare_count, spare_bytes
    while spare_count == MOST_SPARES or spare_bytes + block.nbytes > MOST_SPARE_BYTES:
        free(remove_spare(0).allocation)
    spares[spare_count] = block
    spare_count += 1
    spare_bytes += block.nbytes


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Storage:
    """Memory of our own, or a reference to the array that owns it."""

    cdef Block block
    cdef object owner
    cdef bint recycled

    def __dealloc__(self):
        if self.recycled and LARGE_BYTES <= self.block.nbytes <= MOST_SPARE_BYTES:
            keep_spare(self.block)
        else:
            free(self.block.allocation)

    def __reduce__(self):
        raise TypeError("a Storage cannot be pickled; pickle its Tensor")


cdef Storage new_storage(int64_t nbytes, bint zeroed):
    global large_allocations, allocations
    cdef Storage storage = Storage.__new__(Storage)
    cdef size_t offset = 0
    cdef int i
    if nbytes >= LARGE_BYTES:
        for i in range(spare_count - 1, -1, -1):
            if not zeroed and spares[i].nbytes == nbytes:
                storage.block = remove_spare(i)
                return storage
        large_allocations += 1
        offset = large_allocations % STAGGER_STEPS * STAGGER_BYTES
    cdef size_t size = nbytes + offset + ALIGNMENT
    cdef char *start = <char *>(calloc(size, 1) if zeroed else malloc(size))
    if start == NULL:
        raise MemoryError(f"could not allocate {nbytes} bytes for a tensor")
    if nbytes >= HUGE_PAGE_BYTES:
        ask_for_huge_pages(start, size)
    allocations += 1
    storage.block = Block(start, start + offset + (ALIGNMENT - <uintptr_t>start % ALIGNMENT), nbytes)
    return storage


def _allocation_count():
    """How many buffers have been taken from the system."""
    return allocations
