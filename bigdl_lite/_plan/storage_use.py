"""What a recorded pass does to one storage."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite._plan.trace import Buffer, BufferView, Constant, Constants, Step


class _ElementSet:
    """A set of a storage's elements.

    Most views cover the whole storage, and need no flags. Most others cover the same part of each row, so the
    flags are those of one row for as long as that holds.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._flags = np.zeros(0, np.bool_)  # they repeat over the storage
        self.is_full = False
        self.is_empty = True

    def flags(self) -> NDArray[np.bool_]:
        """One flag for each element."""
        if not len(self._flags):
            self._flags = np.zeros(self._count, np.bool_)
        elif len(self._flags) < self._count:
            self._flags = np.tile(self._flags, self._count // len(self._flags))
        return self._flags

    def _flags_of(self, view: BufferView) -> NDArray[Any]:
        row_length = self._row_length(view)
        if row_length and not len(self._flags):
            self._flags = np.zeros(row_length, np.bool_)
        if row_length and row_length == len(self._flags):
            return as_strided(self._flags[view.offset :], view.shape[1:], view.strides[1:])
        return as_strided(self.flags()[view.offset :], view.shape, view.strides)

    def _row_length(self, view: BufferView) -> int:
        """The first stride, if it cuts the storage into rows that the view covers alike. Otherwise 0."""
        if not view.shape or view.shape[0] * view.strides[0] != self._count or min(view.strides) < 0:
            return 0
        inner = zip(view.shape[1:], view.strides[1:], strict=True)
        last = view.offset + sum((size - 1) * stride for size, stride in inner)
        return view.strides[0] if last < view.strides[0] else 0

    def _is_whole(self, view: BufferView) -> bool:
        return view.size == self._count and view.is_contiguous()

    def holds(self, view: BufferView) -> bool:
        if self.is_full or not view.size:
            return True
        if self.is_empty:
            return False
        return bool((self._flags if self._is_whole(view) else self._flags_of(view)).all())

    def add(self, view: BufferView) -> None:
        if self.is_full or not view.size:
            return
        self.is_empty = False
        if self._is_whole(view):
            self.is_full = True
        else:
            self._flags_of(view)[...] = True
            self.is_full = bool(len(self._flags) < self._count and self._flags.all())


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

    def is_untouched(self) -> bool:
        """Whether this pass has allocated it, and not yet written to it."""
        return self.initial is None and self._written.is_empty

    def write(self, tensor: Tensor) -> None:
        self._written.add(self.view(tensor))

    def initialize(self, constants: Constants) -> list[Step]:
        """Makes the buffer a constant, or else gives the steps that must come before its first use."""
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
        source = target._replace(buffer=Buffer(self.buffer.nbytes, constant, skipped))
        return [Step("copy", [target], [source], [])]

    def _needed_part(self, initial: Constant, constants: Constants) -> tuple[int, Constant]:
        """A constant may be a small view of the user's data set, whose rest must stay out of the file."""
        if self._needed.is_full or self._needed.flags().all():
            return 0, initial
        flags, size = self._needed.flags(), self.whole.dtype.itemsize
        start, end = int(flags.argmax()), len(flags) - int(flags[::-1].argmax())
        elements = initial.read().view(f"u{size}")[start:end] * flags[start:end]
        return start * size, constants.of_bytes(elements.tobytes())
