"""The base of all criteria, and their weighted sum."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, as_arrays, is_native, writable
from bigdl_lite.nn import _arguments
from bigdl_lite.nn._activity import Activity, describe, from_user, tensors_of
from bigdl_lite.nn._buffers import shaped_like
from bigdl_lite.nn._copies import Replicated

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Criterion", "ParallelCriterion"]

_Result = TypeVar("_Result")


class Criterion(Replicated):
    """A loss. Call `forward` and `backward`; in a subclass, write `update_output` and `update_grad_input`.

    Arrays and lists are converted to `dtype`, and a target to its input's type. As with a module, `backward`
    gives its own reused buffer for Tensors, and otherwise arrays that are the caller's.
    """

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        self.dtype = _arguments.float_type(dtype)
        self.output = 0.0
        self.grad_input: Activity = Tensor(dtype=self.dtype)

    def update_output(self, x: Activity, target: Activity, /) -> float:
        """Compute and return the loss."""
        raise NotImplementedError("it has no update_output")

    def update_grad_input(self, x: Activity, target: Activity, /) -> Activity:
        """Compute and return the loss's gradient with respect to x, usually in `self.grad_input`."""
        raise NotImplementedError("it has no backward pass")

    def forward(self, input: Any, target: Any) -> float:
        """The loss."""
        self.output = float(self._run(self.update_output, input, target))
        return self.output

    def backward(self, input: Any, target: Any) -> Any:
        """The loss's gradient with respect to the input."""
        self.grad_input = self._run(self._differentiate, input, target)
        return self.grad_input if is_native(input) else as_arrays(self.grad_input)

    def _differentiate(self, x: Activity, target: Activity) -> Activity:
        self.grad_input = writable(self.grad_input, (x, target))
        grad_input = self.update_grad_input(x, target)
        if not is_native(grad_input):
            raise TypeError(f"update_grad_input must return a Tensor or a table, not {describe(grad_input)}")
        return grad_input

    def _run(self, step: Callable[[Activity, Activity], _Result], x: Any, target: Any) -> _Result:
        """Convert the arguments, and put this criterion at the front of any error's message."""
        try:
            if not is_native(x):
                x = from_user(x, self.dtype)
            return step(x, target if is_native(target) else self._convert_target(x, target))
        except Exception as error:
            if len(error.args) == 1 and isinstance(error.args[0], str):
                name, cause = type(self).__name__, error.args[0]
                if vars(error).get("_names_criterion"):
                    error.args = (f"{name} > {cause}",)
                else:
                    error.args = (
                        f"{name}: {cause} (its input is {describe(x)}, its target {describe(target)})",
                    )
                vars(error)["_names_criterion"] = True
            raise

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return from_user(target, next(tensors_of(x)).dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ParallelCriterion(Criterion):
    """The sum of weights[i] * criterions[i](x[i], target[i]). With `repeat_target`, each gets the target."""

    def __init__(self, repeat_target: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.repeat_target = bool(repeat_target)
        self.criterions: list[Criterion] = []
        self.weights: list[float] = []

    def add(self, criterion: Criterion, weight: float = 1.0) -> Self:
        """Append a term, and return the sum."""
        if not isinstance(criterion, Criterion):
            raise TypeError(f"ParallelCriterion holds criteria, not {criterion!r}")
        if criterion is self or (isinstance(criterion, ParallelCriterion) and criterion._holds(self)):
            raise ValueError("ParallelCriterion cannot hold itself")
        self.weights.append(_arguments.number("weight", weight))
        self.criterions.append(criterion)
        return self

    def update_output(self, x: list[Activity], target: Any) -> float:
        return sum(weight * term.forward(entry, goal) for term, weight, entry, goal in self._terms(x, target))

    def update_grad_input(self, x: list[Activity], target: Any) -> list[Activity]:
        terms = self._terms(x, target)
        grad_input: list[Activity] = shaped_like(self.grad_input, x)
        for (term, weight, entry, goal), grad_entry in zip(terms, grad_input, strict=True):
            gradients = tensors_of(term.backward(entry, goal))
            for scaled, gradient in zip(tensors_of(grad_entry), gradients, strict=True):
                _ops.affine(scaled, gradient, weight, -0.0)
        return grad_input

    def _terms(self, x: Activity, target: Any) -> list[tuple[Criterion, float, Activity, Any]]:
        count = len(self.criterions)
        targets = [target] * count if self.repeat_target else target
        for role, table in ("input", x), ("target", targets):
            if not isinstance(table, list | tuple) or len(table) != count:
                raise ValueError(f"expected as {role} a table of {count} entries, one for each criterion")
        return list(zip(self.criterions, self.weights, x, targets, strict=True))

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return target  # each term converts its own

    def _holds(self, other: Criterion) -> bool:
        return any(
            term is other or (isinstance(term, ParallelCriterion) and term._holds(other))
            for term in self.criterions
        )

    def __repr__(self) -> str:
        terms = zip(self.weights, self.criterions, strict=True)
        return f"ParallelCriterion({' + '.join(f'{weight:g} * {term!r}' for weight, term in terms)})"
