"""Fresh inputs like the user's example, whose own values may be zeros that would show nothing."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite._engine.sparse import is_extent
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of


class TrialInputs:
    def __init__(self, example: Activity) -> None:
        self._example = example
        self._random = np.random.default_rng(0)
        self._values = self._any_numbers
        leading = [tensor.shape[:1] for tensor in tensors_of(example)]
        self.have_rows = [size == leading[0] for size in leading]
        """For each tensor, whether its first dimension is as long as the first tensor's."""

    def suit(self, run: Callable[[Activity], object], rows: int) -> bool:
        """Take the first kind of values that `run` accepts, since a model may want indices. False if none."""
        kinds = [self._any_numbers, self._small_indices, self._from_zero, self._as_the_example]
        if any(map(is_extent, tensors_of(self._example))):
            # Sparse matrices with columns drawn far apart would never meet, and so hide what they refuse.
            kinds.remove(self._any_numbers)
        for values in kinds:
            self._values = values
            with contextlib.suppress(ValueError):  # a fault of another kind shows again in the trials
                run(self.draw(rows, signed=True))
                run(self.draw(rows))
                return True
        return False

    def takes_any_numbers(self) -> bool:
        return self._values == self._any_numbers

    def blank(self, rows: int) -> Activity:
        """An input of this many rows for a recording, which needs only its shape. It takes no memory."""

        def like(tensor: Tensor) -> Tensor:
            return Tensor([0], dtype=tensor.dtype).view(()).expand(self._shape(tensor, rows))

        return map_tensors(like, self._example)

    def _shape(self, tensor: Tensor, rows: int) -> tuple[int, ...]:
        has_rows = rows and tensor.shape[:1] == next(tensors_of(self._example)).shape[:1]
        return (rows, *tensor.shape[1:]) if has_rows else tensor.shape

    def draw(self, rows: int = 0, signed: bool = False) -> Activity:
        """An input of this many rows; 0 keeps the example's shape. Positive values suit log and pow."""

        def like(tensor: Tensor) -> Tensor:
            return Tensor(self._values(tensor, self._shape(tensor, rows), signed), dtype=tensor.dtype)

        return map_tensors(like, self._example)

    def _any_numbers(self, tensor: Tensor, shape: tuple[int, ...], signed: bool) -> NDArray[Any]:
        if tensor.dtype.kind == "i":
            return self._random.uniform(1, 1000, shape)
        return self._random.normal(0, 1, shape) if signed else self._random.uniform(0.1, 1, shape)

    def _small_indices(self, tensor: Tensor, shape: tuple[int, ...], signed: bool) -> NDArray[Any]:
        return self._random.integers(1, 3, shape)

    def _from_zero(self, tensor: Tensor, shape: tuple[int, ...], signed: bool) -> NDArray[Any]:
        return self._random.integers(0, 2, shape)

    def _as_the_example(self, tensor: Tensor, shape: tuple[int, ...], signed: bool) -> NDArray[Any]:
        return tensor.numpy()[self._random.integers(0, len(tensor), shape[0])] if shape else tensor.numpy()
