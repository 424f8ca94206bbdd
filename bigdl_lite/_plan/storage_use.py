"""What a recorded pass does to one storage."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite._plan.trace import Buffer, BufferView, Constant, Constants, Step


class _ElementSet:
    """A set of a storage's elements. Most views are the whole, and need no flag for each."""

    def __init__(self, count: int) -> None:
        self.count, self.is_full, self.is_empty = count, False, True

    @cached_property
    def flags(self) -> NDArray[np.bool_]:
        return np.zeros(self.count, np.bool_)

    def _of(self, view: BufferView) -> NDArray[Any]:
        return as_strided(self.flags[view.offset :], view.shape, view.strides)

    def holds(self, view: BufferView) -> bool:
        return self.is_full or not view.size or (not self.is_empty and bool(self._of(view).all()))

    def add(self, view: BufferView) -> None:
        self.is_empty &= not view.size
        self.is_full |= view.size == self.count and view.is_contiguous()
        if not self.is_full:
            self._of(view)[...] = True


class StorageUse:
    def __init__(self, whole: Tensor, initial: Constant | None) -> None:
        self.whole = whole
        self.initial = initial  # None for zeros
        self.buffer = Buffer(whole.n_element() * whole.dtype.itemsize)
        self._written = _ElementSet(whole.n_element())
        self._needed = _ElementSet(whole.n_element())  # where the initial contents may be read
        self.varies = False  # from run to run

    def view(self, tensor: Tensor) -> BufferView:
        offset = (tensor._memory[1] - self.whole._memory[1]) // tensor.dtype.itemsize
        return BufferView(
            self.buffer, offset if tensor.n_element() else 0, tensor.dtype, tensor.shape, tensor.stride()
        )

    def read(self, tensor: Tensor) -> Constant | None:
        """Notes a read, and gives the contents from before the pass if it sees any."""
        if self._written.holds(view := self.view(tensor)):
            return None
        self._needed.add(view)
        return self.initial

    def write(self, tensor: Tensor) -> None:
        self._written.add(self.view(tensor))

    def initialize(self, constants: Constants) -> list[Step]:
        """Makes this a constant, or else gives the steps that must come before its first use."""
        if self._needed.is_empty:
            return []
        if self.initial is None:
            return [Step("fill", [self.view(self.whole)], [], [0.0])]
        skipped, constant = self._needed_part(self.initial, constants)
        if self._written.is_empty:
            self.buffer.skipped, self.buffer.constant = skipped, constant
            return []
        size = self.whole.dtype.itemsize
        target = self.view(self.whole[skipped // size : (skipped + constant.nbytes) // size])
        return [
            Step(
                "copy", [target], [target._replace(buffer=Buffer(self.buffer.nbytes, constant, skipped))], []
            )
        ]

    def _needed_part(self, initial: Constant, constants: Constants) -> tuple[int, Constant]:
        """A constant may be a small view of the user's data set, whose rest must stay out of the file."""
        if self._needed.is_full or self._needed.flags.all():
            return 0, initial
        flags, size = self._needed.flags, self.whole.dtype.itemsize
        start, end = int(flags.argmax()), len(flags) - int(flags[::-1].argmax())
        elements = initial.read().view(f"u{size}")[start:end] * flags[start:end]
        return start * size, constants.of_bytes(elements.tobytes())
