"""A trial on random inputs of whether each row's result depends on that row alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._plan.trial_inputs import TrialInputs

_MOST_RUN_ALONE = 128

# Gives the model's outputs for an input of so many rows, each as a matrix with a row for each.
Run = Callable[[Activity, int], list[NDArray[Any]]]


def keeps_rows_apart(run: Run, inputs: TrialInputs, count: int) -> bool:
    """Signed inputs come first. Positive ones follow if those gave results that could hide a fault."""
    for signed in True, False:
        x = inputs.draw(count, signed)
        together = run(x, count)
        for row in 0, count - 1:
            among_others = run(_with_other_rows(x, row, inputs, count, signed), count)
            if any(a[row].tobytes() != b[row].tobytes() for a, b in zip(together, among_others, strict=True)):
                return False
        if not _match_rows_alone(run, x, together, inputs, count):
            return False
        if all(map(_is_telling, together)):
            break
    return True


def _with_other_rows(x: Activity, row: int, inputs: TrialInputs, count: int, signed: bool) -> Activity:
    """An input that has only this row in common with x."""
    others = tensors_of(inputs.draw(count, signed))
    have_rows = iter(inputs.have_rows)
    takes_nan = not signed and inputs.takes_any_numbers()

    def mixed(kept: Tensor) -> Tensor:
        other = next(others)
        if not next(have_rows):
            return kept
        if takes_nan and other.dtype.kind == "f":
            other.fill(math.nan)  # it shows through a ReLU that hides all numbers
        other[row : row + 1].copy(kept[row : row + 1])
        return other

    return map_tensors(mixed, x)


def _match_rows_alone(
    run: Run, x: Activity, together: list[NDArray[Any]], inputs: TrialInputs, count: int
) -> bool:
    """A row's place and the row count may change its rounding, and nothing more."""

    def only(row: int) -> Activity:
        have_rows = iter(inputs.have_rows)
        return map_tensors(lambda tensor: tensor[row : row + 1] if next(have_rows) else tensor, x)

    chosen = np.linspace(0, count - 1, min(count, _MOST_RUN_ALONE)).astype(int)
    alone = [run(only(row), 1) for row in chosen]
    return all(
        _is_close(output[chosen], np.concatenate(parts))
        for output, *parts in zip(together, *alone, strict=True)
    )


def _is_telling(output: NDArray[Any]) -> bool:
    """A logarithm makes NaN of negative inputs, and ReLU makes zeros. Either could hide a fault."""
    return bool(np.isfinite(output).all() and output.all())


def _is_close(a: NDArray[Any], b: NDArray[Any]) -> bool:
    precision = 4 * math.sqrt(np.finfo(a.dtype).eps) if a.dtype.kind == "f" else 0
    scale = float(np.abs(b[np.isfinite(b)]).max(initial=0))
    with np.errstate(all="ignore"):
        return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=precision * scale, equal_nan=True)
