# The operands, axes and shapes of `functional`. In Python, they would take as long as many of its ops.


def operands(*values, default=DTYPES[BDL_FLOAT32]):
    """The values as Tensors. An array keeps its type, and numbers take the first Tensor's, or the default."""
    cdef int code = require_code(default)
    for value in reversed(values):
        if isinstance(value, Tensor):
            code = (<Tensor>value).layout.dtype
        elif not is_operand(value):
            raise TypeError(f"expected a Tensor or a number, but got {type(value).__name__}")
    return [as_operand(value, code) for value in values]


# ---- Axes ----


cpdef int axis_of(x, axis) except -1:
    """The axis, counted from the first."""
    cdef int ndim = require_tensor(x).layout.ndim
    cdef Py_ssize_t d = PyNumber_AsSsize_t(axis, IndexError)
    if not -ndim <= d < ndim:
        raise IndexError(f"axis {d} is out of range for shape {x.shape}")
    return d + ndim if d < 0 else d


def axes_of(x, axis):
    """From one axis, several, or None for all."""
    if axis is None:
        return tuple([d for d in range(require_tensor(x).layout.ndim)])
    if not isinstance(axis, (tuple, list)):
        return (axis_of(x, axis),)
    axes = tuple([axis_of(x, each) for each in axis])
    if len(set(axes)) < len(axes):
        raise ValueError(f"{axis} names an axis twice")
    return axes


def empty_reduced(Tensor x not None, tuple axes not None, dtype=None):
    """A Tensor for a reduction to write to: x's shape, with a size of 1 on these axes."""
    cdef bdl_view kept = x.layout
    for axis in axes:
        kept.shape[read_dimension(&kept, axis)] = 1
    return new_result(kept.dtype if dtype is None else require_code(dtype), kept.ndim, kept.shape)


# ---- Views ----


def without_axes(Tensor x not None, tuple axes not None):
    """A view of index 0 on each of these axes."""
    cdef Tensor view = x.alias()
    cdef int d
    for d in range(view.layout.ndim - 1, -1, -1):
        if d in axes:
            select_index(&view.layout, d, 0)
    return view


cpdef Tensor reshaped(x, shape):
    """A view in that shape if the strides allow one, and otherwise a copy."""
    try:
        return require_tensor(x).view(shape)
    except ValueError:
        if x.is_contiguous():
            raise
    return x.clone().view(shape)


def permuted(x, tuple axes not None):
    cdef Tensor original = require_tensor(x).alias(), view = original.alias()
    cdef int d, source, seen = 0, ndim = original.layout.ndim
    for d in range(min(len(axes), ndim)):
        source = axis_of(original, axes[d])
        seen |= 1 << source
        view.layout.shape[d] = original.layout.shape[source]
        view.layout.strides[d] = original.layout.strides[source]
    if len(axes) != ndim or seen != (1 << ndim) - 1:
        raise ValueError(f"{axes} must name each axis of shape {x.shape} once")
    return view


def with_new_axis(x, axis):
    cdef Py_ssize_t d = PyNumber_AsSsize_t(axis, IndexError)
    cdef Tensor view = require_tensor(x).alias()
    cdef int ndim = view.layout.ndim + 1
    if not -ndim <= d < ndim:
        raise IndexError(f"axis {d} is out of range for a new axis in shape {x.shape}")
    insert_dimension(&view.layout, d + ndim if d < 0 else d)
    return view


# ---- Joining ----


def joined(list parts not None, axis):
    """A new Tensor of the parts, one after another along the axis."""
    if not parts:
        raise ValueError("there must be at least one Tensor to join")
    parts = [require_tensor(each).alias() for each in parts]
    cdef Tensor part, first = parts[0]
    cdef int d = axis_of(first, axis)
    cdef bdl_view expected = first.layout
    length = 0
    for part in parts:
        if part.layout.dtype != first.layout.dtype:
            raise TypeError(f"Tensors to join must have one type, but got {first.dtype} and {part.dtype}")
        if part.layout.ndim == expected.ndim:
            expected.shape[d] = part.layout.shape[d]
        if not bdl_same_shape(&part.layout, &expected):
            raise ValueError(f"cannot join shapes {first.shape} and {part.shape}: only axis {d} may differ")
        length += part.layout.shape[d]

    expected.shape[d] = length
    cdef Tensor whole = new_result(expected.dtype, expected.ndim, expected.shape)
    cdef int64_t start = 0
    for part in parts:
        COPY.apply(whole.narrow(d, start, part.layout.shape[d]), part)
        start += part.layout.shape[d]
    return whole
