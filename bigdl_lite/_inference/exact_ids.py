"""Refuses ids that the input's type has rounded, before they look up a neighbour's row."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor, from_numpy


def _exact_below(tensor: Tensor) -> float:
    """The first whole number that a neighbour rounds to."""
    return 2.0**24 if tensor.dtype == np.float32 else 2.0**53


def _rounded(tensor: Tensor) -> NDArray[np.bool_] | None:
    """Where its numbers are too large to be exact. None if nowhere."""
    if tensor.dtype.kind != "f":
        return None
    values = np.atleast_1d(tensor.numpy())
    is_large: NDArray[np.bool_] = np.abs(values) >= _exact_below(tensor)
    return is_large if is_large.any() else None


def require_exact_ids(
    inputs: list[Tensor], run: Callable[[list[Tensor]], object], harmless: set[object] | None = None
) -> None:
    """Raise if a rounded number of the inputs reaches an index, when `run` takes them.

    A large number may as well be a timestamp, for which rounding does no harm. So each is replaced by NaN,
    which arithmetic passes on and only an index refuses. `harmless` remembers the columns that passed.
    """
    for place, tensor in enumerate(inputs):
        if (is_large := _rounded(tensor)) is None:
            continue
        columns = place, tensor.shape[1:], is_large.any(axis=0).tobytes()
        if harmless is not None and columns in harmless:
            continue
        values = tensor.numpy()
        marked = from_numpy(np.where(is_large.reshape(values.shape), values.dtype.type("nan"), values))
        fault = _fault_of(run, [*inputs[:place], marked, *inputs[place + 1 :]])
        if fault is not None and fault != _fault_of(run, inputs):  # or else the real run reports it
            raise _refusal(tensor, np.atleast_1d(values)[is_large][0])
        if harmless is not None and fault is None:
            harmless.add(columns)


def _fault_of(run: Callable[[list[Tensor]], object], inputs: list[Tensor]) -> str | None:
    try:
        run(inputs)
    except ValueError as error:
        return str(error)
    return None


def _refusal(tensor: Tensor, example: float) -> ValueError:
    remedy = "subtract their offset first"
    if tensor.dtype == np.float32:
        remedy += ", or give the model and the layers before the lookup dtype=np.float64"
    return ValueError(
        f"the input has ids near {example:.0f}, but {tensor.dtype} rounds whole numbers from "
        f"{_exact_below(tensor):,.0f} on, so they would look up their neighbours' rows: {remedy}"
    )
