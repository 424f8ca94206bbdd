"""The gradients that a tape has gathered so far on its way back, by where their values lay in memory."""

from collections.abc import Callable, Iterable

from bigdl_lite import _ops
from bigdl_lite._core import Layout, Tensor, empty


class Gradients:
    """Each storage's gradient lies as its values did, so views need no rule of their own.

    Most storages are only seen through one view. Their gradient is then just the Tensor that a rule gave.
    Only when a second view turns up does the storage get a block of its own, in which each view has a window.
    """

    def __init__(self, views_of: Callable[[int], Iterable[Layout]]) -> None:
        self._views_of = views_of
        self._single: dict[int, tuple[Layout, Tensor]] = {}
        self._blocks: dict[int, tuple[Tensor, int]] = {}  # with the address that each stands for
        self._sums: set[int] = set()  # the storages whose single gradient is ours to add to

    def add(self, view: Layout, gradient: Tensor) -> None:
        """`gradient` has the shape that an op gave the view, by pairing or by broadcasting."""
        gradient = _summed_to(view, gradient)
        if view.repeats:
            view = view.without_repeats()
            gradient = _summed_to(view, gradient)
        storage = view.storage
        if storage not in self._single and storage not in self._blocks:
            self._single[storage] = view, gradient
        elif storage in self._single and view.has_elements_of(self._single[storage][0]):
            first, earlier = self._single[storage]
            total = earlier if storage in self._sums else empty(earlier.shape, earlier.dtype)
            self._single[storage] = first, _ops.add(total, earlier, gradient)
            self._sums.add(storage)
        else:
            window = view.within(*self._block(view))
            _ops.add(window, window, gradient)

    def take(self, view: Layout, is_first_write: bool = False) -> Tensor | None:
        """The view's gradient, or None for zeros. What lay there before it was written gets none of that."""
        storage = view.storage
        if storage in self._single and view.has_elements_of(self._single[storage][0]):
            self._sums.discard(storage)
            return _summed_to(view, self._single.pop(storage)[1])
        if storage not in self._single and storage not in self._blocks:
            return None
        block, start = self._block(view)
        window = view.within(block, start)
        if is_first_write or view.count == len(block):
            del self._blocks[storage]
            return window
        gradient = window.clone()
        window.zero()
        return gradient

    def _block(self, view: Layout) -> tuple[Tensor, int]:
        storage = view.storage
        if storage not in self._blocks:
            starts, ends = zip(*(each.span for each in self._views_of(storage)), strict=True)
            block = empty([(max(ends) - min(starts)) // view.dtype.itemsize], view.dtype)
            first, gradient = self._single.pop(storage)
            if first.count < len(block):
                block.zero()
            _ops.copy(first.within(block, min(starts)), gradient)
            self._sums.discard(storage)
            self._blocks[storage] = block, min(starts)
        return self._blocks[storage]


def _summed_to(view: Layout, gradient: Tensor) -> Tensor:
    """The gradient in the view's own shape and type."""
    shape, dtype = view.shape, view.dtype
    if gradient.dtype != dtype:
        gradient = _ops.copy(empty(gradient.shape, dtype), gradient)
    if gradient.shape == shape:
        return gradient
    if gradient.n_element() == view.count:
        return gradient.contiguous().view(shape)
    return _ops.sum_to(empty(shape, dtype), gradient)
