"""Criteria that apply another at each step of a sequence."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, from_numpy
from bigdl_lite._engine import checks
from bigdl_lite._engine.buffers import shaped_like, zeroed_like
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.losses.summed import checked_criterion

__all__ = ["TimeDistributedCriterion", "TimeDistributedMaskCriterion"]

_Rows: TypeAlias = Any  # a NumPy index


def _common_size(x: Activity, target: Activity, dimension: int, things: str) -> int:
    """The size that every tensor of the input and of the target must have in this dimension."""
    shapes = [("another entry", tensor.shape) for tensor in tensors_of(x)]
    shapes += [("the target", tensor.shape) for tensor in tensors_of(target)]
    axis = _dimensions.from_zero("dimension", dimension, min(len(shape) for _, shape in shapes))
    size = shapes[0][1][axis]
    for role, shape in shapes:
        if shape[axis] != size:
            raise ValueError(f"the input has {size} {things}, but {role} {shape[axis]}")
    return size


class _Stepwise(Criterion):
    """The sum, over the slices of a dimension, of a criterion's losses, each times a factor."""

    dimension = 2

    def __init__(self, criterion: Criterion, dtype: DTypeLike | None) -> None:
        self.criterion = checked_criterion(criterion)
        self._scaled = Tensor()
        super().__init__(criterion.dtype if dtype is None else dtype)

    def _terms(self, x: Activity, target: Activity, steps: int) -> list[tuple[_Rows, float]]:
        """For each step, the rows that count and their loss's factor."""
        raise NotImplementedError

    def _steps(self, x: Activity, target: Activity) -> Iterator[tuple[int, tuple[_Rows, float]]]:
        steps = _common_size(x, target, self.dimension, "steps")
        return enumerate(self._terms(x, target, steps))

    def _slices(self, x: Activity, target: Activity, step: int, rows: _Rows) -> Any:
        """[x, target], each cut down to these rows of one step."""
        axis = self.dimension - 1
        return map_tensors(lambda whole: from_numpy(whole.select(axis, step).numpy()[rows]), [x, target])

    def update_output(self, x: Activity, target: Activity) -> float:
        return sum(
            factor * self.criterion.forward(*self._slices(x, target, step, rows))
            for step, (rows, factor) in self._steps(x, target)
        )

    def update_grad_input(self, x: Activity, target: Activity) -> Activity:
        grad_input = zeroed_like(self.grad_input, x)
        for step, (rows, factor) in self._steps(x, target):
            gradients = self.criterion.backward(*self._slices(x, target, step, rows))
            for whole, gradient in zip(tensors_of(grad_input), tensors_of(gradients), strict=True):
                self._scaled = _ops.scale(shaped_like(self._scaled, gradient), gradient, factor)
                whole.select(self.dimension - 1, step).numpy()[rows] = self._scaled.numpy()
        return grad_input

    def _parts(self) -> Sequence[Criterion]:
        return [self.criterion]


class TimeDistributedCriterion(_Stepwise):
    """The sum, or with `size_average` the mean, of `criterion` over the slices of `dimension`.

    That dimension counts from 1, with the batch, and is as long in the target as in x.
    """

    def __init__(
        self,
        criterion: Criterion,
        size_average: bool = False,
        dimension: int = 2,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(criterion, dtype)
        self.size_average = bool(size_average)
        self.dimension = checks.integer("dimension", dimension, minimum=1)

    def _terms(self, x: Activity, target: Activity, steps: int) -> list[tuple[_Rows, float]]:
        return [(..., 1 / steps if self.size_average else 1) for _ in range(steps)]


class TimeDistributedMaskCriterion(_Stepwise):
    """The mean of `criterion` over the samples and steps whose target in (N, T, ...) isn't padding."""

    def __init__(self, criterion: Criterion, padding_value: int = 0, dtype: DTypeLike | None = None) -> None:
        super().__init__(criterion, dtype)
        self.padding_value = checks.integer("padding_value", padding_value)

    def _terms(self, x: Activity, target: Activity, steps: int) -> list[tuple[_Rows, float]]:
        _common_size(x, target, 1, "rows")
        marks = next(tensors_of(target)).numpy()
        kept = (marks != self.padding_value).any(axis=tuple(range(2, marks.ndim)))  # (N, T)
        total = max(int(kept.sum()), 1)
        if self.criterion._is_mean():  # a step's mean then counts once for each of its rows
            return [(rows, int(rows.sum()) / total) for rows in kept.T]
        return [(rows, 1 / total) for rows in kept.T]

    def _is_mean(self) -> bool:
        return True
