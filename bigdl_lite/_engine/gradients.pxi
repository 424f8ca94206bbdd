# The gradients that a tape has gathered so far on its way back, by where their values lay in memory.


@cython.final
cdef class Gradients:
    """Each storage's gradient lies as its values did, so views need no rule of their own.

    Most storages are only seen through one view. Their gradient is then just the Tensor that a rule gave.
    Only when a second view turns up does the storage get a block of its own, in which each view has a window.
    """

    cdef Tape tape
    cdef dict single  # by storage: the one view, and its gradient
    cdef dict blocks  # by storage: a vector, and the address that its first element stands for
    cdef set sums  # the storages whose single gradient is ours to add to

    def __cinit__(self, Tape tape):
        self.tape, self.single, self.blocks, self.sums = tape, {}, {}, set()

    cdef add(self, view, gradient):
        """`gradient` has the shape that an op gave the view, by pairing or by broadcasting."""
        gradient = summed_to(view, gradient)
        if view.repeats:
            view = view.without_repeats()
            gradient = summed_to(view, gradient)
        storage = view.storage
        cdef tuple single = self.single.get(storage)
        if single is None and storage not in self.blocks:
            self.single[storage] = view, gradient
        elif single is not None and view.has_elements_of(single[0]):
            first, earlier = single
            total = earlier if storage in self.sums else empty_like(earlier)
            self.single[storage] = first, _ops.add(total, earlier, gradient)
            self.sums.add(storage)
        else:
            window = view.within(*self.block(storage, view.dtype))
            _ops.add(window, window, gradient)

    cdef take(self, view, bint is_first_write=False):
        """The view's gradient, or None for zeros. What lay there before it was written gets none of that."""
        storage = view.storage
        cdef tuple single = self.single.get(storage)
        if single is not None and view.has_elements_of(single[0]):
            del self.single[storage]
            self.sums.discard(storage)
            return summed_to(view, single[1])
        if single is None and storage not in self.blocks:
            return None
        block, start = self.block(storage, view.dtype)
        window = view.within(block, start)
        if is_first_write or view.count == len(block):
            del self.blocks[storage]
            return window
        gradient = window.clone()
        window.zero()
        return gradient

    cdef tuple block(self, storage, dtype):
        if storage not in self.blocks:
            starts, ends = zip(*[view.span for view in self.tape.views_of(storage)])
            block = empty([(max(ends) - min(starts)) // dtype.itemsize], dtype)
            first, gradient = self.single.pop(storage)
            if first.count < len(block):
                block.zero()
            _ops.copy(first.within(block, min(starts)), gradient)
            self.sums.discard(storage)
            self.blocks[storage] = block, min(starts)
        return self.blocks[storage]


cdef summed_to(view, gradient):
    """The gradient in the view's own shape and type."""
    if view.fits(gradient):
        return gradient
    shape, dtype = view.shape, view.dtype
    if gradient.dtype != dtype:
        gradient = _ops.copy(empty(gradient.shape, dtype), gradient)
    if gradient.n_element() == view.count:
        return gradient.contiguous().view(shape)
    return _ops.sum_to(empty(shape, dtype), gradient, 0, 1)


cdef or_zeros(gradient, view):
    return filled(0, view.dtype).expand(view.shape) if gradient is None else gradient
