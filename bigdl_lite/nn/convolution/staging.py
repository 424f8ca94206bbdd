"""Copies that turn a rarer convolution into a plain one, or into a matrix product."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn._weighted import Weighted


class Runs(NamedTuple):
    """Along one axis: from each of `starts`, `length` elements `step` apart, and 0 beyond the edges."""

    starts: range
    length: int
    step: int

    def inside(self, size: int) -> Iterator[tuple[int, slice, slice]]:
        """For each run that meets the image: its number, its elements that do, and where those lie."""
        for number, start in enumerate(self.starts):
            first, end = max(-(start // self.step), 0), min(-((start - size) // self.step), self.length)
            if first < end:
                yield (
                    number,
                    slice(first, end),
                    slice(start + first * self.step, start + end * self.step, self.step),
                )


class Staging(NamedTuple):
    """How a batch (N, C, ...) lies in a buffer.

    The copy has a dimension for the runs of each axis, then N and C, and then one for the elements of each
    axis. `order` lists those as they lie in memory.
    """

    axes: Sequence[Runs]
    order: Sequence[int]

    def shape(self, batch: Sequence[int]) -> list[int]:
        sizes = [*(len(each.starts) for each in self.axes), *batch[:2], *(each.length for each in self.axes)]
        return [sizes[axis] for axis in self.order]

    def _pairs(self, buffer: Tensor, batch: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        copy = _dimensions.permuted(buffer, *map(self.order.index, range(len(self.order))))
        for runs in itertools.product(*map(Runs.inside, self.axes, batch.shape[2:])):
            numbers, elements, places = zip(*runs, strict=True)
            yield copy[(*numbers, ..., *elements)], batch[(..., *places)]

    def gather(self, buffer: Tensor, batch: Tensor) -> Tensor:
        if batch.dtype != buffer.dtype:
            raise TypeError(f"expected {buffer.dtype}, but got {batch.dtype}")
        pairs = list(self._pairs(buffer.resize(self.shape(batch.shape)), batch))
        if sum(part.n_element() for part, _ in pairs) < buffer.n_element():
            buffer.zero()
        for pair in pairs:
            _ops.copy(*pair)
        return buffer

    def put(self, batch: Tensor, buffer: Tensor) -> Tensor:
        """The transpose of `gather`, for runs that hold no element twice."""
        pairs = list(self._pairs(buffer, batch))
        if sum(part.n_element() for part, _ in pairs) < batch.n_element():
            batch.zero()
        for part, target in pairs:
            _ops.copy(target, part)
        return batch

    def add_up(self, batch: Tensor, buffer: Tensor) -> Tensor:
        """The transpose of `gather`, for any runs."""
        for part, target in self._pairs(buffer, batch.zero()):
            _ops.add(target, target, part)
        return batch


class Staged(Weighted):
    """A convolution from `large` batches to `small` ones, as a plain one between staged copies of them."""

    _overlaps: ClassVar[bool] = True  # whether the large copy may hold an element twice

    def _declare_stages(self) -> None:
        self._large, self._small = self._declare_buffers("_large _small")

    def _stages(self, large: Tensor, small: Tensor) -> tuple[Staging, Staging]:
        raise NotImplementedError

    def _images(self, copy: Tensor) -> Tensor:
        """A staged copy, seen as the ops take it."""
        raise NotImplementedError

    def _filters(self, weight: Tensor) -> Tensor:
        raise NotImplementedError

    def _plane_windows(self, large: Tensor) -> _windows.Scalars:
        raise NotImplementedError

    def _convolve(self, small: Tensor, large: Tensor, bias: Tensor) -> None:
        outer, inner = self._stages(large, small)
        copies = self._small.resize(inner.shape(small.shape)), outer.gather(self._large, large)
        _ops.convolve(
            *map(self._images, copies), self._filters(self.weight), bias, *self._plane_windows(large)
        )
        inner.put(small, self._small)

    def _spread(self, large: Tensor, small: Tensor, is_gradient: bool = True) -> None:
        outer, inner = self._stages(large, small)
        copies = self._large.resize(outer.shape(large.shape)), inner.gather(self._small, small)
        operands = *map(self._images, copies), self._filters(self.weight)
        if is_gradient:
            _ops.convolve_input_gradient(*operands, *self._plane_windows(large))
        else:
            _ops.convolve_transposed(*operands, self._no_bias, *self._plane_windows(large))
        (outer.add_up if self._overlaps else outer.put)(large, self._large)

    def _correlate(self, large: Tensor, small: Tensor) -> None:
        outer, inner = self._stages(large, small)
        copies = map(self._images, (outer.gather(self._large, large), inner.gather(self._small, small)))
        _ops.convolve_weight_gradient(self._filters(self.grad_weight), *copies, *self._plane_windows(large))


def whole(size: int) -> Runs:
    return Runs(range(1), size, 1)
