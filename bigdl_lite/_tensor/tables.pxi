# Tables: lists of Tensors and of further tables.


cpdef shapes(value):
    """A Tensor's shape, or a list of shapes for a table."""
    if isinstance(value, Tensor):
        return shape_of(&(<Tensor>value).layout)
    if isinstance(value, (list, tuple)):
        return [shapes(item) for item in value]
    raise TypeError(f"expected a Tensor or a table of them, but got {type(value).__name__}")


cpdef bint has_shapes(value, expected) except -1:
    """`shapes(value) == expected`, where `expected` may also be another Tensor or table, without building either."""
    cdef Py_ssize_t i
    cdef const bdl_view *layout
    if not isinstance(value, Tensor):
        if not isinstance(value, (list, tuple)) or not isinstance(expected, (list, tuple)) or len(value) != len(expected):
            return False
        for i in range(len(value)):
            if not has_shapes(value[i], expected[i]):
                return False
        return True
    layout = &(<Tensor>value).layout
    if isinstance(expected, Tensor):
        return bdl_same_shape(layout, &(<Tensor>expected).layout)
    if not isinstance(expected, tuple) or len(<tuple>expected) != layout.ndim:
        return False
    for i in range(layout.ndim):
        size = (<tuple>expected)[i]
        if not isinstance(size, int) or <int64_t>size != layout.shape[i]:
            return False
    return True


cpdef bint is_native(value):
    """Whether this is a Tensor, or a table of nothing but Tensors and such tables."""
    if isinstance(value, Tensor):
        return True
    if not isinstance(value, (list, tuple)) or not value:
        return False
    for item in value:
        if not is_native(item):
            return False
    return True


cpdef bint overlap(first, second):
    """Whether any Tensor of one may share memory with any of the other."""
    if isinstance(first, Tensor):
        if isinstance(second, Tensor):
            return bdl_may_overlap(&(<Tensor>first).layout, &(<Tensor>second).layout)
        first, second = second, first
    if isinstance(first, (list, tuple)):
        for item in first:
            if overlap(item, second):
                return True
    return False


cpdef aliases_of(value):
    """Views that keep their shapes and memory, whatever happens to the given Tensors."""
    return (<Tensor>value).alias() if isinstance(value, Tensor) else [aliases_of(item) for item in value]


cpdef read_only(value):
    """Views that nothing can write through."""
    if not isinstance(value, Tensor):
        return [read_only(item) for item in value]
    cdef Tensor view = (<Tensor>value).alias()
    view.read_only = True
    return view


cpdef bint is_borrowed(tensor) except -1:
    """Whether it is a writable view of an array's memory."""
    cdef Tensor view = tensor
    return not view.read_only and view.storage is not None and view.storage.owner is not None


def separate_view(Tensor tensor not None):
    """A read-only view that counts as a storage of its own. An expanded Tensor's elements are copied for that."""
    cdef Tensor view = share_array(array_of(tensor.clone() if bdl_overlaps_itself(&tensor.layout) else tensor))
    view.read_only = True
    return view


cpdef bint same_values(first, second) except -1:
    """Whether two Tensors, or tables, have the same shapes, types and bits."""
    if not isinstance(first, Tensor) or not isinstance(second, Tensor):
        if not has_shapes(first, second):
            return False
        for pair in zip(first, second):
            if not same_values(pair[0], pair[1]):
                return False
        return True
    cdef Tensor a = first, b = second
    if a.layout.dtype != b.layout.dtype or not bdl_same_shape(&a.layout, &b.layout):
        return False
    if bdl_count(&a.layout) == 0 or layout_of(a).has_elements_of(layout_of(b)):
        return True
    a, b = a.contiguous(), b.contiguous()
    return memcmp(a.layout.data, b.layout.data, bdl_count(&a.layout) * bdl_item_size(a.layout.dtype)) == 0


def as_tensor(data, dtype):
    """Numbers as a Tensor of this type, sharing an array's memory where possible."""
    cdef int code = code_of(dtype) if isinstance(dtype, cnp.dtype) else require_code(dtype)
    if isinstance(data, cnp.ndarray) and is_shareable(data) and code_of((<cnp.ndarray>data).descr) == code:
        return share_array(data)
    return copy_numbers(data, code)


def unpack_table(activity, *names):
    """The table's Tensors, which must be one for each name."""
    if isinstance(activity, Tensor) or len(activity) != len(names):
        raise ValueError(f"expected a table [{', '.join(names)}]: a list of {len(names)} arrays or Tensors")
    for item in activity:
        if not isinstance(item, Tensor):
            raise ValueError(f"expected a table [{', '.join(names)}] of tensors, but it holds another table")
    return activity
