# Where a Tensor's elements lie, apart from the memory that holds them.


@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class Layout:
    """A view's address, shape and strides. Unlike a Tensor, it keeps no memory alive."""

    cdef bdl_view view
    cdef readonly int64_t storage  # a number that no other storage has had; 0 for a view without elements

    @property
    def shape(self):
        return shape_of(&self.view)

    @property
    def dtype(self):
        return DTYPES[self.view.dtype]

    @property
    def is_float(self):
        return self.view.dtype == BDL_FLOAT32 or self.view.dtype == BDL_FLOAT64

    def fits(self, Tensor tensor not None):
        """Whether the tensor has its shape and type."""
        return tensor.layout.dtype == self.view.dtype and bdl_same_shape(&tensor.layout, &self.view)

    @property
    def count(self):
        return bdl_count(&self.view)

    @property
    def span(self):
        """Its lowest address, and the one after its highest element."""
        cdef int64_t reach, size = bdl_item_size(self.view.dtype)
        cdef int64_t start = <uintptr_t>self.view.data, end = start + size
        cdef int d
        if bdl_count(&self.view) == 0:
            return start, start
        for d in range(self.view.ndim):
            reach = (self.view.shape[d] - 1) * self.view.strides[d] * size
            if reach < 0:
                start += reach
            else:
                end += reach
        return start, end

    @property
    def repeats(self):
        """Whether it shows an element more than once, as an expanded view does."""
        return bdl_overlaps_itself(&self.view)

    def without_repeats(self):
        """This layout, with the size 1 along each expanded dimension."""
        cdef Layout layout = Layout.__new__(Layout)
        cdef int d
        layout.view, layout.storage = self.view, self.storage
        for d in range(self.view.ndim):
            if self.view.strides[d] == 0:
                layout.view.shape[d] = 1
        return layout

    def has_elements_of(self, Layout other not None):
        """Whether both list the same elements in row-major order."""
        cdef const bdl_view *a = &self.view
        cdef const bdl_view *b = &other.view
        cdef int d
        if a.data != b.data or bdl_count(a) != bdl_count(b):
            return False
        if bdl_is_contiguous(a) and bdl_is_contiguous(b):
            return True
        if not bdl_same_shape(a, b):
            return False
        for d in range(a.ndim):
            if a.shape[d] > 1 and a.strides[d] != b.strides[d]:
                return False
        return True

    def within(self, Tensor block not None, int64_t start):
        """The same view of a vector that stands for the memory from the address `start` on."""
        offset = (<int64_t><uintptr_t>self.view.data - start) // bdl_item_size(self.view.dtype)
        return window(block, offset, self.shape, tuple_of(self.view.strides, self.view.ndim))


cdef Layout layout_of(Tensor tensor):
    cdef Layout layout = Layout.__new__(Layout)
    layout.view = tensor.layout
    if tensor.storage is not None and bdl_count(&tensor.layout):
        layout.storage = tensor.storage.serial
    return layout
