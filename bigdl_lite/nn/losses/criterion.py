"""The base of all criteria, and their weighted sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, as_arrays, is_native, read_only, writable
from bigdl_lite._engine import checks
from bigdl_lite._engine.buffers import zeroed_like
from bigdl_lite._engine.copies import private_copy
from bigdl_lite._engine.declarations import Typed
from bigdl_lite._engine.derivation import TapedLoss, derives_loss_gradient
from bigdl_lite._engine.tables import Activity, describe, from_user, tensors_of
from bigdl_lite._engine.tape import recording_tape

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Criterion", "MultiCriterion", "ParallelCriterion"]

_Result = TypeVar("_Result")


class Criterion(Typed):
    """A loss. Call `forward` and `backward`; in a subclass, write `update_output`.

    Arrays and lists are converted to `dtype`, and a target to its input's type. As with a module, `backward`
    gives its own reused buffer for Tensors, and otherwise arrays that are the caller's. Ours keep nothing
    from `forward` for `backward`, and give an empty batch the loss 0.
    """

    _derives_gradient: ClassVar[bool] = True
    _last_loss: TapedLoss | None = None

    def __init_subclass__(cls) -> None:
        cls._derives_gradient = derives_loss_gradient(cls, Criterion)

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        self.dtype = checks.float_type(dtype)
        self.output = 0.0
        self.grad_input: Activity = Tensor(dtype=self.dtype)

    def update_output(self, x: Activity, target: Activity, /) -> float | Tensor:
        """Compute and return the loss. For a derived gradient, that is a Tensor of one element."""
        raise NotImplementedError("it has no update_output")

    def update_grad_input(self, x: Activity, target: Activity, /) -> Activity:
        """Compute and return the loss's gradient with respect to x. By default it is derived."""
        return self._taped(x, target).gradient()

    def forward(self, input: Any, target: Any) -> float:
        """The loss. Within the formula of a criterion with a derived gradient, it is a Tensor."""
        loss = self._run(self._loss_for, input, target)
        self.output = loss if isinstance(loss, float) else 0.0
        return cast(float, loss)

    def backward(self, input: Any, target: Any) -> Any:
        """The loss's gradient with respect to the input."""
        self.grad_input = self._run(self._differentiate, input, target)
        return self.grad_input if is_native(input) else as_arrays(self.grad_input)

    def _loss_for(self, x: Activity, target: Any) -> float | Tensor:
        if (tape := recording_tape()) is not None:
            # An earlier call's state must last until its backward.
            return tape.call_criterion(private_copy(self) if tape.has_called(self) else self, x, target)
        if not self._derives_gradient:
            return float(self.update_output(read_only(x), _protected(target)))
        self._last_loss = TapedLoss(self.update_output, x, target)
        return self._last_loss.value

    def _taped(self, x: Activity, target: Activity) -> TapedLoss:
        """The last `forward`, if that was on these values, or else a new one."""
        if self._last_loss is None or not self._last_loss.was_on(x, target):
            self._last_loss = TapedLoss(self.update_output, x, target)
        return self._last_loss

    def _differentiate(self, x: Activity, target: Activity) -> Activity:
        self.grad_input = writable(self.grad_input, (x, target))
        x, target = read_only(x), _protected(target)
        if self._derives_gradient:
            loss = self._taped(x, target)
            if loss.is_tensor or not self._is_parents_loss(loss.value, x, target):
                return loss.gradient()
        grad_input = self.update_grad_input(x, target)
        if not is_native(grad_input):
            raise TypeError(f"update_grad_input must return a Tensor or a table, not {describe(grad_input)}")
        return grad_input

    def _is_parents_loss(self, value: float, x: Activity, target: Activity) -> bool:
        """Whether a subclass only passes on its parent's number, so that the parent's gradient fits."""
        parent: Any = next(
            (each for each in type(self).__mro__ if not getattr(each, "_derives_gradient", True)), None
        )
        if parent is None:
            return False
        return bool(np.array_equal(value, float(parent.update_output(self, x, target)), equal_nan=True))

    def __getstate__(self) -> dict[str, Any]:
        """The criterion, and nothing of its last call."""
        return vars(self) | {"output": 0.0, "grad_input": Tensor(dtype=self.dtype), "_last_loss": None}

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

    def _parts(self) -> Sequence[Criterion]:
        """The criteria that it applies."""
        return ()

    def _holds(self, other: Criterion) -> bool:
        return self is other or any(part._holds(other) for part in self._parts())

    def _is_mean(self) -> bool:
        """Whether the loss is a mean over the samples, and not their sum."""
        kinds = {part._is_mean() for part in self._parts()} or {bool(getattr(self, "size_average", True))}
        if len(kinds) > 1:
            raise ValueError(f"the terms of {self!r} must all be means, or all be sums")
        return kinds.pop()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._parts()))})"


