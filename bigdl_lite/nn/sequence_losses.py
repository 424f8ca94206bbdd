"""Criteria that apply another at each step of a sequence."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, from_numpy
from bigdl_lite.nn import _arguments, _dimensions
from bigdl_lite.nn._buffers import shaped_like
from bigdl_lite.nn.criterion import Criterion

__all__ = ["TimeDistributedCriterion", "TimeDistributedMaskCriterion"]

_Rows: TypeAlias = Any  # a NumPy index


class _Stepwise(Criterion):
    """The sum, over the slices of a dimension, of a criterion's losses, each times a factor."""

    dimension = 2

    def __init__(self, criterion: Criterion, dtype: DTypeLike | None) -> None:
        if not isinstance(criterion, Criterion):
            raise TypeError(f"criterion must be one such as ClassNLLCriterion(), not {criterion!r}")
        super().__init__(criterion.dtype if dtype is None else dtype)
        self.criterion, self._scaled = criterion, Tensor()

    def _terms(self, targets: list[Tensor]) -> list[tuple[_Rows, float]]:
        """For each step, the rows that count and their loss's factor."""
        raise NotImplementedError

    def _steps(self, x: Tensor, target: Tensor) -> Iterator[tuple[int, _Rows, Tensor, Tensor, float]]:
        shapes = _dimensions.shape_of(x), _dimensions.shape_of(target)
        axis = _dimensions.from_zero("dimension", self.dimension, min(map(len, shapes)))
        if shapes[0][axis] != shapes[1][axis]:
            raise ValueError(f"the input has {shapes[0][axis]} steps, but the target {shapes[1][axis]}")
        targets = [target.select(axis, step) for step in range(x.size(axis))]
        for step, (rows, factor) in enumerate(self._terms(targets)):
            part, goal = (from_numpy(each.numpy()[rows]) for each in (x.select(axis, step), targets[step]))
            yield step, rows, part, goal, factor

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return sum(
            factor * self.criterion.forward(part, goal) for _, _, part, goal, factor in self._steps(x, target)
        )

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        grad_input: Tensor = shaped_like(self.grad_input, x).zero()
        for step, rows, part, goal, factor in self._steps(x, target):
            gradient = self.criterion.backward(part, goal)
            self._scaled = _ops.affine(shaped_like(self._scaled, gradient), gradient, factor, -0.0)
            grad_input.select(self.dimension - 1, step).numpy()[rows] = self._scaled.numpy()
        return grad_input

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.criterion!r})"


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
        self.dimension = _arguments.integer("dimension", dimension, minimum=1)

    def _terms(self, targets: list[Tensor]) -> list[tuple[_Rows, float]]:
        return [(..., 1 / len(targets) if self.size_average else 1) for _ in targets]


class TimeDistributedMaskCriterion(_Stepwise):
    """The mean of `criterion` over the samples and steps whose target in (N, T, ...) isn't padding."""

    def __init__(self, criterion: Criterion, padding_value: int = 0, dtype: DTypeLike | None = None) -> None:
        super().__init__(criterion, dtype)
        self.padding_value = _arguments.integer("padding_value", padding_value)

    def _steps(self, x: Tensor, target: Tensor) -> Iterator[tuple[int, _Rows, Tensor, Tensor, float]]:
        if _dimensions.shape_of(x)[:1] != _dimensions.shape_of(target)[:1]:
            raise ValueError("the input and the target must have as many rows")
        return super()._steps(x, target)

    def _terms(self, targets: list[Tensor]) -> list[tuple[_Rows, float]]:
        kept = [
            (each.numpy() != self.padding_value).any(axis=tuple(range(1, each.dim()))) for each in targets
        ]
        counts = [int(rows.sum()) for rows in kept]
        averages, total = getattr(self.criterion, "size_average", True), max(sum(counts), 1)
        return [(rows, (count if averages else 1) / total) for rows, count in zip(kept, counts, strict=True)]
