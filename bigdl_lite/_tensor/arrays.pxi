# Element types, and crossing to and from NumPy.

cdef tuple DTYPES = tuple(map(np.dtype, ("float32", "float64", "int32", "int64")))  # in the order of bdl_dtype
cdef object NUMPY_NUMBERS = (np.integer, np.floating, np.bool_)


cdef int code_of(cnp.dtype dtype) noexcept:
    """The bdl_dtype of this kind and size, or -1."""
    if dtype.itemsize != 4 and dtype.itemsize != 8:
        return -1
    if dtype.kind == c"f":
        return BDL_FLOAT32 if dtype.itemsize == 4 else BDL_FLOAT64
    if dtype.kind == c"i":
        return BDL_INT32 if dtype.itemsize == 4 else BDL_INT64
    return -1


cdef int require_code(dtype) except -1:
    cdef int code = code_of(dtype if isinstance(dtype, cnp.dtype) else np.dtype(dtype))
    if code < 0:
        raise TypeError(f"a Tensor holds float32, float64, int32 or int64, not {np.dtype(dtype)}")
    return code


cdef inline bint is_number(value):
    return isinstance(value, (float, int)) or (type(value) is not Tensor and isinstance(value, NUMPY_NUMBERS))


cdef inline Tensor require_tensor(value):
    if not isinstance(value, Tensor):
        kind = "a table" if isinstance(value, (list, tuple)) else type(value).__name__
        raise TypeError(f"expected a Tensor, but got {kind}")
    return <Tensor>value


cdef bint is_shareable(cnp.ndarray array) noexcept:
    return code_of(array.descr) >= 0 and cnp.PyArray_ISNOTSWAPPED(array) and cnp.PyArray_ISALIGNED(array)


cpdef require_unmasked(data):
    """NumPy's conversions drop a masked array's mask, and so would expose the values that it hides."""
    if isinstance(data, cnp.ndarray) and not cnp.PyArray_CheckExact(data) and np.ma.is_masked(data):
        raise ValueError(
            f"a masked array hides {np.ma.count_masked(data)} of its {data.size} values, and a Tensor has no mask: "
            "drop those samples, or choose their value with .filled(value)"
        )


cdef Tensor share_array(cnp.ndarray array):
    cdef int d, size = cnp.PyArray_ITEMSIZE(array)
    if not cnp.PyArray_CheckExact(array):
        require_unmasked(array)
    cdef Tensor tensor = Tensor.__new__(Tensor)
    require_dimensions(array.ndim)
    tensor.layout.data = cnp.PyArray_DATA(array)
    tensor.layout.dtype = code_of(array.descr)
    tensor.layout.ndim = array.ndim
    for d in range(array.ndim):
        tensor.layout.shape[d] = array.shape[d]
        tensor.layout.strides[d] = array.strides[d] // size
    require_valid(&tensor.layout)
    tensor.read_only = not cnp.PyArray_ISWRITEABLE(array)
    tensor.storage = Storage.__new__(Storage)
    tensor.storage.owner = array
    return tensor


cdef cnp.ndarray array_of(Tensor tensor):
    cdef bdl_view layout = tensor.layout
    cdef Storage storage = tensor.storage
    cdef cnp.npy_intp shape[8]
    cdef cnp.npy_intp strides[8]
    cdef int d
    cdef bint empty = bdl_count(&layout) == 0
    for d in range(layout.ndim):
        shape[d] = layout.shape[d]
        strides[d] = layout.strides[d] * bdl_item_size(layout.dtype)
        if empty or shape[d] == 1:
            strides[d] = abs(strides[d])
    cdef int flags = 0 if tensor.read_only or bdl_overlaps_itself(&layout) else cnp.NPY_ARRAY_WRITEABLE
    cdef cnp.ndarray array = cnp.PyArray_New(np.ndarray, layout.ndim, shape, (<cnp.dtype>DTYPES[layout.dtype]).type_num,
                                             strides, layout.data, 0, flags, None)
    if layout.data != NULL:
        cnp.set_array_base(array, storage)
    return array


cdef cnp.ndarray parse_numbers(data):
    require_unmasked(data)
    if isinstance(data, (list, tuple)) and data and isinstance(data[0], cnp.ndarray):
        for row in data:
            require_unmasked(row)
    cdef cnp.ndarray array = np.asarray(data)
    if chr(array.descr.kind) not in "biuf":
        raise TypeError(f"a Tensor holds real numbers, and this {type(data).__name__} holds {array.dtype}")
    return array


cdef Tensor copy_numbers(data, int code):
    """A new Tensor. With code -1, arrays keep a supported type, and the rest becomes float32."""
    cdef cnp.ndarray array = parse_numbers(data)
    if code < 0 and not isinstance(data, (list, tuple, range, float, int)):
        code = code_of(array.descr)
    code = max(code, <int>BDL_FLOAT32)
    if not bdl_is_float(code) and array.size:
        limits = np.iinfo(DTYPES[code])
        if not limits.min - 1 < array.min().item() <= array.max().item() < limits.max + 1:
            raise OverflowError(f"values from {array.min()} to {array.max()} do not fit in {DTYPES[code]}")
    require_dimensions(array.ndim)
    cdef Tensor tensor = allocate(code, array.ndim, <int64_t *>array.shape, False, False)
    np.copyto(array_of(tensor), array, casting="unsafe")
    return tensor


cdef Tensor as_operand(value, int code):
    """A Tensor as it is, an array in its own type, or nested numbers in the type `code`."""
    if isinstance(value, Tensor):
        return <Tensor>value
    if isinstance(value, cnp.ndarray):
        return share_array(value) if is_shareable(value) else copy_numbers(value, -1)
    if is_number(value):
        return number_tensor(value, code)
    cdef Tensor operand = copy_numbers(value, code)
    if not bdl_is_float(code) and not np.array_equal(array_of(operand), value):
        raise TypeError(f"an {DTYPES[code]} tensor needs whole numbers, and this {type(value).__name__} has fractions")
    return operand


cdef Tensor number_tensor(value, int code):
    cdef Tensor tensor = allocate(code, 0, NULL, False, False)
    if code == BDL_FLOAT32:
        (<float *>tensor.layout.data)[0] = <float><double>value
    elif code == BDL_FLOAT64:
        (<double *>tensor.layout.data)[0] = value
    elif not float(value).is_integer():
        raise TypeError(f"an {DTYPES[code]} tensor needs a whole number, not {value}")
    elif code == BDL_INT32:
        (<int32_t *>tensor.layout.data)[0] = int(value)
    else:
        (<int64_t *>tensor.layout.data)[0] = int(value)
    return tensor


def from_numpy(array):
    """A Tensor that shares the array's memory. It raises if that can't be; `Tensor(array)` copies."""
    if not isinstance(array, cnp.ndarray):
        raise TypeError(f"from_numpy needs a NumPy array, not {type(array).__name__}")
    require_code(array.dtype)
    if not is_shareable(array):
        fault = "is not aligned" if array.dtype.isnative else "has a foreign byte order"
        raise ValueError(f"cannot share an array that {fault}; Tensor(array) copies it")
    return share_array(array)


def from_dlpack(source):
    """A Tensor that shares the memory of any CPU array with `__dlpack__`, such as a torch tensor."""
    if isinstance(source, Tensor):
        return (<Tensor>source).alias()
    # Older NumPys make read-only whatever passes through DLPack.
    return from_numpy(source if isinstance(source, cnp.ndarray) else np.from_dlpack(source))
