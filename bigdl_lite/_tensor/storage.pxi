# The memory behind Tensors. Views, arrays and running ops each hold a reference to its Storage.

cdef extern from *:
    """
    #define is_only_reference(object) (Py_REFCNT(object) == 1)
    """
    bint is_only_reference(PyObject *)

cdef enum:
    ALIGNMENT = 64
    LARGE_BYTES = 1 << 16
    DROPPED_BYTES = 1 << 18  # a smaller gradient is cheaper to keep than to take from the pool
    HUGE_PAGE_BYTES = 1 << 21
    STAGGER_BYTES = 576  # large buffers start at different offsets in a page, against 4 KiB aliasing
    STAGGER_STEPS = 7
    MOST_POOLED = 64
    POOLED_AFTER_A_MISS = 8  # a pool that holds more, and nothing that fits, gives its oldest block back
    MOST_POOLED_BYTES = 1 << 29
    MOST_OVERSIZE = 4  # a block may be this many times what is asked for

cdef struct Block:
    void *allocation
    char *data
    int64_t nbytes

# The buffer pool: dropped memory of new results and of returned arrays, oldest first. Fresh pages would fault.
cdef Block pool[MOST_POOLED]
cdef int pool_count = 0
cdef int64_t pool_bytes = 0
cdef unsigned large_allocations = 0
cdef int64_t allocations = 0
cdef int64_t storage_count = 0


cdef Block take_from_pool(int index) noexcept:
    global pool_count, pool_bytes
    cdef Block block = pool[index]
    pool_count -= 1
    pool_bytes -= block.nbytes
    memmove(&pool[index], &pool[index + 1], (pool_count - index) * sizeof(Block))
    return block


cdef void return_to_pool(Block block) noexcept:
    global pool_count, pool_bytes
    while pool_count == MOST_POOLED or pool_bytes + block.nbytes > MOST_POOLED_BYTES:
        free(take_from_pool(0).allocation)
    pool[pool_count] = block
    pool_count += 1
    pool_bytes += block.nbytes


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Storage:
    """Memory of our own, or a reference to the array that owns it."""

    cdef Block block
    cdef int64_t serial
    cdef object owner
    cdef object pages  # the mapping that holds its memory, if the block has no allocation
    cdef bint pooled  # its memory goes to the pool
    cdef bint aliased  # by a returned array, which its holder may keep
    cdef bint has_ties  # so copies keep its marked views together

    def __cinit__(self):
        global storage_count
        storage_count += 1
        self.serial = storage_count

    def __dealloc__(self):
        if self.pooled and self.pages is None and LARGE_BYTES <= self.block.nbytes <= MOST_POOLED_BYTES:
            return_to_pool(self.block)
        else:
            free(self.block.allocation)

    def __reduce__(self):
        raise TypeError("a Storage cannot be pickled; pickle its Tensor")


cdef Storage new_storage(int64_t nbytes, bint zeroed, bint pooled=False):
    global large_allocations, allocations
    cdef Storage storage = Storage.__new__(Storage)
    storage.pooled = pooled
    cdef size_t offset = 0
    cdef int i, best = -1
    if nbytes >= LARGE_BYTES:
        for i in range(pool_count if pooled else 0):
            if nbytes <= pool[i].nbytes <= MOST_OVERSIZE * nbytes and (best < 0 or pool[i].nbytes <= pool[best].nbytes):
                best = i
        if best >= 0:
            storage.block = take_from_pool(best)
            return storage
        if pool_count > POOLED_AFTER_A_MISS:
            free(take_from_pool(0).allocation)
        large_allocations += 1
        offset = large_allocations % STAGGER_STEPS * STAGGER_BYTES
    cdef size_t size = nbytes + offset + ALIGNMENT
    cdef char *start = <char *>(calloc(size, 1) if zeroed else malloc(size))
    if start == NULL:
        raise MemoryError(f"could not allocate {nbytes} bytes for a tensor")
    if nbytes >= HUGE_PAGE_BYTES:
        bdl_ask_for_huge_pages(start, size)
    allocations += 1
    storage.block = Block(start, start + offset + (ALIGNMENT - <uintptr_t>start % ALIGNMENT), nbytes)
    return storage


cdef Storage mapped_storage(int64_t nbytes):
    """Zeros that take no memory until they are written. calloc would clear what it recycles."""
    import mmap
    import sys

    cdef Storage storage = Storage.__new__(Storage)
    try:
        if sys.platform == "linux":  # 0x4000 is MAP_NORESERVE, which `mmap` names only from Python 3.13
            pages = mmap.mmap(-1, nbytes, flags=mmap.MAP_PRIVATE | 0x4000)
        else:
            pages = mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"could not allocate {nbytes} bytes for a tensor") from error
    storage.pages = np.frombuffer(pages, np.uint8)
    storage.block = Block(NULL, (<cnp.ndarray>storage.pages).data, nbytes)
    return storage


def _allocation_count():
    """How many buffers have been taken from the system."""
    return allocations
