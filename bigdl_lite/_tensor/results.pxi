# New Tensors for ops to write to. Large ones come from the buffer pool, with any contents.


cdef Tensor new_result(int code, int ndim, const int64_t *shape):
    return allocate(code, ndim, shape, False, True, True)


def empty(shape, dtype):
    """A contiguous Tensor whose elements are yet to be written."""
    cdef int64_t sizes[8]
    cdef int ndim = read_sizes((shape,), sizes)
    return new_result(require_code(dtype), ndim, sizes)


def empty_like(Tensor model not None):
    return new_result(model.layout.dtype, model.layout.ndim, model.layout.shape)


def filled(value, dtype):
    """One number, for ops to broadcast."""
    return number_tensor(value, require_code(dtype))


def detached_copy(tensor):
    """A copy that a recorder takes for a constant, where gradients are concerned."""
    copy = require_tensor(tensor).clone()
    recorder = current_recorder()
    if recorder is not None:
        recorder.detached(copy)
    return copy
