# What every module call does with its Tensor or table. These run so often that they are compiled.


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
