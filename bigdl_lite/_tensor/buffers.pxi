# Who may write to a layer's buffer, a Tensor or a table: the layer, until its caller has a claim on it.


cdef emptied(value, bint from_pool=False):
    """Empty Tensors with the same nesting and types."""
    if not isinstance(value, Tensor):
        return [emptied(item, from_pool) for item in value] if isinstance(value, (list, tuple)) else value
    cdef Tensor empty = Tensor.__new__(Tensor)
    empty.layout.dtype = (<Tensor>value).layout.dtype
    empty.from_pool = from_pool
    return empty


def empty_buffers(dict attributes not None, dict buffers not None, bint from_pool=False):
    """Give a layer's attributes new buffers, in place of those that aren't persistent."""
    for name, persistent in buffers.items():
        if not persistent:
            attributes[name] = emptied(attributes[name], from_pool)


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
    return emptied(buffer) if overlap(buffer, given) else buffer


cdef without_large(value):
    """The same nesting, in which each large Tensor is an empty one that will take its memory from the pool."""
    if not isinstance(value, Tensor):
        return [without_large(item) for item in value] if isinstance(value, (list, tuple)) else value
    cdef Storage storage = (<Tensor>value).storage
    if storage is None or storage.block.nbytes < DROPPED_BYTES:
        return value
    storage.pooled = storage.owner is None
    return emptied(value, True)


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
