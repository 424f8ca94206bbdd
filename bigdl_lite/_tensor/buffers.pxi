# Who may write to a reused buffer, a Tensor or a table: its holder, until a caller has a claim on it.


cpdef emptied(value, bint from_pool=False):
    """Empty Tensors with the same nesting and types."""
    if not isinstance(value, Tensor):
        return [emptied(item, from_pool) for item in value] if isinstance(value, (list, tuple)) else value
    cdef Tensor empty = Tensor.__new__(Tensor)
    empty.layout.dtype = (<Tensor>value).layout.dtype
    empty.from_pool = from_pool
    return empty


cdef bint is_still_aliased(value) except -1:
    if not isinstance(value, Tensor):
        if isinstance(value, list):
            for item in value:
                if is_still_aliased(item):
                    return True
        return False
    if (<Tensor>value).storage is None or not (<Tensor>value).storage.aliased:
        return False
    cdef bint aliased = not (<Tensor>value).is_exclusive()
    (<Tensor>value).storage.aliased = aliased
    return aliased


cpdef writable(buffer, given):
    """The buffer, or an empty one if a caller holds it as an array, or has handed it back within `given`."""
    if is_still_aliased(buffer):
        return emptied(buffer, True)
    return emptied(buffer) if is_read_only(buffer) or overlap(buffer, given) else buffer


cpdef without_large(value):
    """The same nesting, in which each large Tensor is an empty one that will take its memory from the pool."""
    if not isinstance(value, Tensor):
        return [without_large(item) for item in value] if isinstance(value, (list, tuple)) else value
    cdef Storage storage = (<Tensor>value).storage
    if storage is None or storage.block.nbytes < DROPPED_BYTES:
        return value
    storage.pooled = storage.owner is None
    return emptied(value, True)


cpdef bint is_read_only(value) except -1:
    """Whether this Tensor is, or any in this table."""
    if isinstance(value, Tensor):
        return (<Tensor>value).read_only
    if isinstance(value, (list, tuple)):
        for item in value:
            if is_read_only(item):
                return True
    return False


def is_exclusive(Tensor tensor not None):
    """Whether nothing else sees the Tensor's memory."""
    return tensor.is_exclusive()


cpdef as_arrays(value, bint may_alias=False, given=None):
    """Arrays that are the caller's. With `may_alias`, memory that nothing else sees is aliased, not copied."""
    if not isinstance(value, Tensor):
        return [as_arrays(item, may_alias, given) for item in value]
    cdef Tensor tensor = <Tensor>value
    if not (may_alias and tensor.is_exclusive() and not overlap(tensor, given)):
        tensor = COPY.apply(allocate(tensor.layout.dtype, tensor.layout.ndim, tensor.layout.shape, False, True, True),
                            tensor)
    tensor.storage.pooled = tensor.storage.aliased = True
    return tensor.numpy()