def _protected(value: Any) -> Any:
    """A sum of criteria leaves its target as it came, for each term to convert."""
    return read_only(value) if is_native(value) else value


class _WeightedTerms(Criterion):
    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.criterions: list[Criterion] = []
        self.weights: list[float] = []

    def add(self, criterion: Criterion, weight: float = 1.0) -> Self:
        """Append a term, and return the sum."""
        if not isinstance(criterion, Criterion):
            raise TypeError(f"{type(self).__name__} holds criteria, not {criterion!r}")
        if criterion._holds(self):
            raise ValueError(f"{type(self).__name__} cannot hold itself")
        self.weights.append(checks.number("weight", weight))
        self.criterions.append(criterion)
        return self

    def update_output(self, x: Activity, target: Any) -> float:
        terms = zip(self.criterions, self.weights, self._for_each(x), self._targets(target), strict=True)
        return sum(weight * term.forward(entry, goal) for term, weight, entry, goal in terms)

    def update_grad_input(self, x: Activity, target: Any) -> Activity:
        grad_input = zeroed_like(self.grad_input, x)
        places = zip(self._for_each(x), self._targets(target), self._for_each(grad_input), strict=True)
        for term, weight, (entry, goal, grad_entry) in zip(
            self.criterions, self.weights, places, strict=True
        ):
            gradients = tensors_of(term.backward(entry, goal))
            for total, gradient in zip(tensors_of(grad_entry), gradients, strict=True):
                _ops.add_scaled(total, total, gradient, weight)
        return grad_input

    def _for_each(self, x: Activity) -> Sequence[Activity]:
        """What each term gets of the input, or of its gradient."""
        return [x] * len(self.criterions)

    def _targets(self, target: Any) -> Sequence[Any]:
        return [target] * len(self.criterions)

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return target  # each term converts its own

    def _parts(self) -> Sequence[Criterion]:
        return self.criterions

    def __repr__(self) -> str:
        terms = zip(self.weights, self.criterions, strict=True)
        return f"{type(self).__name__}({' + '.join(f'{weight:g} * {term!r}' for weight, term in terms)})"


class MultiCriterion(_WeightedTerms):
    """The sum of weights[i] * criterions[i](x, target)."""


class ParallelCriterion(_WeightedTerms):
    """The sum of weights[i] * criterions[i](x[i], target[i]). With `repeat_target`, each gets the target."""

    def __init__(self, repeat_target: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.repeat_target = bool(repeat_target)

    def _for_each(self, x: Activity) -> Sequence[Activity]:
        return self._entries("input", x)

    def _targets(self, target: Any) -> Sequence[Any]:
        return super()._targets(target) if self.repeat_target else self._entries("target", target)

    def _entries(self, role: str, table: Any) -> Sequence[Any]:
        count = len(self.criterions)
        if not isinstance(table, list | tuple) or len(table) != count:
            raise ValueError(f"expected as {role} a table of {count} entries, one for each criterion")
        return table
