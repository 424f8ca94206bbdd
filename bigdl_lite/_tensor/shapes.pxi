# Reading sizes, dimensions and indices from Python.


cdef int require_dimensions(Py_ssize_t ndim) except -1:
    if ndim > BDL_MAX_DIMS:
        raise ValueError(f"a Tensor has at most {BDL_MAX_DIMS} dimensions, not {ndim}")
    return 0


cdef tuple tuple_of(const int64_t *numbers, int count):
    cdef tuple result = PyTuple_New(count)
    cdef int i
    for i in range(count):
        number = <object>numbers[i]
        Py_INCREF(number)
        PyTuple_SET_ITEM(result, i, number)
    return result


cdef inline tuple shape_of(const bdl_view *layout):
    return tuple_of(layout.shape, layout.ndim)


cdef int require_valid(const bdl_view *layout) except -1:
    cdef const char *fault = bdl_view_fault(layout)
    if fault != NULL:
        raise ValueError(f"shape {shape_of(layout)} {fault.decode()}")
    return 0


cdef bdl_view plan_layout(int code, int ndim, const int64_t *shape) except *:
    """A checked contiguous layout whose data is yet to be set."""
    cdef bdl_view layout = bdl_contiguous(<void *>ALIGNMENT, <bdl_dtype>code, ndim, shape)
    require_valid(&layout)
    return layout


cdef inline bint is_array(value):
    return isinstance(value, cnp.ndarray) and (<cnp.ndarray>value).ndim > 0


cdef int read_sizes(tuple arguments, int64_t *shape) except -1:
    """Takes f(2, 3) and f((2, 3)) alike, and returns the number of dimensions."""
    sizes = arguments
    if len(arguments) == 1 and (isinstance(arguments[0], (tuple, list)) or is_array(arguments[0])):
        sizes = tuple(arguments[0])
    require_dimensions(len(sizes))
    cdef int d, overflow
    for d in range(len(sizes)):
        shape[d] = PyLong_AsLongLongAndOverflow(PyNumber_Index(sizes[d]), &overflow)
        if overflow or not -BDL_MAX_SIZE <= shape[d] <= BDL_MAX_SIZE:
            raise ValueError(f"shape {sizes} is too large")
    return len(sizes)


cdef int read_dimension(const bdl_view *layout, dimension) except -1:
    cdef Py_ssize_t d = PyNumber_AsSsize_t(dimension, IndexError)
    if not -layout.ndim <= d < layout.ndim:
        raise IndexError(f"dimension {d} is out of range for shape {shape_of(layout)}")
    return d + layout.ndim if d < 0 else d


cdef void skip_elements(bdl_view *layout, int d, int64_t count) noexcept:
    if bdl_count(layout):
        layout.data = <char *>layout.data + count * layout.strides[d] * bdl_item_size(layout.dtype)


cdef void remove_dimension(bdl_view *layout, int d) noexcept:
    layout.ndim -= 1
    memmove(&layout.shape[d], &layout.shape[d + 1], (layout.ndim - d) * sizeof(int64_t))
    memmove(&layout.strides[d], &layout.strides[d + 1], (layout.ndim - d) * sizeof(int64_t))


cdef int insert_dimension(bdl_view *layout, int d) except -1:
    require_dimensions(layout.ndim + 1)
    memmove(&layout.shape[d + 1], &layout.shape[d], (layout.ndim - d) * sizeof(int64_t))
    memmove(&layout.strides[d + 1], &layout.strides[d], (layout.ndim - d) * sizeof(int64_t))
    layout.shape[d] = layout.strides[d] = 1
    layout.ndim += 1
    return 0


cdef int select_index(bdl_view *layout, int d, index) except -1:
    if isinstance(index, bool) or not PyIndex_Check(index) or is_array(index):
        raise TypeError(f"an index is an integer, a slice, ... or None, not {type(index).__name__}")
    cdef Py_ssize_t at = PyNumber_AsSsize_t(index, IndexError)
    if not -layout.shape[d] <= at < layout.shape[d]:
        raise IndexError(f"index {at} is out of range for a dimension of size {layout.shape[d]}")
    skip_elements(layout, d, at + layout.shape[d] if at < 0 else at)
    remove_dimension(layout, d)
    return 0


cdef bint apply_index(bdl_view *layout, key) except -1:
    """Narrows the layout as NumPy's basic indexing does, and tells whether the key names one number."""
    cdef tuple items = key if isinstance(key, tuple) else (key,)
    cdef Py_ssize_t start, stop, step, length, spare = layout.ndim, ellipses = 0
    cdef int d = 0
    for item in items:
        ellipses += item is Ellipsis
        spare -= item is not Ellipsis and item is not None
    if spare < 0 or ellipses > 1:
        raise IndexError(f"too many indices for shape {shape_of(layout)}")
    for item in items:
        if item is Ellipsis:
            d += spare
        elif item is None:
            insert_dimension(layout, d)
            d += 1
        elif isinstance(item, slice):
            PySlice_GetIndicesEx(item, layout.shape[d], &start, &stop, &step, &length)
            skip_elements(layout, d, start if length else 0)
            layout.shape[d] = length
            layout.strides[d] *= step if length > 1 else 1
            d += 1
        else:
            select_index(layout, d, item)
    return layout.ndim == 0 and not ellipses


cdef int broadcast_shapes(const bdl_view *a, const bdl_view *b, int64_t *shape) except -1:
    """NumPy's rule. Returns the number of dimensions."""
    cdef int d, ndim = max(a.ndim, b.ndim)
    cdef int64_t first, second
    for d in range(1, ndim + 1):
        first = a.shape[a.ndim - d] if d <= a.ndim else 1
        second = b.shape[b.ndim - d] if d <= b.ndim else 1
        if first != second and first != 1 and second != 1:
            raise ValueError(f"shapes {shape_of(a)} and {shape_of(b)} do not broadcast together")
        shape[ndim - d] = second if first == 1 else first
    return ndim
