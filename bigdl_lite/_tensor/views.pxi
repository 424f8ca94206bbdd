# The views that `functional` gives, beyond those of the Tensor's methods.


cpdef Tensor reshaped(Tensor x, shape):
    """A view in that shape if the strides allow one, and otherwise a copy."""
    try:
        return x.view(shape)
    except ValueError:
        if x.is_contiguous():
            raise
    return x.clone().view(shape)


def permuted(Tensor x not None, tuple axes not None):
    cdef Tensor original = x.alias(), view = x.alias()
    cdef int d, source, seen = 0, ndim = original.layout.ndim
    for d in range(min(len(axes), ndim)):
        source = read_dimension(&original.layout, axes[d])
        seen |= 1 << source
        view.layout.shape[d] = original.layout.shape[source]
        view.layout.strides[d] = original.layout.strides[source]
    if len(axes) != ndim or seen != (1 << ndim) - 1:
        raise ValueError(f"{axes} must name each axis of shape {x.shape} once")
    return view


def with_new_axis(Tensor x not None, axis):
    cdef Py_ssize_t d = PyNumber_AsSsize_t(axis, IndexError)
    cdef Tensor view = x.alias()
    cdef int ndim = view.layout.ndim + 1
    if not -ndim <= d < ndim:
        raise IndexError(f"axis {d} is out of range for a new axis in shape {x.shape}")
    insert_dimension(&view.layout, d + ndim if d < 0 else d)
    return view
