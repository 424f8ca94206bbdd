"""A criterion that looks at its input and target through modules."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from bigdl_lite._core import Pass
from bigdl_lite.nn._activity import Activity
from bigdl_lite.nn._buffers import add_up
from bigdl_lite.nn._interface import whole_replica
from bigdl_lite.nn._summed import checked_criterion
from bigdl_lite.nn.criterion import Criterion
from bigdl_lite.nn.module import Module

__all__ = ["TransformerCriterion"]


def _optional_module(name: str, value: object) -> Module | None:
    if value is not None and not isinstance(value, Module):
        raise TypeError(f"{name} must be a layer, a model or None, not {value!r}")
    return value


class TransformerCriterion(Criterion):
    """criterion(input_transformer(x), target_transformer(target)), as for a perceptual loss.

    The transformers are not trained. They run in their own mode, in `forward` and again in `backward`, and as
    replicas: so they may be one module, or a part of the model.
    """

    def __init__(
        self,
        criterion: Criterion,
        input_transformer: Module | None = None,
        target_transformer: Module | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.criterion = checked_criterion(criterion)
        self.input_transformer = _optional_module("input_transformer", input_transformer)
        self.target_transformer = _optional_module("target_transformer", target_transformer)
        super().__init__(criterion.dtype if dtype is None else dtype)

    def update_output(self, x: Activity, target: Any) -> float:
        goal = self._goal(target)
        if self.input_transformer is not None:
            x = whole_replica(self.input_transformer).forward(x)
        return self.criterion.forward(x, goal)

    def update_grad_input(self, x: Activity, target: Any) -> Activity:
        goal = self._goal(target)
        if self.input_transformer is None:
            return add_up(self.grad_input, [self.criterion.backward(x, goal)])
        transformer = whole_replica(self.input_transformer)
        gradient = self.criterion.backward(transformer.forward(x), goal)
        with Pass((x, gradient)) as now:
            gradient = transformer._backward(x, gradient, now, True, False)
        return add_up(self.grad_input, [gradient])  # a copy, since it may be the inner criterion's buffer

    def _goal(self, target: Any) -> Any:
        if self.target_transformer is None:
            return target
        return whole_replica(self.target_transformer).forward(target)

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return target if self.target_transformer is None else super()._convert_target(x, target)

    def _parts(self) -> Sequence[Criterion]:
        return [self.criterion]
