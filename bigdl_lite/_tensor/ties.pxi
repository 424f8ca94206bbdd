# Views of one storage that stay so in a copy. Any other Tensor is copied by its own elements.


def keep_ties(Tensor tensor not None):
    """Have copies keep it tied to the other marked views of its storage, and return it."""
    tensor.copies_tied = True
    if tensor.storage is not None:
        tensor.storage.has_ties = True
    return tensor


cpdef bint keeps_ties(Tensor tensor):
    """Whether any view of its storage has been marked."""
    return tensor.storage is not None and tensor.storage.has_ties


cdef bint may_be_tied(Tensor tensor):
    if not tensor.copies_tied or bdl_count(&tensor.layout) == 0:
        return False
    return not (tensor.is_exclusive() and bdl_is_contiguous(&tensor.layout))


def _whole_storage(Tensor tensor not None):
    """A vector over all the memory that any view of this Tensor's storage can see."""
    if tensor.storage is None:
        return tensor.empty_instance()
    cdef int d, size = bdl_item_size(tensor.layout.dtype)
    cdef char *start = tensor.storage.block.data
    cdef int64_t reach, count = tensor.storage.block.nbytes // size
    cdef bdl_view layout
    if tensor.storage.owner is not None:
        layout = share_array(tensor.storage.owner).layout
        start, count = <char *>layout.data, min(bdl_count(&layout), 1)
        for d in range(layout.ndim if count else 0):
            reach = (layout.shape[d] - 1) * layout.strides[d]
            start += min(reach, 0) * size
            count += max(reach, -reach)
    layout = bdl_vector(start, <bdl_dtype>tensor.layout.dtype, count)
    return tensor.viewed_as(&layout)


def window(Tensor base not None, offset, shape, strides):
    """A view within a contiguous Tensor. The offset and the strides count elements."""
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    lowest, highest = offset + sum([r for r in reaches if r < 0]), offset + sum([r for r in reaches if r > 0])
    if not bdl_is_contiguous(&base.layout) or lowest < 0 or highest >= bdl_count(&base.layout):
        raise ValueError(f"a view of shape {tuple(shape)} does not lie within {bdl_count(&base.layout)} elements")
    cdef int64_t sizes[8]
    cdef int d, ndim = read_sizes((shape,), sizes)
    cdef bdl_view layout = plan_layout(base.layout.dtype, ndim, sizes)
    layout.data = <char *>base.layout.data + <int64_t>offset * bdl_item_size(layout.dtype)
    for d in range(ndim):
        layout.strides[d] = strides[d]
    return base.viewed_as(&layout)


cdef int64_t offset_in(Tensor part, Tensor whole):
    return (<char *>part.layout.data - <char *>whole.layout.data) // bdl_item_size(part.layout.dtype)


def same_window(Tensor part not None, Tensor whole not None, Tensor base not None):
    """The view of `base` that `part` is of `whole`. Both of those are contiguous."""
    return window(base, offset_in(part, whole), part.shape, part.stride())


cdef class _Whole:
    """A storage's memory, as the one object that pickle and deepcopy meet for all its views."""

    cdef Tensor tensor
    cdef object __weakref__

    def __reduce__(self):
        return Tensor, (self.tensor.numpy(),)

    def __deepcopy__(self, memo):
        return self.tensor.clone()


cdef object wholes = WeakValueDictionary()  # by place in memory, for as long as a copy is under way


cdef tuple reduce_tied(Tensor tensor):
    cdef _Whole whole = _Whole()
    whole.tensor = _whole_storage(tensor)
    whole = wholes.setdefault((<uintptr_t>whole.tensor.layout.data, whole.tensor.shape, tensor.dtype), whole)
    return _tied_window, (whole, offset_in(tensor, whole.tensor), tensor.shape, tensor.stride())


def _tied_window(*arguments):
    return keep_ties(window(*arguments))
