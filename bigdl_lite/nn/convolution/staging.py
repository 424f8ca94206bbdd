"""Copies that turn a rarer convolution into a plain one, or into a matrix product."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, empty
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
            first = max(-(start // self.step), 0)
            end = min(-((start - size) // self.step), self.length)
            if first < end:
                places = slice(start + first * self.step, start + end * self.step, self.step)
                yield number, slice(first, end), places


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
    """A convolution that is a plain one between staged copies.

    It slides its windows over the `image` batch, and has an element of the `result` batch for each.
    """

    def _stages(self, image: Tensor, result: Tensor) -> tuple[Staging, Staging]:
        """How the image and the result lie in their copies."""
        raise NotImplementedError

    def _as_images(self, copy: Tensor) -> Tensor:
        """A staged copy, seen as the ops take it."""
        raise NotImplementedError

    def _filters(self) -> Tensor:
        """The weight, seen as the ops take it."""
        raise NotImplementedError

    def _plane_windows(self, image: Tensor) -> _windows.Scalars:
        raise NotImplementedError

    def _empty_copy(self, staging: Staging, batch: Tensor) -> Tensor:
        return empty(staging.shape(batch.shape), self.dtype)

    def _convolve(self, result: Tensor, image: Tensor) -> None:
        of_image, of_result = self._stages(image, result)
        x = of_image.gather(self._empty_copy(of_image, image), image)
        y = self._empty_copy(of_result, result)
        filters, windows = self._filters(), self._plane_windows(image)
        _ops.convolve(self._as_images(y), self._as_images(x), filters, self._bias_operand(), *windows)
        of_result.put(result, y)

    def _convolve_transposed(self, image: Tensor, result: Tensor) -> None:
        """Without the bias, which would be added once for each copy of an element."""
        of_image, of_result = self._stages(image, result)
        x = of_result.gather(self._empty_copy(of_result, result), result)
        y = self._empty_copy(of_image, image)
        filters, windows = self._filters(), self._plane_windows(image)
        _ops.convolve_transposed(self._as_images(y), self._as_images(x), filters, self._no_bias, *windows)
        of_image.add_up(image, y)


def whole(size: int) -> Runs:
    """An axis that is copied as it is."""
    return Runs(range(1), size, 1)
