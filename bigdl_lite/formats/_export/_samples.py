"""Fresh inputs like the user's example, whose own values may be zeros that would show nothing."""

import numpy as np

from bigdl_lite._core import Tensor
from bigdl_lite.nn._activity import Activity, map_tensors


class Samples:
    def __init__(self, example: Activity) -> None:
        self._example = example
        self._random = np.random.default_rng(0)

    def draw(self, rows: int = 0, signed: bool = False) -> Activity:
        """An input of this many rows; 0 keeps the example's shape. Positive values suit log and pow."""

        def like(tensor: Tensor) -> Tensor:
            shape = (rows, *tensor.shape[1:]) if rows else tensor.shape
            if tensor.dtype.kind == "i":
                values = self._random.uniform(1, 1000, shape)
            else:
                values = self._random.normal(0, 1, shape) if signed else self._random.uniform(0.1, 1, shape)
            return Tensor(values, dtype=tensor.dtype)

        return map_tensors(like, self._example)
